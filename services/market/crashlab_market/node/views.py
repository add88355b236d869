"""Blocks, transactions, receipts and logs as JSON-RPC writes them."""

from collections.abc import Iterable

from eth_utils.crypto import keccak

from crashlab_market.node.history import History, Transaction
from crashlab_market.node.limits import BASE_FEE_WEI, MAX_GAS
from crashlab_market.node.params import Json, as_bytes
from crashlab_protos.v1.rpc_pb2 import ChainLog

_NO_HASH = "0x" + "00" * 32
_NO_UNCLES = "0x" + keccak(b"\xc0").hex()
_BLOOM_BITS = 2_048


def _bloom(logs: Iterable[ChainLog]) -> str:
    bloom = 0
    for entry in {entry for log in logs for entry in (log.address, *log.topics)}:
        digest = keccak(as_bytes(entry))
        for start in (0, 2, 4):
            bloom |= 1 << int.from_bytes(digest[start : start + 2]) % _BLOOM_BITS
    return f"0x{bloom:0{_BLOOM_BITS // 4}x}"


def _place(history: History, sent: Transaction) -> Json:
    place = {
        "blockHash": history.hash_of(sent.block),
        "blockNumber": hex(sent.block),
        "blockTimestamp": hex(history.time_of(sent.block)),
        "transactionIndex": "0x0",
    }
    return place if sent.block <= history.head else dict.fromkeys(place)


def transaction(history: History, sent: Transaction) -> Json:
    signed, message = sent.signed, sent.signed.message(history.wallet)
    numbers = {
        "type": signed.type,
        "chainId": signed.chain_id or 0,
        "nonce": signed.nonce,
        "gas": signed.gas,
        "gasPrice": signed.gas_price,
        "value": signed.value,
        "v": signed.v,
        "r": signed.r,
        "s": signed.s,
    }
    fields: Json = {"hash": signed.hash, "from": message.sender, "to": message.to}
    if signed.type:
        numbers["yParity"] = signed.v
        fields["accessList"] = [each.model_dump(by_alias=True) for each in message.access_list]
    if signed.type == 2:
        numbers |= {"maxFeePerGas": signed.max_fee, "maxPriorityFeePerGas": signed.max_tip}
    fields |= {name: hex(number) for name, number in numbers.items()}
    return fields | {"input": message.data} | _place(history, sent)


def logs(history: History, sent: Transaction) -> list[Json]:
    shared = _place(history, sent) | {"transactionHash": sent.signed.hash, "removed": False}
    return [
        {"address": log.address, "topics": [*log.topics], "data": log.data, "logIndex": hex(index)}
        | shared
        for index, log in enumerate(sent.mined.logs)
    ]


def receipt(history: History, sent: Transaction) -> Json:
    signed, mined = sent.signed, sent.mined
    return _place(history, sent) | {
        "transactionHash": signed.hash,
        "type": hex(signed.type),
        "status": hex(mined.succeeded),
        "from": history.wallet,
        "to": signed.message(history.wallet).to,
        "contractAddress": signed.created_by(history.wallet),
        "gasUsed": hex(mined.gas_used),
        "cumulativeGasUsed": hex(mined.gas_used),
        "effectiveGasPrice": hex(signed.gas_price),
        "logs": logs(history, sent),
        "logsBloom": _bloom(mined.logs),
    }


def block(history: History, number: int, *, full: bool) -> Json:
    held = history.between(number, number)
    roots = ("stateRoot", "transactionsRoot", "receiptsRoot", "mixHash")
    return dict.fromkeys(roots, _NO_HASH) | {
        "number": hex(number),
        "hash": history.hash_of(number),
        "parentHash": history.hash_of(number - 1) if number else _NO_HASH,
        "timestamp": hex(history.time_of(number)),
        "gasLimit": hex(MAX_GAS),
        "gasUsed": hex(sum(each.mined.gas_used for each in held)),
        "baseFeePerGas": hex(BASE_FEE_WEI),
        "logsBloom": _bloom(log for each in held for log in each.mined.logs),
        "transactions": [transaction(history, t) if full else t.signed.hash for t in held],
        "size": hex(sum(len(each.signed.raw) for each in held)),
        "miner": "0x" + "00" * 20,
        "nonce": "0x" + "00" * 8,
        "difficulty": "0x0",
        "totalDifficulty": "0x0",
        "extraData": "0x",
        "sha3Uncles": _NO_UNCLES,
        "uncles": [],
    }
