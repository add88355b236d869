"""The policy service: whether a swap may go ahead, and why."""
