"""Messages as the HTTP API writes them, and the JSON Schema of that form.

It differs from protobuf's own JSON in what web clients expect: every field is present, an unset
one is null, integers are numbers, and an enum is a lower-case word. A message that is nothing
but a oneof stands for the member that is set.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message

from crashlab_protos.comments import comment_on

Json = dict[str, Any]
_Writer = Callable[[Any], Any]

_SPELLINGS = {"not-applicable": "n/a"}
_JSON_TYPES = {
    FieldDescriptor.CPPTYPE_STRING: "string",
    FieldDescriptor.CPPTYPE_BOOL: "boolean",
    FieldDescriptor.CPPTYPE_DOUBLE: "number",
}


@cache
def _words(enum: EnumDescriptor) -> dict[int, str]:
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    words = {v.number: v.name.removeprefix(prefix).lower().replace("_", "-") for v in enum.values}
    return {number: _SPELLINGS.get(word, word) for number, word in words.items() if number}


def enum_text(enum: EnumDescriptor, number: int) -> str | None:
    """VERDICT_PASSED is "passed". The unspecified value is None."""
    return _words(enum).get(number)


def enum_numbers(enum: EnumDescriptor) -> dict[str, int]:
    """Each value of an enum by its word."""
    return {word: number for number, word in _words(enum).items()}


def _union_name(message: Descriptor) -> str | None:
    """The name of the oneof that is all of a message, if one is."""
    # protoc gives each `optional` field a oneof of its own, named with an underscore.
    whole = [oneof.name for oneof in message.oneofs if len(oneof.fields) == len(message.fields)]
    return whole[0] if whole and not whole[0].startswith("_") else None


def _map_value(field: FieldDescriptor) -> FieldDescriptor | None:
    entry = field.message_type
    return entry.fields_by_name["value"] if entry and entry.GetOptions().map_entry else None


def _value_writer(field: FieldDescriptor) -> _Writer | None:
    """None for a value that JSON takes as it is."""
    if field.message_type:
        return to_json
    return _words(field.enum_type).get if field.enum_type else None


def _field_writer(field: FieldDescriptor) -> _Writer | None:
    map_value = _map_value(field)
    write = _value_writer(map_value or field)
    if map_value:
        return lambda pairs: {k: write(v) if write else v for k, v in sorted(pairs.items())}
    if field.is_repeated:
        return lambda values: list(map(write, values) if write else values)
    return write


@cache
def _writer(message: Descriptor) -> Callable[[Message], Json]:
    """Most fields are unset, so it starts from the empty form and visits only the others."""
    if union := _union_name(message):
        return lambda m: to_json(getattr(m, member)) if (member := m.WhichOneof(union)) else {}
    writers = {field: (field.json_name, _field_writer(field)) for field in message.fields}
    empty = {
        field.json_name: None if field.has_presence or field.enum_type else field.default_value
        for field in message.fields
    }
    containers = [(f.json_name, dict if _map_value(f) else list) for f in writers if f.is_repeated]

    def write_message(m: Message) -> Json:
        form = empty.copy()
        for name, new in containers:
            form[name] = new()
        for field, value in m.ListFields():
            name, write = writers[field]
            form[name] = write(value) if write else value
        return form

    return write_message


def to_json(message: Message) -> Json:
    return _writer(message.DESCRIPTOR)(message)


class Schemas:
    """Collects the schemas of messages, each under its name."""

    def __init__(self, ref_prefix: str) -> None:
        self._ref_prefix = ref_prefix
        self.by_name: dict[str, Json] = {}

    def ref(self, message: Descriptor) -> Json:
        name = message.full_name.removeprefix(f"{message.file.package}.").replace(".", "")
        if name not in self.by_name:
            self.by_name[name] = {}  # Claims the name first, since a message may contain itself.
            self.by_name[name] = {"description": comment_on(message), **self._message(message)}
        return {"$ref": self._ref_prefix + name}

    def _message(self, message: Descriptor) -> Json:
        if _union_name(message):
            members = {field.message_type: self._value(field) for field in message.fields}
            return {"anyOf": list(members.values())}
        properties = {
            field.json_name: {"description": comment_on(message, field.name), **self._field(field)}
            for field in message.fields
        }
        return {"type": "object", "properties": properties, "required": list(properties)}

    def _field(self, field: FieldDescriptor) -> Json:
        if map_value := _map_value(field):
            return {"type": "object", "additionalProperties": self._value(map_value)}
        if field.is_repeated:
            return {"type": "array", "items": self._value(field)}
        if field.has_presence or field.enum_type:
            return {"anyOf": [self._value(field), {"type": "null"}]}
        return self._value(field)

    def _value(self, field: FieldDescriptor) -> Json:
        if field.message_type:
            return self.ref(field.message_type)
        if field.enum_type:
            return {"type": "string", "enum": list(_words(field.enum_type).values())}
        return {"type": _JSON_TYPES.get(field.cpp_type, "integer")}
