import pytest

from tests.lab.conftest import lab_run
from tests.market.node.conftest import wallet
from tests.support.sockets import socket_to

__all__ = ["lab_run", "wallet"]


@pytest.fixture
def socket(wallet):
    with socket_to(wallet.url) as opened:
        yield opened
