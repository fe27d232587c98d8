"""The direction of imports that docs/architecture.md draws."""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path

import networkx as nx
import pytest

import jaxod

ROOT = Path(__file__).parents[1]

BELOW = {
    "data": set(),
    "files": {"data"},
    "programs": set(),
    "solvers": {"mapping"},
    "models": {"mapping", "data"},
    "engine": {"models", "mapping", "data"},
    "results": {"engine", "models", "files", "data"},
    "reference": {"results", "data"},
    "estimators": {"results", "models", "solvers", "mapping", "data"},
    "analysis": {"estimators", "results", "engine", "models", "mapping", "data"},
    "report": {"analysis", "results", "models", "files", "data"},
    "publishing": {"report", "analysis", "results", "models", "mapping", "data"},
    "cli": {"report", "analysis", "estimators", "reference", "results", "models", "files", "data"}
    | {"mapping", "programs"},
}

DATASET = "jaxod/data/dataset.py"
BACKWARDS = DATASET, "jaxod/models/packing.py"
"""The one import that runs backwards, inside `Dataset.batch`."""


@cache
def nodes(folder):
    return [
        (name, node)
        for path in sorted((ROOT / folder).rglob("*.py"))
        for name in [path.relative_to(ROOT).as_posix()]
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
    ]


def imports(folder):
    """Each file, and the parts of each name that it imports, inside functions too."""
    for path, node in nodes(folder):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            yield from ((path, [*prefix, *alias.name.split(".")]) for alias in node.names)


def test_every_package_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("jaxod/*/__init__.py")} == BELOW.keys()


@pytest.mark.parametrize("layer", BELOW)
def test_a_layer_imports_only_those_below_it(layer):
    for path, (package, *rest) in imports(f"jaxod/{layer}"):
        public = not rest or rest[0] in jaxod.__all__
        if package == "jaxod" and not (layer == "cli" and public):
            # `Dataset` stands above the readers, which cannot import it without making a cycle.
            readers = {"files"} if path == DATASET else set()
            backwards = (path, "/".join([package, *rest[:2]]) + ".py") == BACKWARDS
            assert backwards or (rest and rest[0] in {layer, *BELOW[layer], *readers}), path


def test_no_import_hides_in_a_string():
    """Only the slow solvers are named by strings, and those are in a layer below their user."""
    loaders = {"resolve_name", "import_module", "__import__"}
    calls = [
        (path, ast.unparse(node.args[0]))
        for path, node in nodes("jaxod")
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in loaders
    ]
    ours = [(path, name) for path, name in calls if "jaxod" in name]
    assert {path for path, _ in ours} == {"jaxod/estimators/methods.py"}
    assert all(name.startswith("f'jaxod.solvers.") for _, name in ours)


def test_the_reference_takes_only_data_and_the_type_of_a_fit():
    used = {name[-1] for _, name in imports("jaxod/reference") if name[:2] == ["jaxod", "results"]}
    assert used == {"Fit"}


@cache
def import_graph():
    """An edge from each file to each file of the project that it imports."""
    files = {
        path.relative_to(ROOT).as_posix()
        for package in ("jaxod", "sim")
        for path in (ROOT / package).rglob("*.py")
    }
    graph = nx.DiGraph()
    for path, name in (*imports("jaxod"), *imports("sim")):
        stems = ["/".join(name[:end]) for end in range(len(name), 0, -1)]
        sources = [file for stem in stems for file in (f"{stem}.py", f"{stem}/__init__.py")]
        graph.add_edges_from([(path, file) for file in sources if file in files][:1])
    graph.remove_edge(*BACKWARDS)
    return graph


def test_the_report_fits_nothing_itself():
    """Every fit of `analysis` goes through `fitted.py`, which the report must not reach."""
    graph = import_graph()
    fitting = nx.ancestors(graph, "jaxod/analysis/fitted.py")
    assert {"jaxod/analysis/explain/explaining.py", "jaxod/publishing/reporting.py"} <= fitting
    assert [path for path in fitting if path.startswith("jaxod/report/")] == []
    for path, name in imports("jaxod/report"):
        assert name[0] not in {"jax", "jaxopt", "optax"}, path


def test_no_modules_import_each_other():
    assert import_graph().has_edge("jaxod/results/comparison.py", "jaxod/results/display.py")
    assert next(nx.simple_cycles(import_graph()), None) is None


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path, node in (*nodes("jaxod"), *nodes("sim")):
        if isinstance(node, ast.ClassDef):
            homes[node.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_fitting_needs_nothing_of_the_simulation():
    found = {name[0] for _, name in imports("jaxod")}
    assert "jax" in found
    assert not found & {"sim", "torch", "transformers", "sentence_transformers", "openai", "ollama"}


def test_the_simulation_uses_only_public_names():
    used = {name[1] for _, name in imports("sim") if name[0] == "jaxod" and len(name) > 1}
    for _, node in nodes("sim"):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "jaxod":
            used.add(node.attr)
    assert "write_folder" in used
    assert used <= set(jaxod.__all__)


def test_jaxopt_stays_behind_one_module():
    users = {path for path, name in imports("jaxod") if name[0] == "jaxopt"}
    assert users == {"jaxod/solvers/iterative.py"}
