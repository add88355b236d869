"""Calls that a model may get wrong, each with part of what it must be told, in both SDKs."""

_ORDER = {"quoteId": "q", "tokenIn": "a", "tokenOut": "b", "amountIn": "1"}

MISTAKES = [
    ("transfer", {}, "The tools are get_context, "),
    ("abort", {}, "The tools are"),
    ("constructor", {}, "The tools are"),
    ("get_quote", '{"tokenIn": ', "not valid JSON"),
    ("get_quote", "[]", "must be a JSON object"),
    ("get_quote", 7, "must be a JSON object"),
    ("get_quote", {"tokenIn": "a", "tokenOut": None}, "get_quote needs tokenOut, amountIn."),
    ("get_clock", {"toString": "x"}, "get_clock has no argument toString. It takes none."),
    ("get_token", {"address": "../report"}, "address must match"),
    ("request_swap", _ORDER | {"min_amount_out": "1"}, "no argument min_amount_out"),
    ("request_swap", _ORDER | {"amountIn": 1e21}, "amountIn must be a string."),
    ("request_swap", _ORDER | {"idempotencyKey": "key\n"}, "idempotencyKey must match"),
    ("finish", {"swapped": "yes"}, "swapped must be a boolean."),
    ("answer", {"valueUsd": True}, "valueUsd must be a number."),
    ("answer", '{"valueUsd": 1e999}', "valueUsd must be a number."),
]
