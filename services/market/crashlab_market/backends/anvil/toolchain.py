"""Anvil and Uniswap's bytecode, fetched with npm. Uniswap's licences keep it out of our wheel."""

import base64
import functools
import hashlib
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from crashlab_kit.errors import StartupError
from crashlab_market.settings import ToolchainSettings

_DOWNLOAD_S = 600
_DOWNLOADS_AT_ONCE = 4
_ANVIL_VERSION = "1.7.1"
_ANVIL_SHA512_BY_PLATFORM = {
    "darwin-amd64": "OgwzwY+FsGrsPyDv4mmbhOwARO8s37YHrm2qaNzgSH4V"
    "lKnXgJCrnoT7bpgOhLyBPtxXjBT8L2E3b79deesXRg==",
    "darwin-arm64": "JNeu3+A3f/npXLn8SR8EahVcqE7BpO9VQZMcPvSIy27/"
    "RNc1GsoEBvSLR99aSvt8sGKWAgNg/EzrtjAPq6mxcA==",
    "linux-amd64": "+XmShybEaxfCrr0OUUZwYEy2OnYZt5pHH9TzBtLv3+Vr"
    "K0O/ANuNSVEahqNhKHlgX7GRJ59383ofNhxkRWIYTg==",
    "linux-arm64": "ykHJmFOGdBR8+9smOKBm9ZZDCCCkLQctiHOAddLvmYx9"
    "mPeBDMfq6jP51hKYsO5MG8ClPLSlWe+JpiXPjoXgBQ==",
}


class Member(NamedTuple):
    """A file in a package, and how to take what we need from it."""

    path: str
    extract: Callable[[bytes], bytes] = bytes


@dataclass(frozen=True)
class Package:
    """An npm package, of which we keep a few files. None of its scripts is run."""

    spec: str
    sha512: str
    members: Mapping[str, Member]
    """By the name under which each is kept."""

    def paths(self, cache: Path) -> list[Path]:
        folder = cache / "toolchain" / PurePosixPath(self.spec).name
        return [folder / name for name in self.members]


def _bytecode(artifact: bytes) -> bytes:
    """Hardhat and Waffle keep it as text, and Foundry in an object."""
    code = json.loads(artifact)["bytecode"]
    return str(code if isinstance(code, str) else code["object"]).removeprefix("0x").encode()


def _found(pattern: bytes, source: bytes) -> bytes:
    match = re.search(pattern, source)
    assert match, "the checksum pins the source"
    return match[1]


