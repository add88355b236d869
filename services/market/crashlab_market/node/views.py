"""Blocks, transactions, receipts and logs as JSON-RPC writes them."""

from collections.abc import Iterable

from eth_utils.crypto import keccak

from crashlab_evm.abi import as_bytes
from crashlab_market.node.history import History, Transaction
from crashlab_market.node.limits import MAX_GAS
from crashlab_market.node.params import Json
from crashlab_protos.v1.rpc_pb2 import ChainLog

_NO_HASH = "0x" + "00" * 32
_NO_UNCLES = "0x" + keccak(b"\xc0").hex()
_BLOOM_BITS = 2_048


def bloom_of(logs: Iterable[ChainLog]) -> str:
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
    signed, message = sent.signed, sent.signed.message(sent.sender)
    numbers = {
        "type": signed.type,
        "chainId": signed.chain_id or 0,
        "nonce": signed.nonce,
        "gas": signed.gas,
        "gasPrice": signed.gas_price(history.base_fee_at(sent.block)),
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


def log(entry: ChainLog, index: int) -> Json:
    written = {"address": entry.address, "topics": [*entry.topics], "data": entry.data}
    return written | {"logIndex": hex(index), "removed": False}


def logs(history: History, sent: Transaction) -> list[Json]:
    shared = _place(history, sent) | {"transactionHash": sent.signed.hash}
    return [log(entry, index) | shared for index, entry in enumerate(sent.mined.logs)]


def receipt(history: History, sent: Transaction) -> Json:
    signed, mined = sent.signed, sent.mined
    place = _place(history, sent)
    del place["blockTimestamp"]
    return place | {
        "transactionHash": signed.hash,
        "type": hex(signed.type),
        "status": hex(mined.succeeded),
        "from": sent.sender,
        "to": signed.message(sent.sender).to,
        "contractAddress": signed.created_by(sent.sender),
        "gasUsed": hex(mined.gas_used),
        "cumulativeGasUsed": hex(mined.gas_used),
        "effectiveGasPrice": hex(signed.gas_price(history.base_fee_at(sent.block))),
        "logs": logs(history, sent),
        "logsBloom": bloom_of(mined.logs),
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
        "baseFeePerGas": hex(history.base_fee_at(number)),
        "logsBloom": bloom_of(log for each in held for log in each.mined.logs),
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
