"""The comments of the .proto files, which protoc leaves out of the descriptors that it embeds."""

import re
from functools import cache
from pathlib import Path

from google.protobuf.descriptor import Descriptor, FileDescriptor

_ROOT = Path(__file__).parent.parent
_BLOCK = re.compile(r"(\w+) (\w+) \{")
_FIELD = re.compile(r"(\w+) = \d")


@cache
def _comments(file: FileDescriptor) -> dict[str, str]:
    """By full name. The files have one declaration to a line, under its comment."""
    found: dict[str, str] = {}
    scopes, comment = [file.package], []
    for line in map(str.strip, (_ROOT / file.name).read_text("utf-8").splitlines()):
        if line.startswith("//"):
            comment.append(line.removeprefix("//").strip())
            continue
        if block := _BLOCK.match(line):
            # A oneof's members are named as fields of the message around it.
            scopes.append(scopes[-1] if block[1] == "oneof" else f"{scopes[-1]}.{block[2]}")
            found.setdefault(scopes[-1], " ".join(comment))
        elif field := _FIELD.search(line):
            found[f"{scopes[-1]}.{field[1]}"] = " ".join(comment)
        if line.endswith("}") and len(scopes) > 1:
            scopes.pop()
        comment = []
    return found


def comment_on(message: Descriptor, field_name: str = "") -> str:
    return _comments(message.file).get(f"{message.full_name}.{field_name}".rstrip("."), "")
