"""Between HTTP and msgspec: bodies, answers, errors, and their description in OpenAPI."""

from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from topicstorm.core.errors import UsageError
from topicstorm.core.failures import explain
from topicstorm.store.tasks import UnknownTaskError
from topicstorm.web.actions import QuestionError
from topicstorm.web.documents import Problem
from topicstorm.web.receiver import TooLargeError

MAX_JSON_BYTES = 4_000_000
Document = TypeVar("Document")

# The schemas that the routes' descriptions refer to.
SCHEMAS: dict[str, Any] = {}


def answer(document: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(document), status, media_type="application/json")


async def read_body(request: Request, limit: int) -> bytes:
    refusal = TooLargeError(f"The body is over the limit of {limit:,} bytes. Send it in parts.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    if (encoding := request.headers.get("content-encoding", "identity")) != "identity":
        raise UsageError(f"The body is encoded as {encoding[:40]}. Send it uncompressed.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise refusal
    except ClientDisconnect:
        raise UsageError("The body was cut short. Send it again.") from None
    return bytes(body)


async def read_json(request: Request, kind: type[Document]) -> Document:
    body = await read_body(request, MAX_JSON_BYTES)
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"The body cannot be used: {error}. See /api/openapi.json.") from None


def status_and_reason(error: Exception) -> tuple[int, str]:
    """Raises a fault of our own again, for its traceback."""
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 400, " ".join(f"{problem['loc'][-1]}: {problem['msg']}." for problem in error.errors())
    if (explained := explain(error)) is None:
        raise error
    statuses = ((UnknownTaskError, 404), (QuestionError, 409), (TooLargeError, 413), (UsageError, 400))
    return next((status for kind, status in statuses if isinstance(error, kind)), 503), str(explained)


async def refuse(_: Request, error: Exception) -> Response:
    status, reason = status_and_reason(error)
    return answer(Problem(reason), status)


def described(
    gives: Any = None,
    takes: Any = None,
    *,
    status: int = 200,
    media: str = "application/json",
    body: Any = None,
) -> dict[str, Any]:
    """A route's options, with the msgspec types of its answer and body, or else OpenAPI's `body`."""

    def content(kind: Any, media: str = "application/json") -> dict[str, Any]:
        [schema], components = msgspec.json.schema_components(
            [kind], ref_template="#/components/schemas/{name}"
        )
        SCHEMAS.update(components)
        return {"content": {media: {"schema": schema}}}

    return {
        "status_code": status,
        "response_class": Response,
        "responses": {
            status: content(gives, media) if gives else {},
            "default": {"description": "What was wrong, and the remedy", **content(Problem)},
        },
        "openapi_extra": {"requestBody": {"required": True, **(body or content(takes))}}
        if takes or body
        else None,
    }
