"""The tools that an agent calls, each a function of the market and the call."""
