"""Accounts, and who may touch a run."""
