"""The chain's fixed figures, and the bounds that keep one run from stalling the others."""

BASE_FEE_WEI = 20_000_000
SUGGESTED_TIP_WEI = 1_000_000

MAX_GAS = 2**24
"""For a call or a transaction, as on Ethereum since EIP-7825."""
MAX_TRANSACTIONS = 64
MAX_STATE_BYTES = 512 * 1024
MAX_PARAMS_BYTES = 2 * 2**20
MAX_OUTPUT_BYTES = 128 * 1024
MAX_FILTERS = 16
MAX_FEE_HISTORY_BLOCKS = 1_024
MAX_PERCENTILES = 16
