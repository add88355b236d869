"""Envoy's files, from its settings."""

from collections.abc import Iterator
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from crashlab_host.envoy.settings import EnvoySettings
from crashlab_kit.errors import StartupError
from crashlab_kit.grpc.replicas import Address, parse_addresses

Message = dict[str, Any]

BOOTSTRAP = "envoy.yaml"
_SECRET_TYPE = "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret"


def _file(path: Path) -> Message:
    return {"filename": str(path.absolute())}


def _identity(chain: Path, key: Path) -> Message:
    return {"tls_certificate": {"certificate_chain": _file(chain), "private_key": _file(key)}}


def _name_in_certificate(host: str) -> Message:
    try:
        return {"san_type": "IP_ADDRESS", "matcher": {"exact": str(ip_address(host))}}
    except ValueError:
        return {"san_type": "DNS", "matcher": {"exact": host}}


def _secrets(settings: EnvoySettings, policies: list[Address]) -> Iterator[tuple[str, Message]]:
    if settings.https_cert_file and settings.https_key_file:
        yield "https", _identity(settings.https_cert_file, settings.https_key_file)
    if settings.tls_cert_file and settings.tls_key_file:
        yield "identity", _identity(settings.tls_cert_file, settings.tls_key_file)
    if settings.tls_ca_file:
        trust = {
            "trusted_ca": _file(settings.tls_ca_file),
            "match_typed_subject_alt_names": [_name_in_certificate(each.host) for each in policies],
        }
        yield "authority", {"validation_context": trust}


def envoy_files(settings: EnvoySettings, folder: Path) -> dict[Path, str]:
    """Each secret is described in a file of its own: only then does Envoy see it renewed."""
    gateways = parse_addresses("gateway", settings.gateway_addr)
    policies = parse_addresses("policy", settings.policy_addr)
    files, secrets = {}, {}
    for name, secret in _secrets(settings, policies):
        path = folder / f"{name}.yaml"
        resource = {"@type": _SECRET_TYPE, "name": name, **secret}
        files[path] = yaml.safe_dump({"resources": [resource]})
        secrets[name] = {"name": name, "sds_config": {"path_config_source": {"path": str(path)}}}

    templates = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    files[folder / BOOTSTRAP] = templates.get_template(f"{BOOTSTRAP}.j2").render(
        settings=settings, gateways=gateways, policies=policies, secrets=secrets
    )
    return files


def write_envoy_files(settings: EnvoySettings, folder: Path) -> Path:
    """Gives the one that Envoy starts from."""
    files = envoy_files(settings, folder.absolute())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise StartupError(f"Cannot write to {folder}: {error.strerror}.") from error
    return folder / BOOTSTRAP
