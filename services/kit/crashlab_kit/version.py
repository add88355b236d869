"""The release that is running."""

from importlib.metadata import version

VERSION = version("crashlab")
