import json.decoder
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PROTOCOL, extract_source, read

from kg.extraction.blocks import Source
from kg.families.code.modules import source_name
from kg.text.terms import terms

REAL = Path(json.decoder.__file__).read_text()
SAMPLES = {
    ".py": REAL,
    ".go": (PROTOCOL / "code/node/pool.go").read_text(),
    ".rs": (PROTOCOL / "code/ledger/src/lib.rs").read_text(),
}


def parse(text, suffix, module="pkg.mod", size=192):
    return extract_source(Source(text.encode(), suffix, None, f"{module}/mod{suffix}"), size=size)


def calls(text, suffix, module="pkg.mod"):
    return [link.end.removeprefix("call:") for link in parse(textwrap.dedent(text), suffix, module).outward]


def test_types_and_functions_make_a_tree_with_line_numbers():
    chunks = read(PROTOCOL / "code/fees/chain.py").chunks
    assert [(c.title, c.depth, c.attributes["line_start"], c.attributes["line_end"]) for c in chunks] == [
        ("fees.chain", 0, 1, 1), ("Chain", 1, 4, 4), ("Chain.append", 2, 5, 7), ("Chain.check_header", 2, 9, 11),
    ]  # fmt: skip
    assert chunks[-1].context == "Calls calc_crate_fee. Called by Chain.append."


def test_a_long_function_splits_at_statements_with_its_signature_and_overlap():
    body = "".join(f"    value_{n} = combine(\n        value_{n - 1}, {n}\n    )\n" for n in range(40))
    _, first, *parts = parse(f"def long(a, b):\n{body}", ".py", size=40).chunks
    assert len(parts) > 3 and all(part.parent_chunk_id == first.chunk_id for part in parts)
    for before, part in zip([first, *parts], parts, strict=False):
        assert part.text.startswith("    value_") and part.text.endswith(")")
        assert part.context.startswith("def long(a, b):") and before.text.split("\n")[-2].strip() in part.context


@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 9000), st.integers(0, 300), st.integers(16, 200))
def test_every_line_is_kept_at_its_number_even_in_broken_code(suffix, start, length, size):
    whole = SAMPLES[suffix]
    start %= len(whole)
    text = "x\n" + whole[:start] + whole[start + length :]
    chunks, lines = [chunk for chunk in parse(text, suffix, size=size).chunks if chunk.text], text.split("\n")
    assert "".join(chunk.text for chunk in chunks).split() and "".join(
        "".join(c.text for c in chunks).split()
    ) == "".join(text.split())
    for chunk in chunks:
        assert (
            chunk.text == "\n".join(lines[chunk.attributes["line_start"] - 1 : chunk.attributes["line_end"]]).rstrip()
        )


def test_python_calls_follow_scope_and_imports():
    source = """
        import os.path
        from . import sibling
        from ..base import Block as B, shadowed
        try:
            from fast import twice
        except ImportError:
            from slow import twice
        def helper(): ...
        def run(block: B, shadowed, other):
            helper(); sibling.go(); os.path.join(); block.seal()
            shadowed(); twice(); other.helper(); unknown()
    """
    assert calls(source, ".py", "top.pkg.mod") == [
        "top.pkg.mod#helper",
        "top.pkg.sibling#go",
        "os.path#join",
        "top.base#Block.seal",
    ]


def test_go_calls_follow_scope_and_imports():
    source = """
        package p
        import (f "example.org/fees"; "example.org/log/v2")
        func (c *Chain) Run(done func(), h *f.Header) {
            c.check(); f.Calc(); log.Info(); h.Hash(); local()
            done(); len(c.x); c.x.y()
        }
    """
    assert calls(source, ".go", "p") == [
        "p#Chain.check", "example.org/fees#Calc", "example.org/log/v2#Info", "example.org/fees#Header.Hash", "p#local",
    ]  # fmt: skip


def test_rust_calls_follow_scope_and_imports():
    source = """
        use crate::fees::{self, Market as M};
        use super::up;
        impl Chain {
            fn run(&self, m: &M, other: impl T) {
                self.check(); Self::new(); fees::calc(); M::open(); m.close(); up();
                other.check(); let up2 = || 1; up2();
                use other::fees2; fees2();
            }
        }
    """
    assert calls(source, ".rs", "k::a::b") == [
        "k::a::b#Chain.check",
        "k::a::b#Chain.new",
        "k::fees#calc",
        "k::fees#Market.open",
        "k::fees#Market.close",
        "k::a#up",
    ]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("fees/__init__.py", "fees"),
        ("fees/chain.py", "fees.chain"),
        ("node/pool.go", "example.org/node"),
        ("ledger/src/burn.rs", "ledger::burn"),
    ],
)
def test_a_file_goes_by_the_name_that_it_is_imported_by(path, name):
    assert source_name(PROTOCOL / "code" / path).rpartition("/")[0] == name


@pytest.mark.parametrize("identifier", ["calc_base_fee", "CalcBaseFee", "misc.calcBaseFee()", "CALC_BASE_FEE"])
def test_an_identifier_is_indexed_whole_and_by_its_words(identifier):
    assert set(terms("calcbasefee calc base fee")) <= set(terms(identifier))
