import ast

import pytest

from tests.helpers import ROOT

# A module may import from its own layer and those below it.
LAYERS = [
    ["cli", "__main__", "api"],
    ["study"],
    ["experiment", "demo"],
    ["layout"],
    ["distributed"],
    ["plan", "profiler", "explain", "workers"],
    ["agents"],
    ["memory"],
    ["trainer"],
    ["env", "graph", "config", "request"],
    ["replay", "explorer", "preprocessing", "averages", "log", "checkpoints", "checkpoint", "run_folder", "ram"],
    ["agent", "experience", "schedule", "state", "seeds", "stopping", "files", "quiet", "errors", "__init__"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
SOURCES = sorted((ROOT / "nec").rglob("*.py"))


def imports(node):
    """Those that run, and not those for type checking."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
        return []
    return [name for child in ast.iter_child_nodes(node) for name in imports(child)]


def importers(*prefixes):
    return {
        path.relative_to(ROOT / "nec").as_posix()
        for path in SOURCES
        if any(f"{name}.".startswith(prefixes) for name in imports(ast.parse(path.read_text())))
    }


@pytest.mark.parametrize("layer", DEPTH)
def test_imports_point_down(layer):
    users = {path.split("/")[0].replace(".py", "") for path in importers(f"nec.{layer}.")}
    assert [user for user in users if DEPTH[user] > DEPTH[layer]] == []


def test_one_module_imports_each_library():
    assert importers("tensorflow.") == {"graph/tensorflow.py"}
    assert importers("gym.", "gymnasium.", "ale_py.") == {"env/libraries.py"}
    assert importers("faiss.") == {"memory/index.py"}
    assert importers("ray.") == {"distributed/cluster.py"}
    assert not any(path.startswith(("trainer/", "env/")) for path in importers("nec.graph."))


@pytest.mark.parametrize("family", ["episodic", "ppo", "sac", "dreamer"])
def test_no_agent_imports_another(family):
    users = [path for path in importers(f"nec.agents.{family}.") if path.startswith(("agents/", "trainer/"))]
    assert [path for path in users if not path.startswith(f"agents/{family}/")] == []
