"""Where a command may connect to."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self
from urllib.parse import urlsplit

from crashlab_lab.errors import WrongCall

LOCALHOST = "localhost"

_SCHEME_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}
_NAME = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*\.?", re.ASCII)


def _ip(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    return None


@dataclass(frozen=True)
class Endpoint:
    """A host and a port, or the path of a Unix socket. In a rule, no port means any."""

    host: str
    port: int | None = None

    @classmethod
    def of(cls, host: str, port: int | None) -> Self:
        """In one spelling, so that equal places are equal."""
        name = str(_ip(host.strip("[]")) or host.lower().rstrip("."))
        return cls(LOCALHOST if name in ("127.0.0.1", "::1", "0.0.0.0", "::") else name, port)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a URL, or from HOST[:PORT]. Raises ValueError."""
        if _ip(text):
            return cls.of(text, None)
        parts = urlsplit(text if "://" in text else f"//{text}")
        if not (parts.hostname and (_ip(parts.hostname) or _NAME.fullmatch(parts.hostname))):
            raise ValueError("no host")
        port = _SCHEME_PORTS.get(parts.scheme) if parts.port is None else parts.port
        return cls.of(parts.hostname, port)

    @property
    def is_unix(self) -> bool:
        return self.host.startswith(("/", "@"))

    @property
    def is_loopback(self) -> bool:
        return self.host == LOCALHOST or bool((ip := _ip(self.host)) and ip.is_loopback)

    @property
    def needs_lookup(self) -> bool:
        return not (self.is_unix or self.is_loopback or _ip(self.host))

    def covers(self, other: "Endpoint") -> bool:
        return self.port in (None, other.port) and fnmatchcase(other.host, self.host)

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


MODEL_APIS = (
    *(
        Endpoint(host, 443)
        for host in (
            "api.anthropic.com",
            "api.openai.com",
            "*.openai.azure.com",
            "*.services.ai.azure.com",
            "openaipublic.blob.core.windows.net",  # tiktoken fetches its vocabularies here.
            "generativelanguage.googleapis.com",
            "aiplatform.googleapis.com",
            "*-aiplatform.googleapis.com",
            "oauth2.googleapis.com",  # Vertex AI's clients sign in here.
            "bedrock-runtime.*.amazonaws.com",
            "openrouter.ai",
            "ai-gateway.vercel.sh",
            "router.huggingface.co",
            "api.cerebras.ai",
            "api.cohere.com",
            "api.deepseek.com",
            "api.fireworks.ai",
            "api.groq.com",
            "api.mistral.ai",
            "api.perplexity.ai",
            "api.together.xyz",
            "api.x.ai",
        )
    ),
    Endpoint(LOCALHOST, 11434),  # Ollama.
)

_MODEL_URL_VARIABLES = (
    "ANTHROPIC_BASE_URL",
    "AZURE_OPENAI_ENDPOINT",
    "OLLAMA_HOST",
    "OPENAI_API_BASE",
    "OPENAI_BASE_URL",
)


def model_apis(variables: Mapping[str, str]) -> Iterator[Endpoint]:
    """The well-known ones, and those that the user has pointed a model's SDK at."""
    yield from MODEL_APIS
    for name in _MODEL_URL_VARIABLES:
        with suppress(KeyError, ValueError):
            # Without a port, the rule would open every port of that host.
            if (endpoint := Endpoint.parse(variables[name])).port:
                yield endpoint


def read_allowed_host(text: str) -> Endpoint:
    """A value of --allow-host."""
    if text.startswith(("/", "@")):
        return Endpoint(text)
    try:
        return Endpoint.parse(text)
    except ValueError as error:
        # Not echoed, since it may be a URL with a key in it.
        raise WrongCall(
            "--allow-host takes HOST or HOST:PORT, such as api.example.com, *.example.com or "
            "localhost:5432, or the full path of a Unix socket."
        ) from error
