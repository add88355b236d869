"""The gateway: HTTP, server-sent events and rate limits in front of the runs service."""
