"""The pages for people: signing in, runs, keys, shares, the leaderboard and the catalogue."""
