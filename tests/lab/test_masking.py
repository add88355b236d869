"""What is taken for a secret, and what is left alone."""

import json
from urllib.parse import quote

import pytest

from crashlab_lab.masking import Mask

KEY = "4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"
ADDRESS = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"
PHRASE = "legal winner thank year wave sausage worth useful legal winner thank yellow"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("PRIVATE_KEY", f"0x{KEY}", KEY),
        ("DEPLOYER", KEY, KEY.upper()),
        ("WALLETS", f"0x{KEY[::-1]},0x{KEY}", KEY),
        ("MNEMONIC", PHRASE, PHRASE),
        ("SEED_PHRASE", PHRASE, PHRASE),
        ("apiKey", "abcdefgh", "abcdefgh"),
        ("DB_PASS", "hunter2024", "hunter2024"),
        ("DB_PASS", "correcthorse", "correcthorse"),
        ("ALCHEMY_KEY", "qWeRtYuIoPaS", "qWeRtYuIoPaS"),
        ("TELEGRAM_BOT_TOKEN", "123456:AAH-dqTcvCH1vGWJxfSeo", "123456:AAH-dqTcvCH1vGWJxfSeo"),
        ("INFURA_PROJECT_ID", KEY[:32], KEY[:32]),
        ("INFURA_ID", KEY[:32], KEY[:32]),
        ("SENTRY_DSN", f"https://{KEY[:32]}@sentry.test/1", KEY[:32]),
        ("RPC", f"wss://node.test/v3/{KEY[:32]}", KEY[:32]),
        ("RPC", "https://node.test/?apikey=zxcvbnm", "zxcvbnm"),
        ("DATABASE_URL", "postgres://bot:p%40ssw0rd@db.test/bot", "p@ssw0rd"),
        ("PASSWORD", 'a"b\\c d/é', json.dumps('a"b\\c d/é')[1:-1]),
        ("PASSWORD", "a&b=c d/é", quote("a&b=c d/é", "")),
    ],
)
def test_a_secret_is_masked_however_it_is_printed(name, value, secret):
    assert secret not in Mask.of([(name, value)], [])(f"Error: bad value '{secret}'.")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOKEN", ADDRESS),
        ("TOKEN_IN", "wstETH"),
        ("BASE_TOKEN", "Ethereum"),
        ("TOKENS", f"{ADDRESS},{ADDRESS}"),
        ("TOKENS", "WETH,USDC,cbBTC,USD0"),
        ("MAX_TOKENS", "10000000"),
        ("POOL_ID", f"0x{KEY}"),
        ("KEY_FILE", "/etc/bot/key.json"),
        ("PWD", "/home/bot/trader2"),
        ("PASSWORD", "postgres"),
        ("API_KEY", "1"),
        ("EXPLORER", f"https://scan.test/address/{ADDRESS}"),
    ],
)
def test_what_a_trader_needs_to_read_stays(name, value):
    assert Mask.of([(name, value)], [])(f"Using {value}.") == f"Using {value}."


def test_a_link_to_a_transaction_stays():
    said = f"Sent: https://scan.test/tx/0x{KEY}"
    assert Mask()(said) == said


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("bot|--api-key|X", "bot|--api-key|[API_KEY]"),
        ("bot|--password=abc|--size|5", "bot|--password=[PASSWORD]|--size|5"),
        ("bot|--apiKey|abc", "bot|--apiKey|[APIKEY]"),
        (f"bot|0x{KEY}", "bot|0x[secret]"),
        ("env|SECRET=s3cr3t-value|bot", "env|SECRET=[SECRET]|bot"),
        ("sh|-c|bot --auth-token 'a1b2c3d4e5'", "sh|-c|bot --auth-token '[AUTH_TOKEN]'"),
        ("bot|-H|Authorization: Bearer a1b2c3d4", "bot|-H|Authorization: Bearer [AUTHORIZATION]"),
        (f"bot|--token|{ADDRESS}|--seed|7", f"bot|--token|{ADDRESS}|--seed|7"),
    ],
)
def test_a_command_is_shown_without_its_secrets(words, shown):
    command = words.split("|")
    assert Mask.of([], command).command(command) == shown.split("|")


def test_a_password_that_equals_a_term_of_the_api_leaves_the_term_alone():
    mask = Mask.of([("PASSWORD", "finished")], [])
    assert (mask.unless_a_term("finished"), mask("is finished")) == ("finished", "is [PASSWORD]")
