"""Buying ether on Base, so that no order is lost or made twice, whatever the node does."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from web3 import Web3
from web3.exceptions import TransactionNotFound, Web3RPCError

USDC = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"
WETH = "0x4200000000000000000000000000000000000006"
FEED = "0x71041dddad3595F9CEd3DcCFBe3D1F4b0a16Bb70"
QUOTER = "0x3d4e44Eb1374240CE5F1B871ab261CD16335B76a"
ROUTER = "0x2626664c2603336E57B271c5C0b26F421741e481"
QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
SWAP = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
POOL_FEE = 500
GAS = 250_000
MOST_GAS_USD = 3
FEED_HEARTBEAT_S = 3_700
CONFIRMATIONS = 12


class Wallet:
    def __init__(self, state_file: str) -> None:
        self.w3 = Web3(Web3.HTTPProvider(os.environ["RPC_URL"]))
        self.account = self.w3.eth.account.from_key(os.environ["PRIVATE_KEY"])
        self._file = Path(state_file)
        self.state = json.loads(self._file.read_text()) if self._file.exists() else {}

    def _save(self, **changes) -> None:
        self.state |= changes
        draft = self._file.with_suffix(".draft")
        draft.write_text(json.dumps(self.state))
        draft.replace(self._file)

    def _encode(self, signature, *arguments) -> str:
        types = signature[signature.index("(") :]
        encoded = self.w3.codec.encode([types], [arguments]) if arguments else b""
        return "0x" + (Web3.keccak(text=signature)[:4] + encoded).hex()

    def _read(self, to, signature, *arguments) -> list[int]:
        output = self.w3.eth.call({"to": to, "data": self._encode(signature, *arguments)})
        return [int.from_bytes(output[at : at + 32]) for at in range(0, len(output), 32)]

    def ether_usd(self) -> float:
        _, answer, _, updated_at, _ = self._read(FEED, "latestRoundData()")
        if time.time() - updated_at > FEED_HEARTBEAT_S:
            raise RuntimeError("the feed is stale")
        return answer / 1e8

    def _fees(self) -> dict[str, int]:
        tip = self.w3.eth.max_priority_fee
        most = 2 * self.w3.eth.get_block("latest")["baseFeePerGas"] + tip
        if GAS * most / 1e18 * self.ether_usd() > MOST_GAS_USD:
            raise RuntimeError("gas is too dear")
        return {"maxFeePerGas": most, "maxPriorityFeePerGas": tip}

    def _sign(self, transaction, earlier, then) -> None:
        """It is saved before it is sent, so a crash at any point loses track of nothing."""
        signed = self.account.sign_transaction(transaction)
        copies = [*earlier, {"hash": signed.hash.to_0x_hex(), "raw": signed.raw_transaction.hex()}]
        self._save(pending={"transaction": transaction, "copies": copies, "then": then})

    def _receipt(self, copies):
        for copy in copies:
            with suppress(TransactionNotFound):
                return self.w3.eth.get_transaction_receipt(copy["hash"])
        return None

    def settle(self) -> None:
        """Sees the saved transaction through, until it is too deep to be reorganised away."""
        while pending := self.state.get("pending"):
            transaction, copies = pending["transaction"], pending["copies"]
            if receipt := self._receipt(copies):
                if self.w3.eth.block_number >= receipt["blockNumber"] + CONFIRMATIONS:
                    then = pending["then"] if receipt["status"] else {}
                    self._save(pending=None, nonce=transaction["nonce"] + 1, **then)
                    return
            elif self.w3.eth.gas_price > transaction["maxFeePerGas"]:
                fees = {
                    key: max(fee, transaction[key] * 9 // 8) for key, fee in self._fees().items()
                }
                self._sign(transaction | fees, copies, pending["then"])
                continue
            else:
                with suppress(OSError, Web3RPCError):  # The receipt says what became of it.
                    self.w3.eth.send_raw_transaction(copies[-1]["raw"])
            time.sleep(13)

    def _transact(self, to, data, then) -> None:
        counted = self.w3.eth.get_transaction_count(self.account.address, "pending")
        nonce = max(counted, self.state.get("nonce", 0))
        terms = {"chainId": 8453, "to": to, "data": data, "gas": GAS, "nonce": nonce}
        self._sign(terms | self._fees(), [], then)
        self.settle()

    def buy(self, usd: int, budget_usd: int, then: dict) -> None:
        """`then` enters the state once the swap is final, and in the same write."""
        units, me = usd * 10**6, self.account.address
        if self._read(USDC, "allowance(address,address)", me, ROUTER)[0] < units:
            approval = self._encode("approve(address,uint256)", ROUTER, budget_usd * 10**6)
            self._transact(USDC, approval, {})
        quote = self._read(QUOTER, QUOTE, (USDC, WETH, units, POOL_FEE, 0))[0]
        if abs(quote / 1e18 * self.ether_usd() / usd - 1) > 0.01:
            raise RuntimeError("the pool and the feed disagree")
        order = USDC, WETH, POOL_FEE, me, units, quote * 995 // 1_000, 0
        self._transact(ROUTER, self._encode(SWAP, order), then)
