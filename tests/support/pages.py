"""Holding the manual's pages to what the product prints."""


def assert_shows(printed, excerpt):
    """An excerpt has an ellipsis wherever it leaves something out, and may wrap its lines."""
    rest = " ".join(printed.split())
    for part in (" ".join(each.split()) for each in excerpt.split("…")):
        assert part in rest, f"{part!r} is not next in:\n{printed}"
        rest = rest[rest.index(part) + len(part) :]
