"""Scenario files: their format, reading them, and staging the market that they describe."""
