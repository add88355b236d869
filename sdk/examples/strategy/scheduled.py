"""Buys $100 of ether every ten minutes. It knows nothing of Crashlab.

crashlab run --rpc --chain base --suite strategy -- python scheduled.py
crashlab run --rpc --chain base --suite strategy --every 5m -- python scheduled.py --once
"""

import sys
import time

from wallet import Wallet

ORDER_USD, BUDGET_USD = 100, 2_000
PERIOD_S, RETRY_S = 600, 120

wallet = Wallet("scheduled-state.json")
while True:
    try:
        wallet.settle()
        period = int(time.time() // PERIOD_S)
        if period > wallet.state.get("period", 0):
            wallet.buy(ORDER_USD, BUDGET_USD, then={"period": period})
            print(time.strftime("%X"), "Ordered.")
    except Exception as error:
        print(time.strftime("%X"), f"Not now: {error}")
    if "--once" in sys.argv:
        break
    time.sleep(RETRY_S - time.time() % RETRY_S)
