"""Which server gets which credential. Every secret here has the word "secret" in it."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import pytest

import kg
from kg.app import options
from kg.models.claude import Client, Request, Strict
from kg.models.claude_sdk import connect, uses_environment

AMBIENT = {
    "ANTHROPIC_API_KEY": "secret-key",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: secret-team",
    "AWS_ACCESS_KEY_ID": "secret-id",
    "AWS_SECRET_ACCESS_KEY": "secret-aws",
    "AWS_SESSION_TOKEN": "secret-session",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
BOTH_SERVICES = pytest.mark.parametrize("bedrock", [False, True])


class Recorder(BaseHTTPRequestHandler):
    """Keeps each request, and gives the server's `status`, `location` and `reply`."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(f"{self.headers}{body.decode()}")
        reply = json.dumps(self.server.reply).encode()
        self.send_response(self.server.status)
        self.send_header("location", self.server.location)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def recording():
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.seen, server.status, server.location, server.reply = [], 401, "", {}
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(api, monkeypatch):
    for name, value in AMBIENT.items():
        monkeypatch.setenv(name, value)
    with recording() as server:
        yield server


@pytest.fixture
def other():
    with recording() as server:
        yield server


class NoMemory:
    def note_sources(self, sources):
        pass

    def get(self, table, keys=None):
        return {}


def refusal(server, **settings):
    client = Client(kg.Claude(base_url=server.url, retries=0, **settings), NoMemory())
    with pytest.raises(kg.LlmError, match="refused") as error:
        client.run([Request("Say it back.", "a", Strict, 10)])
    return str(error.value)


def name_in_environment(monkeypatch, server, bedrock):
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL" if bedrock else "ANTHROPIC_BASE_URL", f"{server.url}/")


@BOTH_SERVICES
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "secret-token", "AWS_BEARER_TOKEN_BEDROCK": "secret-bearer"},
        {"ANTHROPIC_CUSTOM_HEADERS": "authorization: Bearer secret-1\nX-Api-Key: secret-2"},
        {"ANTHROPIC_CUSTOM_HEADERS": "Anthropic-Beta: secret-1\nanthropic-user-profile-id: secret-2"},
    ],
)
def test_another_server_gets_nothing_from_the_environment(server, monkeypatch, bedrock, more):
    for name, value in more.items():
        monkeypatch.setenv(name, value)
    assert "KG_API_KEY" in refusal(server, bedrock=bedrock)
    (request,) = server.seen
    assert "secret" not in request


@BOTH_SERVICES
def test_a_key_that_is_given_for_a_server_is_all_that_it_gets(server, bedrock):
    message = refusal(server, bedrock=bedrock, api_key="gateway-key")
    assert "KG_API_KEY" not in message and "gateway-key" not in message
    (request,) = server.seen
    assert "Bearer gateway-key" in request and "secret" not in request


@BOTH_SERVICES
def test_the_server_that_the_environment_names_gets_its_credentials(server, monkeypatch, bedrock):
    name_in_environment(monkeypatch, server, bedrock)
    assert "KG_API_KEY" not in refusal(server, bedrock=bedrock)
    (request,) = server.seen
    assert ("secret-session" if bedrock else "secret-key") in request and "secret-team" in request


@BOTH_SERVICES
@pytest.mark.parametrize("api_key", [None, "secret-gateway"])
def test_a_redirect_carries_no_credential(server, other, monkeypatch, bedrock, api_key):
    if not api_key:
        name_in_environment(monkeypatch, server, bedrock)
    server.status, server.location = 307, other.url
    refusal(server, bedrock=bedrock, api_key=api_key)
    assert "secret" in server.seen[0] and "secret" not in other.seen[0]


def test_a_batchs_results_on_another_server_get_no_credential(server, other):
    server.status, server.reply = 200, {"id": "b", "processing_status": "ended", "results_url": other.url}
    with pytest.raises(anthropic.AuthenticationError):
        connect(kg.Claude(base_url=server.url, api_key="secret-gateway")).messages.batches.results("b")
    assert "secret" in server.seen[0] and "secret" not in other.seen[0]


@pytest.mark.parametrize(
    ("address", "bedrock", "expected"),
    [
        (None, False, True),
        ("https://API.anthropic.com:443/", False, True),
        ("http://api.anthropic.com", False, False),
        ("https://api.anthropic.com:8443", False, False),
        ("https://api.anthropic.com.example.test", False, False),
        ("https://api.anthropic.com@example.test", False, False),
        ("https://api.anthropic.com", True, False),
        (None, True, True),
        ("https://bedrock-runtime.eu-west-3.amazonaws.com", True, True),
        ("https://bedrock-runtime-fips.us-gov-west-1.amazonaws.com", True, True),
        ("https://vpce-0a1b-c2.bedrock-runtime.us-east-1.vpce.amazonaws.com", True, True),
        ("https://bedrock-runtime.eu-west-3.amazonaws.com", False, False),
        ("http://bedrock-runtime.eu-west-3.amazonaws.com", True, False),
        ("https://a1b2.execute-api.us-east-1.amazonaws.com", True, False),
        ("https://bedrock-runtime.s3-us-west-2.amazonaws.com", True, False),
    ],
)
def test_whose_address_it_is(api, address, bedrock, expected):
    assert uses_environment(kg.Claude(base_url=address, bedrock=bedrock)) == expected


@pytest.mark.parametrize("address", ["localhost:8000", "http://", "http://user:secret@host:port"])
def test_an_address_that_is_no_url_is_refused(api, address):
    with pytest.raises(kg.LlmError, match="not a URL") as error:
        connect(kg.Claude(base_url=address))
    assert "secret" not in str(error.value)


def test_the_commands_use_kg_api_key_only_with_a_base_url(api, monkeypatch):
    monkeypatch.setenv("KG_API_KEY", "secret-gateway")
    assert options.claude_if(True, base_url=api.url).api_key == "secret-gateway"
    assert options.claude_if(True, base_url=None).api_key is None


def test_a_key_is_never_shown():
    assert "secret" not in repr(kg.Claude(api_key="secret"))
    with pytest.raises(kg.QueryError, match="line break") as error:
        kg.Claude(api_key="secret\n")
    assert "secret" not in str(error.value)
