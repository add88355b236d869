"""The lending drill."""
