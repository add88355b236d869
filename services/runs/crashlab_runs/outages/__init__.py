"""Keeping our own outages from counting against an agent."""
