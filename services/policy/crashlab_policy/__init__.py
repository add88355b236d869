"""The policy service: whether a swap, a payment or a signature may go ahead, and why."""
