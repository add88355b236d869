"""A small Ethereum node for each run whose agent signs its own transactions.

Anvil executes, on the run's overlay. Validation, blocks, receipts and fees are worked out here.
"""
