"""The anvil back end: Uniswap's own bytecode and our replicas, on an empty chain or on a fork."""
