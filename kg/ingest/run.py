"""An add and a removal from end to end."""

import time

from kg.ingest.changes import Given, has_nothing_to_do
from kg.ingest.files import find_files
from kg.ingest.report import AddError, AddReport
from kg.schema import Password, PathLike, Progress
from kg.store.catalog import Catalog
from kg.store.change import Change
from kg.store.store import Store


def add(
    store: Store, paths: list[PathLike], given: Given, password: Password, progress: Progress, ray: str | None
) -> AddReport:
    started, found = time.perf_counter(), find_files(paths, store.families.formats)
    report = AddReport(skipped=found.unsupported, ignored=found.ignored, failed=found.failed)
    if has_nothing_to_do(store, found, given):
        report.unchanged = list(map(str, found.files))
    else:
        # This loads the database's client and the workers, which takes longer than all of the above.
        from kg.ingest.adding import add_files

        add_files(store, found, given, report, password, progress, ray)
    if store.exists():
        store.read(lambda index: report.note_library(index, set(map(str, found.files))))
    report.seconds = round(time.perf_counter() - started, 2)
    if report.failed:
        raise AddError(report)
    return report


def remove(store: Store, names: list[PathLike]) -> list[str]:
    with store.writing() as (_, graph):
        catalog, change = Catalog(graph.catalog()), Change(erases=True)
        removed = sorted({path for name in names for path in catalog.paths_named(name)})
        for path in removed:
            catalog.release(path, change)
        graph.apply(change)
    return removed
