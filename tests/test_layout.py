import ast
import re

import pytest

from nec.episodic.constants import DECLARED
from tests.helpers import ROOT

# Imports point down this list only. Those on one line do not import each other.
LAYERS = [
    ["__main__"],
    ["cli", "api"],
    ["study"],
    ["run"],
    ["parallel"],
    ["episodic", "baselines"],
    ["trainer"],
    ["registry"],
    ["env", "graph", "replay"],
    ["log"],
    ["storage"],
    ["config"],
    ["core", "__init__"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
PACKAGE = ROOT / "nec"
PAPER = ["agent", "network", "writer", "learner", "policy", "replay", "nstep"]


def imports(node):
    """Those that run, also inside functions, and not those for type checking."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        assert not node.level
        return [f"{node.module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
        return []
    return [name for child in ast.iter_child_nodes(node) for name in imports(child)]


IMPORTS = {
    path.relative_to(PACKAGE).with_suffix("").as_posix(): imports(ast.parse(path.read_text()))
    for path in PACKAGE.rglob("*.py")
}


def importers(*prefixes):
    return {path for path, names in IMPORTS.items() if any(f"{name}.".startswith(prefixes) for name in names)}


def upward(modules):
    pairs = {
        (path.split("/")[0], name.split(".")[1])
        for path, names in modules.items()
        for name in names
        if name.startswith("nec.")
    }
    return sorted((user, used) for user, used in pairs if user != used and DEPTH[used] <= DEPTH[user])


def test_imports_point_strictly_down():
    assert {path.split("/")[0] for path in IMPORTS} == set(DEPTH)
    assert upward(IMPORTS) == []
    wrong = {"env/a": ["nec.graph.b"], "core/c": ["nec.config.d"], "run/e": ["nec.core.f", "nec.run.g"]}
    assert upward(wrong) == [("core", "config"), ("env", "graph")]


def test_no_modules_import_each_other_in_a_circle():
    names = {"nec." + path.replace("/", "."): path for path in IMPORTS}
    left = {
        path: {names.get(name, names.get(name.rpartition(".")[0])) for name in used} for path, used in IMPORTS.items()
    }
    for _ in IMPORTS:
        left = {path: used for path, used in left.items() if used & left.keys()}
    assert sorted(left) == []


def test_one_module_imports_each_library():
    assert importers("tensorflow.") == {"graph/tensorflow"}
    assert importers("gym.", "gymnasium.", "ale_py.") == {"env/libraries"}
    assert importers("faiss.") == {"episodic/memory/index"}
    assert importers("ray.") == {"parallel/cluster"}
    assert not [path for path in importers("nec.graph.") if path.startswith(("trainer/", "episodic/policy"))]


@pytest.mark.parametrize("family", ["dqn", "ppo", "sac", "dreamer"])
def test_no_baseline_imports_another(family):
    assert {path.rpartition("/")[0] for path in importers(f"nec.baselines.{family}.")} == {f"baselines/{family}"}


def test_the_memory_knows_no_agent_and_no_constants():
    used = {name for path, names in IMPORTS.items() if path.startswith("episodic/memory/") for name in names}
    allowed = ("nec.core.", "nec.graph.", "nec.episodic.memory.")
    assert [name for name in used if name.startswith("nec.") and not name.startswith(allowed)] == []


@pytest.mark.parametrize("module", PAPER)
def test_the_papers_files_name_no_addition_and_read_no_constant(module):
    text = (PACKAGE / "episodic" / f"{module}.py").read_text()
    additions = [path.stem.replace("_", ".?") for path in (PACKAGE / "episodic/additions").glob("[a-z]*.py")]
    assert len(additions) >= 7
    assert re.findall("|".join([*additions, "left.out", r"constants\.\w"]), text, re.IGNORECASE) == []
    assert {each.name for each in DECLARED if re.search(rf"\b{each.name}\b", text)} <= {"LR", "DND_LR"}  # in advice
    assert len(text.splitlines()) < 200
