"""Looking at a server from outside: its gRPC errors and its metrics port."""

import grpc
import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families


def rpc_error(method, request, **options):
    """The name of the status with which a call fails, and its message."""
    with pytest.raises(grpc.RpcError) as caught:
        method(request, timeout=60, **options)
    return caught.value.code().name, caught.value.details()


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def probe(server, path):
    """A GET on the metrics port."""
    return httpx.get(f"http://{server.address('metrics')}{path}", timeout=60, verify=False)


def metric(server, name, **labels):
    """The sum of the samples that have these labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(probe(server, "/metrics").text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )
