"""The node of a market that lives by a timeline: blocks come with time, and there is a mempool.

Time passes only in a `wait`, so the same calls always give the same run.
"""
