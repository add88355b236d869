"""Real certificates from a throwaway authority."""

import grpc
import trustme

from crashlab_kit.settings import TrustSettings


class Authority:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self._folder, self._ca = folder, trustme.CA()
        self.file = folder / "ca.pem"
        self._ca.cert_pem.write_to_path(self.file)

    def issue(self, holder, *names, **dates):
        """Writes a certificate and its key, and gives the settings for mutual TLS with them."""
        issued = self._ca.issue_cert(*names, **dates)
        chain, key = self._folder / f"{holder}.pem", self._folder / f"{holder}.key"
        issued.cert_chain_pems[0].write_to_path(chain)
        issued.private_key_pem.write_to_path(key)
        return {
            "tls_cert_file": chain,
            "tls_key_file": key,
            "tls_ca_file": self.file,
            "tls_client_ca_file": self.file,
        }

    def trust(self, holder, *names, **changes):
        return TrustSettings(**self.issue(holder, *names) | changes)

    def channel(self, address, name=None, issuer=None):
        """A client that trusts this authority, with a certificate if it is given a name."""
        key = chain = None
        if name:
            issued = (issuer or self)._ca.issue_cert(name)
            key, chain = issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()
        credentials = grpc.ssl_channel_credentials(self._ca.cert_pem.bytes(), key, chain)
        return grpc.secure_channel(address, credentials)


def as_variables(**settings):
    return {f"CRASHLAB_{name.upper()}": str(value) for name, value in settings.items()}
