"""Playing a bot that has a strategy of its own, with the lab as its clock and its supervisor."""
