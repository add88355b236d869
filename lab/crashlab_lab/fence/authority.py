"""A certificate authority that only the bots of one `crashlab run` trust. Its key is not kept."""

import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import certifi
import trustme

_ADDS_TO_THE_DEFAULTS = "NODE_EXTRA_CA_CERTS"
_REPLACE_THE_DEFAULTS = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "WEBSOCKET_CLIENT_CA_BUNDLE",
)


class Authority:
    def __init__(self) -> None:
        self._ca = trustme.CA(organization_name="Crashlab fence")
        self.context_for = lru_cache(maxsize=64)(self._context_for)

    def _context_for(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._ca.issue_cert(host).configure_cert(context)
        return context

    def trust_variables(self, folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
        """Each names a file of what was trusted before, which the model APIs need, and of us."""
        usual = ssl.get_default_verify_paths().cafile or certifi.where()
        sources = {name: variables.get(name) or usual for name in _REPLACE_THE_DEFAULTS}
        sources[_ADDS_TO_THE_DEFAULTS] = variables.get(_ADDS_TO_THE_DEFAULTS) or os.devnull
        bundles = {}
        for number, source in enumerate(dict.fromkeys(sources.values())):
            trusted = b""
            with suppress(OSError):
                trusted = Path(source).read_bytes()
            bundles[source] = folder / f"trusted-{number}.pem"
            bundles[source].write_bytes(trusted + b"\n" + self._ca.cert_pem.bytes())
        return {name: str(bundles[source]) for name, source in sources.items()}
