"""A loopback server that speaks the Messages API, Message Batches and Bedrock's invoke, for the real SDK to call."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from kg.text.sentences import sentences


def longest_sentence(source):
    return max((text for text in sentences(source.partition("\n")[2]) if text[0] != "•"), key=len)


def agreeable(kind, data):
    """Replies that a careful model might give."""
    if kind == "Draft":
        return {
            "sentences": [
                {"text": longest_sentence(text), "sources": [int(at)]} for at, text in data["sources"].items()
            ]
        }
    if kind == "Review":
        agreed = {"supported": True, "source": 1, "accurate": True, "additions": ""}
        return {"findings": [{"claim": claim["claim"], **agreed} for claim in data["claims"]], "omissions": []}
    if kind == "Contexts":
        return {"contexts": [{"chunk": at, "context": "Part of an orchard text."} for at in data["write_for_chunks"]]}
    if kind == "Queries":
        return {"queries": [data["question"].lower()]}
    if kind == "Choice":
        return {"target": 1, "relation": "see_also", "evidence": data["words"]}
    return {"repairs": []}


class Claude(ThreadingHTTPServer):
    """`replies` maps the name of a reply's schema to a function of the request's data.

    The function gives the reply, an HTTP status, or a (stop reason, text) pair.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.requests, self.paths, self.batches = {}, [], [], {}
        self.results_status, self.output_tokens, self.pause = 200, 20, 0
        self.active = self.most_active = 0
        self.lock = threading.Lock()

    def message(self, request):
        with self.lock:
            self.requests.append(request)
            self.active += 1
            self.most_active = max(self.most_active, self.active)
        time.sleep(self.pause)
        kind = request["output_config"]["format"]["schema"]["title"]
        data = json.loads(request["messages"][0]["content"][-1]["text"])
        reply = self.replies.get(kind, lambda data: agreeable(kind, data))(data)
        with self.lock:
            self.active -= 1
        if isinstance(reply, int):
            return reply, {"type": "error", "error": {"type": "api_error", "message": "staged"}}
        stop_reason, text = reply if isinstance(reply, tuple) else ("end_turn", json.dumps(reply))
        return 200, {
            "id": "msg_1", "type": "message", "role": "assistant", "model": request.get("model", "bedrock"),
            "content": [{"type": "text", "text": text}], "stop_reason": stop_reason,
            "usage": {"input_tokens": len(json.dumps(request)) // 4, "output_tokens": self.output_tokens},
        }  # fmt: skip

    def batch(self, name, status):
        return {"id": name, "type": "message_batch", "processing_status": status, "results_url": f"{self.url}/r/{name}"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.paths.append(self.path)
        if not self.path.endswith("/batches"):
            return self._send(*server.message(body))
        name, results = f"batch_{len(server.batches)}", []
        for item in body["requests"]:
            status, reply = server.message(item["params"])
            result = {"type": "succeeded", "message": reply} if status == 200 else {"type": "errored", "error": reply}
            results.append(json.dumps({"custom_id": item["custom_id"], "result": result}))
        server.batches[name] = "\n".join(results)
        self._send(200, server.batch(name, "in_progress"))

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        if self.path.startswith("/r/"):
            return self._send(self.server.results_status, self.server.batches[name])
        self._send(200, self.server.batch(name, "ended"))

    def _send(self, status, body):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(data),
            "retry-after-ms": 1,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def claude_server():
    with Claude() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
