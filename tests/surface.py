"""The public interface as lines of text. `make surface` writes them to surface.txt."""

import dataclasses
import inspect
import json
import os
import tempfile
import warnings
from pathlib import Path

import click
from click.testing import CliRunner

import abstain
from abstain._cli.main import cli

SNAPSHOT = Path(__file__).with_name("surface.txt")
NAMESPACES = ["bounds", "curves", "datasets", "plot", "sklearn"]
PINNED_ELSEWHERE = {"rule", "goal", "evaluation", "threshold", "constant", "other"}


def parameters(name, function):
    """A line for each parameter, so that adding an optional one removes no line."""
    yield f"{name}()"
    listed = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(listed):
        where = f"{position}: " if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({where}{parameter.replace(annotation=parameter.empty)})"


def attributes(cls):
    """Those that a class's docstring lists, and a dataclass's fields."""
    section = (inspect.getdoc(cls) or "").partition("Attributes:\n")[2].partition("\n\n")[0]
    for line in section.splitlines():
        if line.startswith("    ") and line[4] != " ":
            yield line.split()[0].rstrip(":")
    if dataclasses.is_dataclass(cls):
        yield from (field.name for field in dataclasses.fields(cls))


def own_classes(cls):
    """A class and its private bases. A public base has lines of its own."""
    for base in cls.__mro__:
        if base is not cls and base.__name__ in abstain.__all__:
            return
        if base.__module__.startswith("abstain"):
            yield base


def library():
    for module in [abstain, *(getattr(abstain, name) for name in NAMESPACES)]:
        for short in module.__all__:
            value, name = getattr(module, short), f"{module.__name__}.{short}"
            if not inspect.isclass(value):
                yield from parameters(name, value)
                continue
            yield name
            if "Args:" in (value.__doc__ or "") or short in ("File", "PacBayes"):
                yield from parameters(name, value)
            for cls in own_classes(value):
                for member in {*vars(cls), *attributes(cls)}:
                    if member.startswith(("_", "set_")):
                        continue
                    if callable(getattr(value, member, None)):
                        yield from parameters(f"{name}.{member}", getattr(value, member))
                    else:
                        yield f"{name}.{member}"


def flags():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        for parameter in cli.get_command(context, name).params:
            for flag in parameter.opts if isinstance(parameter, click.Option) else ():
                yield f"$ abstain {name} {flag}"
                for choice in getattr(parameter.type, "choices", ()):
                    yield f"$ abstain {name} {flag} {choice}"


def keys(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if key not in PINNED_ELSEWHERE:
                yield from keys(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from keys(f"{path}[]", inner)


def json_keys():
    columns = "--label diagnosis --positive malignant"
    lines = [
        f"fit s.csv {columns} --score risk --max-error 20% --confidence 80% -o rule.json",
        f"fit s.csv {columns} --score risk --min-npv 99.9% --confidence 99%",
        "apply rule.json s.csv -o out.csv",
        "evaluate rule.json s.csv",
        "monitor rule.json s.csv",
        f"compare two.csv {columns} --score risk --score other --error-cost 3 --abstain-cost 1",
    ]
    home = os.getcwd()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        os.chdir(folder)
        try:
            CliRunner().invoke(cli, "demo -o s.csv")
            with open("s.csv") as one, open("two.csv", "w") as two:
                two.write(next(one).strip() + ",other\n")
                two.writelines(f"{line.strip()},{line.split(',')[1][:3]}\n" for line in one)
            for line in lines:
                printed = CliRunner().invoke(cli, f"{line} --json", catch_exceptions=False).stdout
                yield from keys(f"$ abstain {line.split()[0]} --json ", json.loads(printed))
        finally:
            os.chdir(home)


def surface():
    return sorted({*library(), *flags(), *json_keys()})


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(surface()) + "\n", encoding="utf-8")
