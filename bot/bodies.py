"""Reading a stranger's request without holding more of it than is allowed."""

from contextlib import suppress

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect


async def read_body(request: Request, limit: int) -> bytes:
    body = bytearray()
    with suppress(ClientDisconnect):  # what came of it will fail its signature or its token
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"the body is larger than {limit:,} bytes")
    return bytes(body)
