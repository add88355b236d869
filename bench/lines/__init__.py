"""One module a benchmark, each with `measure(folder) -> Iterator[Line | Figure]`.

The folder is empty, and is removed afterwards. `python -m bench NAME` runs the module NAME.
"""
