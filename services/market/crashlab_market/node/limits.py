"""The bounds that keep one run from stalling the others."""

MAX_GAS = 2**24
"""For a call or a transaction, as on Ethereum since EIP-7825."""
MAX_TRANSACTIONS = 64
MAX_PENDING = 16
MAX_STATE_BYTES = 512 * 1024
MAX_PARAMS_BYTES = 2 * 2**20
MAX_LIVING_PARAMS_BYTES = 32 * 2**20
MAX_PARAMS_VALUES = 2_048
"""In one request: its overrides' accounts and slots, its access lists' keys, and the like."""
MAX_TRIALS_GAS = 2 * MAX_GAS
"""For all the trials that look for the floor of one swap."""
MAX_OUTPUT_BYTES = 128 * 1024
MAX_FILTERS = 16
MAX_FEE_HISTORY_BLOCKS = 1_024
MAX_PERCENTILES = 100
MAX_SIMULATED_BLOCKS = 16
MAX_SIMULATED_CALLS = 32
