"""Checks of a request's token, size and shape. The token is checked before the body is read."""

import hmac
from typing import TypeVar

from fastapi import HTTPException, Request
from pydantic import SecretStr, ValidationError

from gatekeeper.errors import BadInput
from gatekeeper.values import Value

MIB = 2**20

V = TypeVar("V", bound=Value)


def same_secret(given: str, expected: str) -> bool:
    """Compares in constant time. A header arrives decoded as Latin-1, whatever was sent."""
    return hmac.compare_digest(given.encode("latin-1"), expected.encode())


def require_token(request: Request, token: SecretStr | None) -> None:
    given = request.headers.get("authorization", "")
    if not token or not same_secret(given, f"Bearer {token.get_secret_value()}"):
        advice = "The token is wrong. Set GATEKEEPER_WORKER_TOKEN to the same value as the service."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})


async def read_body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"The body is over the limit of {limit // MIB} MiB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def parse(model: type[V], body: bytes) -> V:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(
            f"The body is not a valid {model.__name__} ({problem['loc']}: {problem['msg']}). "
            "Install the service's version of Gatekeeper."
        ) from error
