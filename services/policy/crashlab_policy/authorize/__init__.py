"""Authorize: the part of the policy service that has a node, a clock and a store."""
