"""Tests that includes go in one direction: each folder includes only the folders that are listed for it."""

import re

import pytest
from harness import ROOT

LAYERS = {
    "preload": {
        "base": "",
        "trace": "base",
        "device": "base trace",
        "interpreter": "base trace",
        "process": "base trace device interpreter",
        "intercept": "base trace device interpreter process",
        "framework": "base trace device interpreter process intercept",
        "python": "framework",
    },
    "analyzer": {
        "base": "",
        "table": "base",
        "model": "base",
        "render": "base table",
        "import": "base model",
        "recording": "base model import",
        "analysis": "base table model render",
        "export": "base model render analysis",
        "compare": "base table model render analysis",
        "rules": "base import compare",
        "summary": "base table model import analysis compare",
        "pipeline": "base table model import analysis compare summary",
        "page": "base table model render import analysis compare pipeline",
        "live": "base table model render import analysis pipeline",
        "brief": "base table render analysis pipeline",
        "cmd": "base table model render import recording export analysis compare rules summary pipeline page "
        "live brief",
    },
}


def includes(half):
    """Yield (file:line, including folder, included folder) for each include of another folder's header."""
    for path in sorted((ROOT / half).glob("*/**/*")):
        if path.suffix in {".c", ".h", ".def", ".cpp"}:
            folder = path.relative_to(ROOT / half).parts[0]
            for number, line in enumerate(path.read_text().splitlines(), 1):
                found = re.match(r'\s*#\s*include\s+"([^"/]+)/', line)
                if found and found[1] != folder:
                    yield f"{path.relative_to(ROOT)}:{number}", folder, found[1]


@pytest.mark.parametrize("half", LAYERS)
def test_a_layer_may_use_only_earlier_ones(half):
    earlier = set()
    for layer, used in LAYERS[half].items():
        assert set(used.split()) <= earlier, layer
        earlier.add(layer)


@pytest.mark.parametrize("half", LAYERS)
def test_each_include_is_one_that_its_layer_may_use(half):
    found = list(includes(half))
    assert found
    allowed = LAYERS[half]
    assert [f"{place} uses {used}" for place, user, used in found if used not in allowed[user].split()] == []


def test_the_analyzer_includes_no_cuda_header():
    sources = (ROOT / "analyzer").rglob("*.[ch]")
    assert [
        path for path in sources if re.search(r"#include <(cu(da|pti)|nccl|nvtx)", path.read_text())
    ] == []
