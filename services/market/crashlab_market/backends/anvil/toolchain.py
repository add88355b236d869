"""Anvil and Uniswap's bytecode, fetched with npm. Uniswap's licences keep it out of our wheel."""

import base64
import hashlib
import json
import platform
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from crashlab_kit.errors import StartupError
from crashlab_market.settings import ToolchainSettings

_DOWNLOAD_S = 600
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


@dataclass(frozen=True)
class Package:
    """An npm package, of which we keep a few files. None of its scripts is run."""

    spec: str
    sha512: str
    files: tuple[str, ...]

    def paths(self, cache: Path) -> list[Path]:
        folder = cache / "toolchain" / PurePosixPath(self.spec).name
        return [folder / PurePosixPath(file).name for file in self.files]


_UNISWAP = (
    Package(
        "@uniswap/v3-core@1.0.1",
        "7pVk4hEm00j9tc71Y9+ssYpO6ytkeI0y7WE9P6UcmNzhxPePwyAxImuhVsTqWK9YFvzgtvzJHi64pBl4jUzKMQ==",
        ("artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json",),
    ),
    Package(
        "@uniswap/swap-router-contracts@1.3.1",
        "mh/YNbwKb7Mut96VuEtL+Z5bRe0xVIbjjiryn+iMMrK2sFKhR4duk/86mEz0UO5gSx4pQIw9G5276P5heY/7Rg==",
        (
            "artifacts/contracts/SwapRouter02.sol/SwapRouter02.json",
            "artifacts/contracts/lens/QuoterV2.sol/QuoterV2.json",
        ),
    ),
)


@dataclass(frozen=True)
class Toolchain:
    anvil: Path
    init_code: dict[str, str]
    """Of Uniswap's contracts, by name."""


def _anvil_package() -> Package:
    machine = platform.machine().lower()
    target = f"{sys.platform}-{ {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(machine, machine) }"
    if target not in _ANVIL_SHA512_BY_PLATFORM:
        raise StartupError(f"npm has no anvil for {target}. Name your own in CRASHLAB_ANVIL.")
    spec = f"@foundry-rs/anvil-{target}@{_ANVIL_VERSION}"
    return Package(spec, _ANVIL_SHA512_BY_PLATFORM[target], ("bin/anvil",))


def _download(package: Package, folder: Path) -> Path:
    npm = shutil.which("npm")
    if npm is None:
        raise StartupError(
            "The anvil market needs npm once, to fetch anvil and Uniswap's bytecode. "
            "Install Node.js 20 or later (https://nodejs.org), then run `crashlab setup`."
        )
    print(f"Fetching {package.spec} with npm...", file=sys.stderr, flush=True)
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
        # Each file appears whole or not at all, so installs may overlap or be cut short.
        for file, path in zip(package.files, paths, strict=True):
            content, draft = archive.extractfile(f"package/{file}"), Path(scratch, path.name)
            assert content, "the checksum pins the archive's members"
            draft.write_bytes(content.read())
            draft.chmod(0o755 if file.startswith("bin/") else 0o644)
            draft.replace(path)
    return paths


def _anvil(settings: ToolchainSettings) -> Path:
    if settings.anvil is None:
        return _installed(_anvil_package(), settings.cache)[0]
    found = shutil.which(Path(settings.anvil).expanduser())
    if found is None:
        raise StartupError(f"--anvil (or CRASHLAB_ANVIL): {settings.anvil} is not a program.")
    return Path(found).absolute()


def _init_code(artifact: Path) -> str:
    try:
        return str(json.loads(artifact.read_bytes())["bytecode"])
    except (ValueError, KeyError):
        raise StartupError(f"{artifact} is damaged. Delete it and run `crashlab setup`.") from None


def install(settings: ToolchainSettings) -> Toolchain:
    """Fetch whatever the cache lacks. With a full cache this needs no npm and writes nothing."""
    if sys.platform == "win32":
        raise StartupError("The anvil market runs on Linux and macOS. On Windows, use WSL.")
    try:
        anvil = _anvil(settings)
        artifacts = [path for package in _UNISWAP for path in _installed(package, settings.cache)]
        return Toolchain(anvil, {path.stem: _init_code(path) for path in artifacts})
    except OSError as error:
        raise StartupError(
            f"Cannot keep anvil in {settings.cache}: {error.strerror}. Set --cache-dir."
        ) from error
