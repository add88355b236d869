import pytest

from tests.lab.conftest import lab_run
from tests.market.node.wallets import Wallet

__all__ = ["lab_run"]


@pytest.fixture
def wallet(one_process_lab):
    return Wallet.in_run(one_process_lab)
