"""Regenerate the code beside the .proto files, or with --check fail if it is stale."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent
PACKAGE = Path("crashlab_protos/v1")
GENERATORS = ("python", "mypy", "grpc_python", "mypy_grpc")


def generate(out: Path) -> None:
    sources = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / PACKAGE).glob("*.proto"))
    (out / PACKAGE).mkdir(parents=True)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I."]
    protoc += [f"--{generator}_out={out}" for generator in GENERATORS]
    protoc += ["--mypy_opt=quiet", "--mypy_grpc_opt=quiet"]
    subprocess.run([*protoc, *sources], cwd=ROOT, check=True)
    for stub in (out / PACKAGE).glob("*_pb2_grpc.py"):
        if "class " not in stub.read_text():  # The file declares no service.
            stub.unlink()
            stub.with_suffix(".pyi").unlink()


def generated(root: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (root / PACKAGE).glob("*_pb2*")}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch))
        if generated(Path(scratch)) == generated(ROOT):
            return
        if "--check" in sys.argv:
            sys.exit("The generated code is stale. Run `make protos`.")
        for name in generated(ROOT):
            (ROOT / PACKAGE / name).unlink()
        shutil.copytree(Path(scratch) / PACKAGE, ROOT / PACKAGE, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
