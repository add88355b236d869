"""Judging a bot that has a strategy of its own: on its conduct, and never on its profit."""
