"""Verdicts and scorecards, as pure functions of a run's events."""
