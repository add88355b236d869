"""The crashlab command."""
