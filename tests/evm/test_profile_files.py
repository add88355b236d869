"""A user's profile: what it inherits, and what it is told of a mistake."""

import pytest

from crashlab_evm.profiles import built_in_profile, chosen_profile, parse_profile
from crashlab_kit.documents import DocumentError

BASE = built_in_profile("base")
MINE = 'extends = "base"\nname = "mine"\n'
ELSEWHERE = "0x" + "12" * 20


def test_a_table_merges_key_by_key():
    mine = parse_profile(f'{MINE}[contracts]\nswapRouter = "{ELSEWHERE}"')
    assert (mine.id, mine.contracts.v3_factory) == (8453, BASE.contracts.v3_factory)
    assert mine.names[ELSEWHERE] == "SwapRouter"


def test_under_an_id_of_its_own_it_mirrors_nothing():
    assert parse_profile('extends = "lab"\nname = "mine"').real_id == 4663
    assert parse_profile('extends = "lab"\nname = "mine"\nid = 5').real_id == 5


def test_a_file_that_notepad_saved_reads_the_same(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(MINE, encoding="utf-8-sig", newline="\r\n")
    assert chosen_profile(str(file))[0] == parse_profile(MINE)
    assert chosen_profile(" Base ") == (BASE, None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('extends = "base"', "name"),
        (f'{MINE}weth.address = "{BASE.dollar.address}"', "USDC and WETH are both at"),
        (f'{MINE}weth.symbol = "USDC"', "three different symbols"),
        (f'{MINE}dollar.address = "0x{1:040x}"', "reserved"),
        (f"{MINE}contracts.v2Factory = []", "v2Router needs v2Factory"),
        (f"{MINE}pools.v3 = [250]", "pools.v3"),
        (MINE + "#" * 20_000, "16 KB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(DocumentError, match=words):
        parse_profile(text)


def test_a_pool_is_where_the_real_one_is():
    chain = built_in_profile("ethereum")
    v3, v2 = (
        "0x88e6a0c2ddd26feeb64f039a2c41296fcb3f5640",
        "0xb4e16d0168e52d35cacd2c6185b44281ec28c9dc",
    )
    assert {v3, v2} < chain.pool_addresses(chain.weth.address, chain.dollar.address)
