"""`crashlab run`: plan the runs, play them, and say what they showed."""
