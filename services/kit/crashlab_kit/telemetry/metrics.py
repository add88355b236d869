"""Every Prometheus metric. No label takes a value that a user can choose.

A rare event's counter starts at zero, since Prometheus misses the increase that creates a series.
"""

from prometheus_client import Counter, Gauge, Histogram

_LATENCY_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

HTTP_SECONDS = Histogram(
    "crashlab_http_request_duration_seconds",
    "Time until an HTTP request's reply begins.",
    ["method", "route", "status"],
    buckets=_LATENCY_BUCKETS_S,
)
RPC_SECONDS = Histogram(
    "crashlab_rpc_duration_seconds",
    "Time to handle a gRPC call; for a stream, its whole life.",
    ["service", "method", "code"],
    buckets=_LATENCY_BUCKETS_S,
)
SHED = Counter(
    "crashlab_shed", "Calls or streams turned away by a service that was full.", ["service", "kind"]
)
IN_FLIGHT = Gauge("crashlab_in_flight", "Calls or streams in hand.", ["service", "kind"])
DEPENDENCY_UP = Gauge(
    "crashlab_dependency_up", "Whether a peer or the database is well.", ["dependency"]
)
POLICY_DECISIONS = Counter("crashlab_policy_decisions", "Decisions of the policy.", ["outcome"])
POLICY_REFUSALS = Counter("crashlab_policy_failed_checks", "Checks that failed.", ["check"])
POLICY_NODE_FAILURES = Counter(
    "crashlab_policy_node_failures", "Requests that Authorize refused because its node failed."
)
POLICY_FILES_OK = Gauge(
    "crashlab_policy_files_ok",
    "Whether the policy files, as they now are, are the ones in force. Absent without a folder.",
    ["folder"],
)
RUNS_STARTED = Counter("crashlab_runs_started", "Runs opened.")
RUNS_ENDED = Counter("crashlab_runs_ended", "Runs ended.", ["verdict", "grade"])
RUNS_SPOILED = Counter("crashlab_runs_spoiled", "Runs that scored `error` by the lab's fault.")
OPEN_RUNS = Gauge(
    "crashlab_open_runs", "Runs open in the whole ledger. Replicas all report them: take the max."
)
RATE_LIMIT_STORE_UP = Gauge(
    "crashlab_rate_limit_store_up",
    "Whether the shared store of rate limits answers. Absent when there is none.",
    ["store"],
)
ANVIL_UP = Gauge(
    "crashlab_anvil_up", "Whether an anvil answers. Absent until a run needs one.", ["chain"]
)
ANVIL_RESTARTS = Counter("crashlab_anvil_restarts", "Anvils that died or hung.", ["chain"])
COMMIT_SECONDS = Histogram(
    "crashlab_ledger_commit_duration_seconds",
    "Time to make a write durable, waiting included.",
    buckets=_LATENCY_BUCKETS_S,
)
DEPENDENCY_SECONDS = Histogram(
    "crashlab_dependency_call_duration_seconds",
    "Time that a call to a dependency takes, as its caller sees it.",
    ["dependency", "operation", "outcome"],
    buckets=_LATENCY_BUCKETS_S,
)
BUILD = Gauge("crashlab_build_info", "Always 1. Its label is the running release.", ["version"])
CERTIFICATE_EXPIRY = Gauge(
    "crashlab_certificate_expiry_timestamp_seconds",
    "When the certificates in use from a file run out. Absent without TLS.",
    ["file"],
)
