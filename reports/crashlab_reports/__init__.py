"""What runs found, as data and as people read it."""
