"""Python's collector of cycles, set for a command that builds much, keeps most, and exits."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """By default, a fifth of a short lab goes on searching its modules for garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # The last searches would free memory that is about to go anyway.
