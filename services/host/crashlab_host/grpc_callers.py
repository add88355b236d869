"""Who may call a process's gRPC port."""

import structlog

from crashlab_host.wiring import Configuration
from crashlab_kit.errors import StartupError
from crashlab_kit.grpc.admission import Gate, our_services
from crashlab_kit.settings import is_loopback
from crashlab_policy.teams import admitted_callers

log = structlog.get_logger()


def gate_for(service: str, config: Configuration) -> Gate:
    """Market and runs are for our own services alone. The policy is for other teams too."""
    ours = our_services(config.trust)
    if service == "policy":
        gate = Gate(admitted_callers(config.policy.policy_callers_file, ours))
    else:
        gate = Gate([ours] if ours else [])

    host = config.process.host
    if service == "gateway" or is_loopback(host):
        return gate
    keeps_caps = config.policy.policy_nodes is not None  # Then a stranger could use them up.
    if not gate.is_open:
        if config.trust.tls_cert_file is None:
            log.warning("grpc_in_clear_text", service=service, fix="Set --tls-cert-file.")
    elif config.trust.allow_unauthenticated or (service == "policy" and not keeps_caps):
        log.warning("grpc_open_to_anyone", service=service, fix="Set CRASHLAB_SERVICE_TOKEN.")
    else:
        raise StartupError(
            f"The {service} service will not listen on {host} without a credential. Give every "
            "service the same CRASHLAB_SERVICE_TOKEN, or use mutual TLS with --service-names. "
            "If the network already keeps others out, pass --allow-unauthenticated."
        )
    return gate
