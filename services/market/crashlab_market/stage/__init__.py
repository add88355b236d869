"""All that is on a chain when a run opens, and what a back end can do with it."""
