"""A pytest plugin: the marker `crashlab` and the fixture `crash_test` make a test per scenario."""

from crashlab.pytest_plugin._crash_test import CrashTest

__all__ = ["CrashTest"]
