import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.testclient import TestClient

from kernelwright.servers.retrying import Retrying


@pytest.mark.parametrize(
    ("failures", "status", "answer", "calls"), [(0, 503, 200, 1), (2, 503, 200, 3), (9, 503, 503, 3), (9, 500, 500, 1)]
)
def test_only_a_busy_server_is_asked_again_and_not_for_ever(failures, status, answer, calls):
    bodies = []

    async def route(request):
        bodies.append(await request.body())
        if len(bodies) <= failures:
            raise RuntimeError("database is locked")
        return PlainTextResponse("done")

    handlers = {Exception: lambda *_: PlainTextResponse("failed", status)}
    app = Retrying(Starlette(routes=[Route("/", route, methods=["POST"])], exception_handlers=handlers), 3)

    assert TestClient(app, raise_server_exceptions=False).post("/", content=b"form").status_code == answer
    assert bodies == [b"form"] * calls
