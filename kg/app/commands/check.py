from typing import Annotated

from typer import Option

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, StoreOption
from kg.app.output import print_json, print_table, say
from kg.text.plain import pages_label

_SHOWN, _MISSING_SHOWN = 5, 15


def check(
    store: StoreOption = DEFAULT_STORE,
    everything: Annotated[bool, Option("--all", help="List every finding, not the first few.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Report superseded files, unread text, fields with no counterpart, unresolved references and missing documents."""
    with kg.open(store) as library:
        report = library.check()
    if as_json:
        return print_json(report)
    for document in report.documents:
        findings = {
            "Text that was lost or poorly read": document.unread,
            "Fields with no counterpart": [_line(f.pages, f"{f.words}: {f.reason}") for f in document.lone_fields],
            "Unresolved references": [_line(f.pages, f"“{f.words}”: {f.reason}") for f in document.unresolved],
        }
        name = f"{document.doc_id} {document.revision}".strip()
        verdict = "" if any(findings.values()) or document.superseded_by else ": nothing to report"
        say(f"{document.source} ({name}){verdict}", bold=True)
        if document.superseded_by:
            say(f"Superseded by {document.superseded_by}, so it is searched only when you name its year.", indent=2)
        for label, lines in findings.items():
            if lines:
                say(f"{label}: {len(lines)}", indent=2)
                say("\n".join(lines if everything else lines[:_SHOWN]), indent=4)
    if report.missing:
        say(f"\nReferred to but not in the library: {len(report.missing)}", bold=True)
        missing = report.missing if everything else report.missing[:_MISSING_SHOWN]
        rows = [(item.name, item.references, item.fetch) for item in missing]
        print_table(["document", "references", "to get it"], rows)


def _line(pages: list[int], text: str) -> str:
    return f"{pages_label(pages)} {text}".strip()
