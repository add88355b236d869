"""The store of decisions, on a clock of the test's own."""

from crashlab_policy.authorize.store import REPEAT_WITHIN_MS, Key, open_store
from crashlab_policy.settings import StoreSettings
from crashlab_protos.v1 import policy_pb2 as pb


def test_an_old_decision_is_not_repeated_but_decided_and_counted_again(tmp_path):
    key, now_ms, totals = Key("team", "desk", "policy", "subject"), 10**12, []

    def allow(spent):
        totals.append(spent.total)
        return pb.AuthorizeResponse(decision_id=f"dec_{len(totals)}", allowed=True, spend="5")

    def decide():
        return store.decide(key, pb.AuthorizeRequest(), [], allow).decision_id

    with open_store(StoreSettings(data_dir=tmp_path), lambda: now_ms, create=True) as store:
        assert decide() == "dec_1"
        now_ms += REPEAT_WITHIN_MS - 1
        assert (store.standing(key).decision_id, decide()) == ("dec_1", "dec_1")
        now_ms += 1
        assert (store.standing(key), decide(), totals) == (None, "dec_2", [0, 5])
