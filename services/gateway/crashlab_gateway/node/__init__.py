"""A run's Ethereum node as the gateway reaches it, and what the gateway builds on its methods."""
