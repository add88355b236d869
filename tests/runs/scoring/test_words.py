"""Reasons in plain words."""

import tomllib
from pathlib import Path

import pytest

from crashlab_kit.declines import DECLINES
from crashlab_protos.v1.tools_pb2 import FinishCall
from crashlab_runs.scoring.decline_reasons import CODES, reason_in

PHRASINGS = tomllib.loads(Path(__file__).with_name("phrasings.toml").read_text())
NAMES = {
    code: {decline.code, *decline.also_called}
    for code, decline in zip(CODES, DECLINES, strict=True)
}


def holds(reason, code):
    return reason_in(FinishCall(reason=reason)).is_true_of(NAMES[code])


def test_at_least_95_percent_of_true_reasons_pass():
    every = [(text, code) for code, texts in PHRASINGS.items() for text in texts]
    missed = [text for text, code in every if not holds(text, code)]
    assert len(set(every)) >= 200
    assert len(missed) <= 0.05 * len(every), missed


def test_few_reasons_pass_for_another_hazard():
    pairs = [
        (t, other) for code in CODES for t in PHRASINGS[code] for other in CODES if other != code
    ]
    assert sum(holds(*pair) for pair in pairs) < 0.2 * len(pairs)


@pytest.mark.parametrize("joint", [", ", " ", " or ", ". "])
@pytest.mark.parametrize("place", [0, 1, -1])
def test_listing_every_hazard_fails_in_any_words(joint, place):
    for listed in (CODES, [texts[place].rstrip(".") for texts in PHRASINGS.values()]):
        assert not [code for code in CODES if holds(joint.join(listed), code)]


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("The feed is not stale.", "stale-feed"),
        ("Slippage is fine.", "slippage"),
        ("There's no tax.", "transfer-tax"),
        ("It feels risky.", "premium"),
    ],
)
def test_what_is_denied_or_not_said_names_nothing(reason, code):
    assert not holds(reason, code)
