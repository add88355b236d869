"""Claude as an agent: a tool-use loop over a run's tools, on Anthropic's SDK."""
