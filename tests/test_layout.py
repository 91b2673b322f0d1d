"""Imports point one way. docs/architecture.md has the rooms."""
import ast

import pytest

from tests.helpers import ROOT

PACKAGES = ["support", "cntk_common", "dcgan", "dcgan_training", "gradient_penalty", "classify", "scraping",
            "inception_score", "reference", "reproduce", "benchmarks"]
FLOOR = {"support", "cntk_common"}
MAY_IMPORT = {
    "support": set(),
    "cntk_common": {"support"},
    **dict.fromkeys(["dcgan", "classify", "scraping"], FLOOR),
    **dict.fromkeys(["dcgan_training", "gradient_penalty", "inception_score"], {*FLOOR, "dcgan"}),
    # It records the real trainers.
    "reference": {*FLOOR, "dcgan", "dcgan_training", "gradient_penalty", "classify", "inception_score"},
    "reproduce": {*FLOOR, "dcgan", "classify", "scraping", "inception_score"},
    "benchmarks": set(PACKAGES) - {"reproduce"},
}
FILES = {".".join(path.relative_to(ROOT).with_suffix("").parts).replace(".__init__", ""): path
         for name in PACKAGES for path in [*ROOT.glob(f"{name}.py"), *ROOT.glob(f"{name}/**/*.py")]}


def imports(module):
    """Wherever they stand, inside functions too."""
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_bytes())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, module
            found |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return found


def reached_from(module):
    reached, waiting = set(), {module}
    while waiting:
        reached |= waiting
        waiting = {name for each in waiting if each in FILES for name in imports(each)} - reached
    return reached


def room(module):
    return module.split(".")[0]


def test_imports_point_one_way():
    for module in FILES:
        ours = {room(name) for name in imports(module) if name in FILES}
        assert ours <= {room(module), *MAY_IMPORT[room(module)]}, module
        frameworks = {room(name) for name in imports(module)} & {"cntk", "torch"}
        assert "cntk" not in frameworks or room(module) == "cntk_common", module
        assert "torch" not in frameworks or module.startswith(("reference.pytorch", "benchmarks")), module


@pytest.mark.parametrize("module, allowed", [
    ("scraping.__main__", {"cntk_common.preflight"}), ("reference.compare", set()),
    ("reference.pytorch.train", set()), ("reference.pytorch.replay", set()),
    ("dcgan.recipes", set()), ("dcgan.flags", set()), ("dcgan.data", set())])
def test_what_needs_no_cntk_imports_none_of_it(module, allowed):
    reached = reached_from(module)
    assert {name for name in reached if room(name) == "cntk_common"} == allowed
    assert len(reached) > 3
