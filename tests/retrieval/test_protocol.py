import json

import pytest
from support import PROTOCOL, SMALL_EMBEDDER, contents, read, score

import kg
from kg.retrieval.context import citation

CODE = {"doc_type": "code"}


@pytest.fixture(scope="module")
def protocol(tmp_path_factory):
    with kg.open(tmp_path_factory.mktemp("protocol") / "p.kg") as library:
        library.add(PROTOCOL)
        yield library


def joined(library, kind):
    return set(library.cypher(f"MATCH (a)-[:{kind}]->(b) RETURN a.title, b.title").itertuples(index=False, name=None))


def test_edges_between_specs_threads_and_code(protocol):
    fees, envelope = "EIP-90001: Crate fees", "EIP-90002: Meta: the crate envelope"
    assert joined(protocol, "REQUIRES") == {(fees, envelope), (fees, "EIP-90009")}
    assert joined(protocol, "IMPLEMENTS") == {("calc_crate_fee", fees), ("hasTypeByte", envelope)}
    assert joined(protocol, "CALLS") == {
        ("Chain.append", "Chain.check_header"), ("Chain.check_header", "calc_crate_fee"),
        ("Pool.AddCrate", "hasTypeByte"), ("Ledger.settle", "subtract"),
    }  # fmt: skip
    assert joined(protocol, "SEE_ALSO") >= {
        ("Specification", "Encoding"), ("Specification", "Rationale"), ("Rationale", envelope),
        (fees, "Crate fees: a debate"), ("Post 1 by zoe", fees), ("Ada Tarn", fees),
    }  # fmt: skip


def test_the_order_of_adding_does_not_matter(protocol, library):
    for path in sorted(PROTOCOL.iterdir(), reverse=True)[::2]:
        library.add(path)
    library.add(PROTOCOL)
    assert contents(library) == contents(protocol)


@pytest.mark.parametrize(
    ("query", "where", "cited"),
    [
        (
            "what concerns were raised about crate pricing?",
            {"author": "rene"},
            "René in post 2 of “Crate fees: a debate”, 2030-01-06, thread.md, which has 3 of 9 posts",
        ),
        ("why wait for the launch, on call 12?", {"speaker": "tarn"}, "Ada Tarn, 00:01:10, call-12.vtt"),
        ("has type byte", CODE, "example.org/node, envelope.go, lines 3–6"),
        ("what is a crate", {"status": "Draft"}, "EIP-90002, eip-90002.md"),
    ],
)
def test_a_hit_says_who_when_or_where(protocol, query, where, cited):
    assert citation(protocol.search(query, where=where)[0]) == cited


def test_questions_follow_calls_and_implements(protocol):
    def rank(query, wanted, **options):
        return next(at for at, hit in enumerate(protocol.search(query, 40, **options)) if wanted in hit.text)

    for query, wanted in (
        ("what does Ledger.settle call?", "saturating_sub"),
        ("where is the crate envelope implemented?", "func hasTypeByte"),
    ):
        assert rank(query, wanted) <= min(2, rank(query, wanted, expand=False))
    reasons = {hit.via.edge_type for hit in protocol.search("what calls hasTypeByte?", 3)}
    assert "calls" in reasons


def test_code_can_have_its_own_embedder_and_instruction(library):
    library.add(PROTOCOL / "code/fees")
    with kg.open(library._store.location.path, code_embedder=SMALL_EMBEDDER) as again:
        again.add([PROTOCOL / "code/node", PROTOCOL / "thread.md"])
    spaces = library.cypher(
        "MATCH (c) WHERE c._vectors IS NOT NULL RETURN DISTINCT c.doc_type = 'code', c._code_vectors IS NOT NULL"
    )
    assert sorted(map(tuple, spaces.values)) == [(False, False), (True, True)]
    assert "calc_crate_fee" in library.search("work out the next fee", where=CODE)[0].text
    plain, told = (
        library.search("fee", 40, expand=False, code_instruction=said)
        for said in ("", "Find the function that checks the")
    )
    assert [hit.score for hit in plain] != [hit.score for hit in told]
    with (
        kg.open(library._store.location.path, code_embedder=kg.models.DEFAULT_EMBEDDER) as other,
        pytest.raises(kg.ModelError),
    ):
        other.add(PROTOCOL / "code/ledger")


def test_claude_adds_questions_as_vectors_and_imagines_a_doc_comment(library, api):
    library.add(PROTOCOL / "code")
    question, claude = "How are ripe bananas stored?", kg.Claude(base_url=api.url)
    api.replies["Questions"] = lambda data: {
        "passages": [
            {"passage": int(at), "questions": [question, "Why?"]}
            for at, text in data["passages"].items()
            if "saturating" in text
        ]
    }
    assert library.enrich(claude, jobs=["questions"]).outcomes == {"chunks given questions": 1}
    (hit,) = library.search(question, 1, lexical=False)
    assert "saturating_sub" in hit.text and "bananas" not in json.dumps([hit.text, hit.metadata])
    api.replies["Passage"] = lambda data: {"passage": "/// Burns fees."}
    library.search("which function burns?", hyde=claude)
    assert "doc comment" in api.requests[-1]["system"]


def test_real_threads_answer_their_questions(shared, library, tmp_path):
    lines = (shared / "labels/protocol-questions.jsonl").read_text().splitlines()
    (tmp_path / "q.jsonl").write_text("\n".join(line for line in lines if json.loads(line)["type"] == "forum"))
    library.add(shared / "corpus/protocol/forum")
    assert score("score_search.py", tmp_path / "q.jsonl", "--store", library._store.location.path)["found"] >= 0.88


@pytest.mark.parametrize(("folder", "kind"), [("eips", "spec"), ("calls", "transcript")])
def test_real_specs_and_calls_are_recognised(shared, folder, kind):
    assert {read(path).chunks[0].doc_type for path in (shared / "corpus/protocol" / folder).iterdir()} == {kind}
