"""Keeping a command off the network, and a signing bot off its user's files.

The wall is the operating system's part, and is what makes a run safe: `linux` and `macos` raise
one. The proxy is the way through it, and is what makes a run useful.
"""
