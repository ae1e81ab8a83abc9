"""The JSON API. Files are reached only through the ids of their chunks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

import kg
from kg.app import answers
from kg.app.options import pairs
from kg.app.output import to_json
from kg.app.web.guard import Guard
from kg.display import drawing
from kg.retrieval.context import citation
from kg.text.tables import excerpt

_STATIC = Path(__file__).with_name("static")

Ids = Annotated[list[str], Query(alias="id", max_length=200, description="A chunk id; repeat it for a hit's several.")]
Rows = Annotated[list[int] | None, Query(alias="row", description="Of a long table, each of a hit's `rows`.")]


@dataclass
class Failure:
    error: str


class Json(Response):
    """Hits, chunks and concepts' sources each go with their `citation`."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content, cited=True).encode()


def make_app(library: kg.Library, token: str | None = None, password: str | None = None) -> FastAPI:
    # The usual documentation pages load their scripts from the internet.
    app = FastAPI(title="kg", summary="Search and read one library.", docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    app.include_router(_routes(library, password), prefix="/api")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/drawing", StaticFiles(directory=drawing.STATIC))
    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))

    @app.exception_handler(kg.KgError)
    def failed(_: Request, error: kg.KgError) -> Response:
        status = 404 if isinstance(error, kg.NotFoundError) else 400 if isinstance(error, kg.QueryError) else 503
        return Json({"error": str(error)}, status)

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": f"{error.detail}; /openapi.json lists the routes."}, error.status_code)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 400)

    return app


def _routes(library: kg.Library, password: str | None) -> APIRouter:
    api = APIRouter(responses={"4XX": {"model": Failure, "description": "The cause, and the fix"}})

    @api.get("/search", response_model=answers.Found)
    def search(
        q: str,
        k: Annotated[int, Query(ge=1, le=answers.MOST_HITS)] = 10,
        where: Annotated[list[str] | None, Query(description="KEY=VALUE, such as doc_id=W-2.")] = None,
        also: Annotated[list[str] | None, Query(description="Another wording, in the documents' terms.")] = None,
        per_document: Annotated[int | None, Query(ge=1, description="The most hits from one file.")] = None,
        expand: bool = True,
        lexical: bool = True,
        rerank: bool = False,
    ) -> Response:
        """The passages that a question needs, and the concepts that match it."""
        options: dict[str, Any] = {"per_document": per_document, "expand": expand, "lexical": lexical, "rerank": rerank}
        return Json(answers.found(library.search(q, k, also=also, where=pairs("where", where), **options)))

    @api.get("/chunks", response_model=list[kg.Chunk])
    def chunks(ids: Ids, rows: Rows = None) -> Response:
        """Chunks by their ids."""
        return Json([excerpt(library.chunk(name), rows or ()) for name in ids])

    @api.get("/source")
    def source(chunk_id: Annotated[str, Query(alias="id")], rows: Rows = None) -> Response:
        """A chunk's citation, and a `note` if its file has moved or changed."""
        cited = citation(excerpt(library.chunk(chunk_id), rows or ()))
        return Json({"citation": cited, "note": library.source_note(chunk_id)})

    @api.get("/page", response_class=Response, responses={200: {"content": {"image/png": {}}}})
    def page(ids: Ids, number: int | None = None, rows: Rows = None) -> Response:
        """A page of the chunks' PDF, with them highlighted."""
        return Response(bytes(library.page(ids, number, password=password, rows=rows or ())), media_type="image/png")

    @api.get("/neighbourhood")
    def neighbourhood(ids: Ids) -> Response:
        """The edges to and from some chunks, with their evidence, and the nodes that they join.

        `nodes` have id, label, kind, citation and text. `edges` have id, source, target, type, evidence, condition,
        confidence and created_by.
        """
        centres = [library.chunk(name) for name in ids]
        steps = [step for chunk in centres for step in (*library.edges_from(chunk), *library.edges_to(chunk))]
        nodes = {chunk.chunk_id: chunk for chunk in (*centres, *(step.chunk for step in steps))}
        return Json(drawing.graph_data(nodes.values(), {step.edge.edge_id: step.edge for step in steps}.values()))

    @api.get("/outline", response_model=list[kg.Chunk])
    def outline(document: str) -> Response:
        """The headed chunks of a document or a file, in reading order."""
        return Json(library.outline(document))

    @api.get("/field", response_model=list[kg.Chunk])
    def field(doc_id: str, name: str, revision: str | None = None) -> Response:
        """A box or line in all of a form's documents."""
        return Json(library.field(doc_id, name, revision=revision))

    @api.get("/concepts", response_model=list[kg.Concept])
    def concepts(name: str | None = None) -> Response:
        """All concepts, or those of a title or an id."""
        return Json(library.concepts(name))

    @api.get("/stats")
    def stats() -> Response:
        """The library's `files`, the values of its `filters`, and counts, as `kg stats --json` gives them."""
        return Json(library.stats())

    @api.post("/cypher", response_model=answers.CypherResult)
    def cypher(query: Annotated[str, Body()], parameters: Annotated[dict[str, Any] | None, Body()] = None) -> Response:
        """A read-only query, stopped after 5 seconds. `total` counts its rows, of which up to 1,000 are given."""
        return Json(answers.cypher(library, query, parameters, 2_000_000))

    return api
