"""`crashlab replay`: make a saved run's calls again, and compare."""