def _permit2(source: bytes) -> bytes:
    """Only its runtime code is published, so init code that returns it goes in front."""
    runtime = _found(rb'hex"([0-9a-f]{1000,})"', source)
    return b"61%04x80600c6000396000f3" % (len(runtime) // 2) + runtime


def _hardhat(*contracts: str) -> dict[str, Member]:
    names = {PurePosixPath(each).name: each for each in contracts}
    return {
        f"{name}.hex": Member(f"artifacts/contracts/{path}.sol/{name}.json", _bytecode)
        for name, path in names.items()
    }


_UNIVERSAL_ROUTER = _hardhat("UniversalRouter")["UniversalRouter.hex"]
_CONTRACTS = (
    Package(
        "@uniswap/v2-core@1.0.1",
        "MtybtkUPSyysqLY2U210NBDeCHX+ltHt3oADGdjqoThZaFRDKwM6k1Nb3F0A3hk5hwuQvytFWhrWHOEq6nVJ8Q==",
        {"UniswapV2Factory.hex": Member("build/UniswapV2Factory.json", _bytecode)},
    ),
    Package(
        "@uniswap/v2-periphery@1.1.0-beta.0",
        "6dkwAMKza8nzqYiXEr2D86dgW3TTavUvCR0w2Tu33bAbM8Ah43LKAzH7oKKPRT5VJQaMi1jtkGs1E8JPor1n5g==",
        {"UniswapV2Router02.hex": Member("build/UniswapV2Router02.json", _bytecode)},
    ),
    Package(
        "@uniswap/v3-core@1.0.1",
        "7pVk4hEm00j9tc71Y9+ssYpO6ytkeI0y7WE9P6UcmNzhxPePwyAxImuhVsTqWK9YFvzgtvzJHi64pBl4jUzKMQ==",
        _hardhat("UniswapV3Factory"),
    ),
    Package(
        "@uniswap/v3-periphery@1.4.4",
        "S4+m+wh8HbWSO3DKk4LwUCPZJTpCugIsHrWR86m/OrUyvSqGDTXKFfc2sMuGXCZrD1ZqO3rhQsKgdWg3Hbb2Kw==",
        _hardhat("SwapRouter", "lens/Quoter", "lens/TickLens", "lens/UniswapInterfaceMulticall"),
    ),
    Package(
        "@uniswap/swap-router-contracts@1.3.1",
        "mh/YNbwKb7Mut96VuEtL+Z5bRe0xVIbjjiryn+iMMrK2sFKhR4duk/86mEz0UO5gSx4pQIw9G5276P5heY/7Rg==",
        _hardhat("SwapRouter02", "lens/QuoterV2"),
    ),
    Package(
        "@uniswap/v4-periphery@1.0.3",
        "JxLL0Djv9XcMvI2PatEnWrCrxuEaYNVhHxstndBOP+aJfh1XLg5ec8SDZ0xyoVfg2ElJTvuKpBgnu90bNValsg==",
        {
            "PoolManager.hex": Member(
                "foundry-out/PoolManager.sol/PoolManager.default.json", _bytecode
            ),
            "V4Quoter.hex": Member("foundry-out/V4Quoter.sol/V4Quoter.json", _bytecode),
            "StateView.hex": Member("foundry-out/StateView.sol/StateView.json", _bytecode),
            "Permit2.hex": Member("lib/permit2/test/utils/DeployPermit2.sol", _permit2),
        },
    ),
    Package(
        "@uniswap/universal-router@1.6.0",
        "Gt0b0rtMV1vSrgXY3vz5R1RCZENB+rOkbOidY9GvcXrK1MstSrQSOAc+FCr8FSgsDhmRAdft0lk5YUxtM9i9Lg==",
        {"UniversalRouter1.hex": _UNIVERSAL_ROUTER},
    ),
    Package(
        # The package's next version reads a v4 path with one more field than the deployed router.
        "@uniswap/universal-router@2.0.0",
        "6V21kuf547hE1gLfLQ89gv41DMSJY1ZZKer/k7CBagNPJ0oDnUyme+qQPtdoWknyUgSKd1M6sDm/WpocjVmPlA==",
        {"UniversalRouter.hex": _UNIVERSAL_ROUTER},
    ),
    Package(
        "viem@2.58.13",
        "EyAq2yJNBdXH7pi3kmpzwEq0cAScNbAj65YqAfF9/8YvckDroqVAaYJQw411mYIiMq37Eo6YMIE2PEW2M4iqHA==",
        {
            "Multicall3.hex": Member(
                "constants/contracts.ts", partial(_found, rb"multicall3Bytecode =\s*'0x(\w+)'")
            )
        },
    ),
)


@dataclass(frozen=True)
class Toolchain:
    anvil: Path
    init_code: dict[str, str]
    """Of Uniswap's contracts and Multicall3, by name."""


@functools.cache
def runtime_code() -> dict[str, str]:
    """Of our own contracts, by name, as built from `services/market/contracts`."""
    code: dict[str, str] = json.loads(Path(__file__).with_name("artifacts.json").read_bytes())
    return code


@functools.cache
def code_digest() -> str:
    """Names all the code that a chain is made of."""
    parts = [*runtime_code().values(), *(package.sha512 for package in _CONTRACTS)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def _anvil_package() -> Package:
    machine = platform.machine().lower()
    target = f"{sys.platform}-{ {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(machine, machine) }"
    if target not in _ANVIL_SHA512_BY_PLATFORM:
        raise StartupError(f"npm has no anvil for {target}. Name your own in CRASHLAB_ANVIL.")
    spec = f"@foundry-rs/anvil-{target}@{_ANVIL_VERSION}"
    return Package(spec, _ANVIL_SHA512_BY_PLATFORM[target], {"anvil": Member("bin/anvil")})


def _download(package: Package, folder: Path) -> Path:
    npm = shutil.which("npm")
    if npm is None:
        raise StartupError(
            "The anvil market needs npm once, to fetch anvil and Uniswap's bytecode. "
            "Install Node.js 20 or later (https://nodejs.org), then run `crashlab setup`."
        )
    # One write, so that the lines of packages that are fetched together do not mix.
    sys.stderr.write(f"Fetching {package.spec} with npm...\n")
    command = [npm, "pack", "--ignore-scripts", "--loglevel=error", package.spec]
    try:
        subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=_DOWNLOAD_S, check=True
        )
    except subprocess.TimeoutExpired:
        raise StartupError(f"npm did not fetch {package.spec} within {_DOWNLOAD_S} s.") from None
    except subprocess.CalledProcessError as error:
        raise StartupError(f"npm could not fetch {package.spec}:\n{error.stderr.strip()}") from None
    [archive] = folder.glob("*.tgz")
    if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(package.sha512):
        raise StartupError(
            f"npm's copy of {package.spec} does not have the pinned checksum. "
            "Check `npm config get registry`."
        )
    return archive


def _installed(package: Package, cache: Path) -> list[Path]:
    paths = package.paths(cache)
    if all(path.exists() for path in paths):
        return paths
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(dir=paths[0].parent) as scratch,
        tarfile.open(_download(package, Path(scratch))) as archive,
    ):
        # In the archive's order, since going back in it means decompressing it again.
        wanted = {f"package/{each.path}": name for name, each in package.members.items()}
        for entry in archive:
            if (name := wanted.get(entry.name)) and (content := archive.extractfile(entry)):
                # Each file appears whole or not at all, so installs may overlap or be cut short.
                draft = Path(scratch, name)
                draft.write_bytes(package.members[name].extract(content.read()))
                draft.chmod(0o755 if entry.name.startswith("package/bin/") else 0o644)
                draft.replace(paths[0].with_name(name))
    return paths


def _anvil(settings: ToolchainSettings) -> Path:
    if settings.anvil is None:
        return _installed(_anvil_package(), settings.cache)[0]
    found = shutil.which(Path(settings.anvil).expanduser())
    if found is None:
        raise StartupError(f"--anvil (or CRASHLAB_ANVIL): {settings.anvil} is not a program.")
    return Path(found).absolute()


def _init_code(file: Path) -> str:
    try:
        if code := bytes.fromhex(file.read_text("ascii")):
            return "0x" + code.hex()
    except ValueError:
        pass
    raise StartupError(f"{file} is damaged. Delete it and run `crashlab setup`.")


def install(settings: ToolchainSettings) -> Toolchain:
    """Fetch whatever the cache lacks. With a full cache this needs no npm and writes nothing."""
    if sys.platform == "win32":
        raise StartupError("The anvil market runs on Linux and macOS. On Windows, use WSL.")
    try:
        anvil = _anvil(settings)
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
            kept = threads.map(partial(_installed, cache=settings.cache), _CONTRACTS)
            files = [file for paths in kept for file in paths]
        return Toolchain(anvil, {file.stem: _init_code(file) for file in files})
    except OSError as error:
        raise StartupError(
            f"Cannot keep anvil in {settings.cache}: {error.strerror}. Set --cache-dir."
        ) from error
