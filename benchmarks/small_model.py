"""Put a small local model behind the tests' loopback server, and count what the gate makes of its writing.

python benchmarks/small_model.py STORE QUESTIONS.jsonl [MODEL]

Such a model cannot keep to a JSON schema, so the server asks it for prose and cites, for each sentence, the source that
shares most words with it. The review agrees to everything, which leaves the local checks to do the refusing.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import kg
from kg.concepts.claims import nearest_sentence
from kg.text.sentences import sentences

QUESTIONS = 20


def main(store: str, questions: str, name: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from claude_server import claude_server
    from transformers import pipeline

    generate = pipeline("text-generation", name)

    def write(task: str, sources: dict[str, str]) -> list[dict[str, Any]]:
        texts = list(sources.values())
        turn = [{"role": "user", "content": "\n\n".join([*texts, task])}]
        prose = generate(turn, max_new_tokens=70, do_sample=False)[0]["generated_text"][-1]["content"]
        whole = [sentence for sentence in sentences(prose) if sentence.endswith(".")]
        return [{"text": sentence, "sources": [nearest_sentence(sentence, texts) + 1]} for sentence in whole]

    def repair(data: dict[str, Any]) -> dict[str, Any]:
        claim = data["claims"][0]
        written = write(f"Correct this sentence so that it agrees with the text: {claim['text']}", data["sources"])
        return {"repairs": [{"claim": claim["claim"], **sentence} for sentence in written[:1]]}

    counts: Counter[str] = Counter()
    with claude_server() as server, kg.open(store) as library:
        server.replies["Draft"] = lambda data: {"sentences": write(f"Answer: {data['subject']}", data["sources"])}
        server.replies["Repairs"] = repair
        claude = kg.Claude(model=name, base_url=server.url, prices=(0, 0))
        rows = [json.loads(line) for line in Path(questions).read_text().splitlines()]
        for row in rows[:: len(rows) // QUESTIONS]:
            answer = library.ask(row["query"], claude, k=2)
            counts["answered" if answer.answered else "not answered"] += 1
            for claim in answer.report.claims if answer.report else []:
                counts[f"sentences {claim.outcome}"] += 1
                print(json.dumps([claim.outcome, claim.written, claim.problems[:1]]), flush=True)
    print(json.dumps(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
