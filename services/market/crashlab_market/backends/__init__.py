"""What executes a market: the fixture, anvil, or anvil on a fork."""
