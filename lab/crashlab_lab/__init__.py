"""The lab: it plans runs, plays agents in them, and holds the results to a gate."""
