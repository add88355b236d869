"""What programs can depend on, as sets of lines, so that keeping a promise is a subset test."""

import inspect
import re
from importlib import import_module

from pydantic import BaseModel
from typer.main import get_command

from crashlab_cli.main import app
from crashlab_kit.settings import Settings
from tests.support.paths import ROOT


def schema_lines(schema, path, document, seen=()):
    """A line for each type, constant and required field that a JSON Schema allows."""
    if ref := schema.get("$ref"):
        if ref not in seen:
            target = document
            for part in ref.split("/")[1:]:
                target = target[part]
            yield from schema_lines(target, path, document, (*seen, ref))
        return
    if "type" in schema:
        yield f"{path}: {schema['type']}"
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    yield from (f"{path}.{name} is required" for name in schema.get("required", ()))
    inner = [(f"{path}.{name}", each) for name, each in schema.get("properties", {}).items()]
    inner += [(path, each) for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))]
    for key, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            inner.append((path + step, schema[key]))
    for inner_path, each in inner:
        yield from schema_lines(each, inner_path, document, seen)


def http_lines(openapi):
    """Two sets: what the API offers, and what each of its routes demands of a caller."""
    offers, demands = set(), set()
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            offers.add(route)
            for each in operation.get("parameters", ()):
                offers.add(f"{route} {each['in']} {each['name']}")
                if each.get("required"):
                    demands.add((route, each["name"]))
            parts = {"request": operation.get("requestBody", {}), **operation["responses"]}
            for name, part in parts.items():
                offers.add(f"{route} {name}")
                for media in part.get("content", {}).values():
                    for line in schema_lines(media.get("schema", {}), name, openapi):
                        if name == "request" and line.endswith(" is required"):
                            demands.add((route, line))
                        else:
                            offers.add(f"{route} {line}")
    return offers, demands


def _parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        position = "" if each.kind is each.KEYWORD_ONLY else f"{place}: "
        if each.name != "self":
            yield f"{name}({position}{each.name})"


def _members(name, value):
    yield name
    if inspect.isfunction(value):
        yield from _parameters(name, value)
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("crashlab")]
        for base in ours:
            yield from (
                f"{name}.{field}" for field in inspect.get_annotations(base) if field[0] != "_"
            )
            for member, inner in vars(base).items():
                is_pydantics = issubclass(base, BaseModel) and member.startswith("model_")
                if member[0] != "_" and not is_pydantics:
                    yield from _members(f"{name}.{member}", getattr(inner, "steps", inner))


def _python():
    for module in map(import_module, ("crashlab", "crashlab.guard", "crashlab.tools")):
        for name in module.__all__:
            yield from _members(f"python {module.__name__}.{name}", getattr(module, name))


def _typescript():
    declarations = (ROOT / "sdk/typescript/dist/index.d.ts").read_text()
    owner = ""
    for line in declarations.splitlines():
        if top := re.match(r"(export )?(?:declare |\{ \w+ as )?(?:[a-z]+ )?(\w+)", line):
            # A run's tools are declared as the result of `callsAt`, which is not exported.
            owner = top[2] if top[1] else {"callsAt": "RunHandle"}.get(top[2], "")
            yield from [f"typescript {owner}"] * bool(owner)
        elif owner and (member := re.match(r"    (?:readonly )?([a-z]\w*)\??[:(]", line)):
            yield f"typescript {owner}.{member[1]}"


def _commands(command, name):
    yield name
    yield from (f"{name} {flag}" for each in command.params for flag in each.opts if flag[0] == "-")
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {inner_name}")


def _subclasses(base):
    for each in base.__subclasses__():
        yield each
        yield from _subclasses(each)


def _variables():
    for name in ("gateway", "runs", "market", "policy"):
        import_module(f"crashlab_{name}.settings")
    for settings in _subclasses(Settings):
        if re.fullmatch(r"crashlab_(?!cli|lab|host).*\.settings", settings.__module__):
            yield from (f"variable CRASHLAB_{name.upper()}" for name in settings.model_fields)
    for folder in ("cli", "lab", "services/host", "sdk/python"):
        for file in (ROOT / folder).rglob("*.py"):
            yield from (
                f"variable {v}" for v in re.findall(r"CRASHLAB_[A-Z_]*[A-Z]", file.read_text())
            )


def public_names():
    commands = _commands(get_command(app), "command crashlab")
    return {*_python(), *_typescript(), *commands, *_variables()}


def _spelling(word):
    """One spelling for `--data-dir`, `CRASHLAB_DATA_DIR`, `data_dir` and `dataDir`."""
    return re.sub(r"^CRASHLAB_|[-_]", "", word).lower()


def documented_names():
    """The public names whose last word is in the manual or its examples. No other is promised."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("sdk/examples/**/*.*")]
    text = " ".join(page.read_text() for page in pages if page.suffix != ".pyc")
    shown = set(map(_spelling, re.findall(r"[\w-]+", text) + re.findall(r"\w+", text)))
    return {name for name in public_names() if _spelling(re.findall(r"[\w-]+", name)[-1]) in shown}
