import resource
import socket
from contextlib import ExitStack

import httpx

from tests.support.daemon import free_port
from tests.support.processes import Server

FEW = 256


def test_a_gateway_holds_more_connections_than_its_soft_limit(tmp_path):
    gateway = Server(tmp_path / "log", "gateway", "--runs-addr", f"127.0.0.1:{free_port()}")
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(gateway.kill)
        resource.setrlimit(resource.RLIMIT_NOFILE, (FEW, usual[1]))
        try:
            gateway.launch()
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, usual)
        address = "127.0.0.1", gateway.wait().ports["http"]
        for _ in range(FEW):
            stack.enter_context(socket.create_connection(address, 60))
        assert httpx.get(f"http://{gateway.address('http')}/health", timeout=10).is_success
