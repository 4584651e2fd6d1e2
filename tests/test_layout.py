"""Each layer imports only from those above it, and the plain path stays light."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import abstain
from abstain._kinds import rule_classes
from abstain._rules.judging.base import Judging
from abstain._rules.rule import Rule

ROOT = Path(abstain.__file__).parent
LAYERS = [
    {"_progress"},
    {"_errors", "_types", "_text", "_version"},
    {"_migrations"},
    {"_atomic", "_pickles"},
    {"_goals"},
    {"_solve"},
    {"_backends"},
    {"_io"},
    {"_rows"},
    {"_rules"},
    {"_assess"},
    {"_guarantee"},
    {"_fit"},
    {"_kinds"},
    {"_monitor", "_labelling"},
    {"_validation"},
    {"curves", "bounds", "datasets"},
    {"plot", "_report"},
    {"sklearn"},
    {"__init__"},
    {"_cli"},
    {"__main__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
HEAVY = {"scipy", "duckdb", "narwhals", "jinja2", "pandas", "sklearn", "matplotlib"}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, _, rest in (name.partition(".") for name in names):
            if package == "abstain":
                part = rest.partition(".")[0]
                yield part if part in DEPTH else "__init__"


def test_imports_point_upward():
    upside_down = [
        f"{path.relative_to(ROOT)} imports {part}"
        for path in ROOT.rglob("*.py")
        for own in [path.relative_to(ROOT).parts[0].removesuffix(".py")]
        for part in imported_parts(path)
        if part != own and DEPTH[part] >= DEPTH[own]
    ]
    assert not upside_down


def test_no_modules_import_each_other_in_a_circle():
    names = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
        for path in ROOT.rglob("*.py")
    }
    graph = {
        name: {
            imported
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
            for imported in (node.module, *(f"{node.module}.{each.name}" for each in node.names))
            if imported in names
        }
        for name, path in names.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(names)


def nodes_of(paths):
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.relative_to(ROOT), node


def classes_in(paths):
    return [node for _, node in nodes_of(paths) if isinstance(node, ast.ClassDef)]


def members_of(classes):
    """The names that some classes define, in their bodies or on `self`."""
    names = set()
    for each in classes:
        for node in each.body:
            if isinstance(node, ast.FunctionDef):
                names.add(node.name)
            elif isinstance(node, ast.AnnAssign):
                names.add(node.target.id)
        for node in ast.walk(each):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                names.add(node.attr)
    return names


def descendants(base):
    for each in base.__subclasses__():
        if each.__module__.startswith("abstain."):
            yield each.__name__
            yield from descendants(each)


def test_only_a_refusal_asks_for_a_rule_s_kind():
    """`isinstance` may check an argument. What differs by kind belongs in the kind."""
    rule_classes()  # imports every kind
    kinds = {*descendants(Rule), *descendants(Judging)}
    nodes = list(nodes_of(ROOT.rglob("*.py")))
    refusals = {
        inner
        for _, node in nodes
        if isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise)
        for inner in ast.walk(node.test)
    }
    asking = [
        f"{path}:{node.lineno}"
        for path, node in nodes
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") in ("isinstance", "issubclass")
        and kinds & {getattr(part, "id", "") for part in ast.walk(node.args[1])}
        and node not in refusals
    ]
    flags = [
        f"{path}:{node.lineno}"
        for path, node in nodes
        if getattr(node, "attr", "") in ("is_binary", "is_listing", "is_staged")
    ]
    assert {"Window", "ByList"} <= kinds
    assert not asking + flags


def test_other_packages_use_only_the_declared_interface_of_a_rule():
    rules = ROOT / "_rules"
    declared = members_of(classes_in([rules / "interface.py"]))
    own = members_of(
        classes_in([rules / "rule.py", rules / "policy.py", *rules.glob("kinds/*.py")])
    )
    hidden = {name for name in own - declared if re.match("_[a-z]", name)}
    reaches = []
    for package in set(ROOT.iterdir()) - {rules}:
        paths = [package] if package.suffix == ".py" else list(package.rglob("*.py"))
        foreign = hidden - members_of(classes_in(paths))
        reaches += [
            f"{path}:{node.lineno} uses {node.attr}"
            for path, node in nodes_of(paths)
            if isinstance(node, ast.Attribute) and node.attr in foreign
        ]
    assert "_turn" in hidden
    assert not reaches


@pytest.mark.parametrize(
    ("code", "also_unwanted"),
    [
        (
            "import abstain as a\n"
            "r = a.fit([0, 1, 0, 1], [1, 2, 3, 4], a.Costs(error=4, abstain=1))\n"
            "r.decide([1]), str(r), a.evaluate(r, [0, 1], [1, 2]).cost",
            {"click"},
        ),
        ("from abstain._cli.main import cli; cli(['--help'], standalone_mode=False)", {"numpy"}),
    ],
)
def test_nothing_heavy_is_loaded(code, also_unwanted):
    script = f"{code}\nimport sys; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not set(done.stdout.splitlines()[-1].split()) & (HEAVY | also_unwanted)


def test_every_imported_library_is_declared():
    checkout = Path(__file__).parents[1]
    project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    peers = (checkout / "benchmarks/peers/requirements.txt").read_text(encoding="utf-8")
    lists = [project["dependencies"], *project["optional-dependencies"].values(), peers.split()]
    declared = {re.match(r"[\w-]*", line)[0].replace("-", "_") for each in lists for line in each}
    brought_by = {
        "distributed": "dask",
        "markupsafe": "jinja2",
        "optimal_cutoffs": "optimal_classification_cutoffs",
        "skfb": "scikit_fallback",
        "sklearn": "scikit_learn",
    }
    folders = {"benchmarks", "experiments", "scripts", "src", "tests"}
    imported = set()
    for path in (path for folder in folders for path in (checkout / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    libraries = {brought_by.get(name, name) for name in imported - sys.stdlib_module_names}
    assert libraries - folders - declared == set()


def test_certificates_are_made_in_one_place():
    makers = {
        path.name
        for path in ROOT.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Certificate"
    }
    assert makers == {"issuing.py"}
