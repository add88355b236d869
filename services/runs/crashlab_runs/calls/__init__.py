"""Opening a run, and answering the calls that are made in it."""
