"""The market service: scenarios, quotes, swaps, token and feed reads, and ground truth."""
