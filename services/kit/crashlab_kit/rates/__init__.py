"""Rate limits, which the gateway keeps for each address and runs for each account."""
