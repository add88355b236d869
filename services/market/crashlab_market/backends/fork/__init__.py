"""Anvil on a fork of a real chain."""
