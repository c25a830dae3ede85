"""The examples in the README and the docs."""

import logging
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

import fuser
from fuser._torch.lowerings import layers, table

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# What the C++ examples take as given, by the start of the first that uses it.
CPP_CONTEXTS = {
    "Graph graph": "Tensor rows = ones(DType::BF16, {2, 8}), gains = ones(DType::BF16, {8});",
    "graph.update": """Expr cache = graph.input({9, d}, DType::BF16), rows = x;
        Expr positions = graph.input({n}, DType::I64);""",
    "options.externals": """CompileOptions options;
        auto findNonzero = [](const Tensor &, const CallContext &) { return Values(); };""",
    "Values results = step": "STEP",
    "Trace trace": "STEP",
    "graph.call": """Graph graph; Extent n = graph.symbol("n"), d = graph.symbol("d");
        Expr q = graph.input({n, d}, DType::F32), k = q, v = q;
        ExprType type{DType::F32, q.shape()};""",
    "Expr y = exp": """graph = Graph(); Expr x = graph.input({4}, DType::F32);
        Tensor input = ones(DType::F32, {4}), gradient = input; Budget budget{4096};""",
}
CPP_START = """
#include <fuser/Fuser.h>
using namespace fuser;
Tensor ones(DType dtype, Dims sizes) {
  std::vector<double> values(Layout::dense(dtype, sizes).elements(), 1);
  return Tensor::fromValues(*defaultDevice().value(), dtype, sizes, values).value();
}
#define STEP Graph model; \\
  model.output(exp(model.input({model.symbol("tokens")}, DType::F32))); \\
  Function step = model.compile().value(); Values arguments{ones(DType::F32, {4})};
int main() {
"""


def find_blocks(page, *languages):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)
    return [text for language, text in blocks if language in languages]


def pages_with(find):
    pages = [x for x in PAGES if find(x)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for name in ("build", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FUSER_DEVICE", "emulator")


@pytest.fixture
def needs_build():
    if not (ROOT / "build/lib/libFuser.so").exists():
        pytest.skip("needs scripts/build")


@pages_with(lambda page: find_blocks(page, "python"))
def test_python(page, monkeypatch):
    monkeypatch.setattr(logging.getLogger("fuser"), "level", logging.NOTSET)
    monkeypatch.setattr(table, "_TABLE", {**table._TABLE})
    names = vars(layers) | {"fuser": fuser, "torch": torch, "device": "emulator"}
    names |= {"model": torch.nn.Linear(4, 1), "batch": torch.ones(4)}
    names |= {"x": np.ones((2, 8), np.float16), "weight": np.ones(8, np.float16)}
    names["other_x"] = np.ones((5, 8), np.float16)
    for block in find_blocks(page, "python"):
        exec(block, names)


def find_commands(page):
    lines = "".join(find_blocks(page, "sh")).replace("\\\n", "")
    return re.findall("^build/bin/fuser-(?:opt|run) .*", lines, re.M)


def find_transcripts(page):
    blocks = "$\n".join(find_blocks(page, ""))
    return re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", blocks, re.M)


def find_programs(page):
    return [x for x in find_blocks(page, "mlir") if "func.func" in x and "..." not in x]


@pages_with(lambda page: find_commands(page) or find_transcripts(page))
def test_commands(page, needs_build):
    for command in find_commands(page):
        subprocess.run(command, shell=True, check=True, capture_output=True)
    for command, shown in find_transcripts(page):
        pattern = ".*".join(re.escape(" ".join(x.split())) for x in shown.split("..."))
        assert re.fullmatch(pattern, " ".join(subprocess.getoutput(command).split()))


@pages_with(find_programs)
def test_ir(page):
    for program in find_programs(page):
        assert fuser.compile(program).ir


def test_cpp(needs_build):
    source = CPP_START
    for page in PAGES:
        blocks = [
            re.sub("#include.*|using namespace.*", "", x).strip()
            for x in find_blocks(page, "cpp")
        ]
        for block in blocks:
            given = [
                text for start, text in CPP_CONTEXTS.items() if block.startswith(start)
            ]
            source += "\n".join(["{", *given, block, ""])
        source += "}" * len(blocks)
    libraries = ROOT / "build/lib"
    flags = f"-std=c++23 -I{ROOT}/include -L{libraries} -Wl,-rpath,{libraries} -lFuser -lFuserRuntime"
    command = ["c++", "-xc++", "-", *flags.split()]
    subprocess.run(command, input=source + "}", text=True, check=True)
    subprocess.run("./a.out", check=True)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda x: x.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles
            ]
