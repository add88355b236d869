"""Playing one agent in one run."""
