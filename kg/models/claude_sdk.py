"""Make the SDK's client. A key goes only to the service that it belongs to, or to the server that it was given for."""

import os
import re
import weakref
from typing import Any, NamedTuple

import httpx

from kg.errors import LlmError, install_hint
from kg.models.claude_settings import Claude

_ANTHROPIC = "https://api.anthropic.com"
# Not all of amazonaws.com, where anyone can rent a name.
_BEDROCK_HOST = re.compile(
    r"""
    (?:vpce-[a-z\d-]+\.)?           # a private endpoint: vpce-0a1b.bedrock-runtime.us-east-1.vpce.amazonaws.com
    bedrock-runtime(?:-fips)?
    \.[a-z]+(?:-[a-z]+)+-\d+        # the region
    \.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)? | api\.aws)
    """,
    re.VERBOSE,
)
# All that a request needs. Any other header may be a credential that the SDK found by itself.
_PLAIN_HEADERS = frozenset(
    "accept accept-encoding anthropic-version connection content-length content-type host user-agent".split()
)


class _Origin(NamedTuple):
    scheme: str
    host: str
    port: int


def connect(settings: Claude) -> Any:
    import anthropic

    options: dict[str, Any] = {"base_url": _address(settings), "max_retries": settings.retries, "default_headers": {}}
    is_home = uses_environment(settings)
    if settings.api_key or not is_home:
        # Given a key, the SDK looks for no other. The header overrides one in ANTHROPIC_CUSTOM_HEADERS.
        options["api_key"] = settings.api_key or "none"
        options["default_headers"]["Authorization"] = f"Bearer {options['api_key']}"
    elif not settings.bedrock and not (os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN")):
        if _origin(options["base_url"]) == _origin(_ANTHROPIC):
            raise LlmError("Claude needs a key; set ANTHROPIC_API_KEY, or name a local server with --base-url.")
        options["api_key"] = "none"
    if settings.bedrock:
        try:
            import boto3  # noqa: F401
        except ImportError:
            raise LlmError(f"Bedrock cannot be used: {install_hint('bedrock')}.") from None
        if not is_home:
            # The region serves only to sign. The SDK would copy these two headers into the request's body.
            options["aws_region"] = "none"
            for header in ("anthropic-beta", "anthropic-user-profile-id"):
                options["default_headers"][header] = anthropic.omit
    http = anthropic.DefaultHttpxClient()
    sdk = (anthropic.AnthropicBedrock if settings.bedrock else anthropic.Anthropic)(http_client=http, **options)
    weakref.finalize(sdk, http.close)
    server = _origin(str(sdk.base_url))
    http.event_hooks["request"].append(lambda request: _withhold_credentials(request, settings, server))
    return sdk


def uses_environment(settings: Claude) -> bool:
    """Whether the server is one that the environment's credentials belong to."""
    return not settings.base_url or _is_home(settings, _origin(settings.base_url))


def refusal_advice(settings: Claude, status: int) -> str:
    if status in (401, 403) and not settings.api_key and not uses_environment(settings):
        return (
            "check the key. This server does not get your Anthropic or AWS credentials, so give its own key in "
            "KG_API_KEY, or in Python as kg.Claude(api_key=...)"
        )
    return "check the key, the model's name and the address"


def _withhold_credentials(request: Any, settings: Claude, server: _Origin) -> None:
    """This sees every request, so also one that a redirect or a batch's `results_url` sends elsewhere."""
    target = _origin(str(request.url))
    is_server = target == server or (server == ("http", target.host, 80) and target == ("https", server.host, 443))
    if uses_environment(settings) and (is_server or (_is_home(settings, target) and not settings.api_key)):
        return
    for name in set(request.headers) - _PLAIN_HEADERS - ({"authorization"} if is_server else set()):
        del request.headers[name]


def _is_home(settings: Claude, origin: _Origin) -> bool:
    if (named := _named_in_environment(settings)) and origin == _origin(named):
        return True
    if settings.bedrock:
        return (origin.scheme, origin.port) == ("https", 443) and _BEDROCK_HOST.fullmatch(origin.host) is not None
    return origin == _origin(_ANTHROPIC)


def _address(settings: Claude) -> str | None:
    """None leaves it to the SDK to find Bedrock's address from the region."""
    return settings.base_url or _named_in_environment(settings) or (None if settings.bedrock else _ANTHROPIC)


def _named_in_environment(settings: Claude) -> str | None:
    return os.environ.get("ANTHROPIC_BEDROCK_BASE_URL" if settings.bedrock else "ANTHROPIC_BASE_URL")


def _origin(address: str) -> _Origin:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        # The address may hold a password, so it is not quoted.
        raise LlmError("The address of Claude's server is not a URL; write it as https://host or http://host:port.")
    return _Origin(url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80))
