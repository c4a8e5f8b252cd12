"""HTTP requests, to the hosts that the plugin has requested."""

import base64
import json as jsonlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ._host import method as call_method
from ._host import record


@record
class Response:
    """No status is an error. The names of its `headers` are in lower case."""

    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def text(self) -> str:
        return self.body.decode("utf-8-sig", "replace")

    def json(self) -> Any:
        return jsonlib.loads(self.body)


def fetch(
    url: str,
    method: str = "GET",
    *,
    query: Mapping[str, object] | None = None,
    headers: Mapping[str, str] | None = None,
    body: str | bytes | None = None,
    json: object = None,
) -> Response:
    """In a header, the host fills in `{{secret:NAME}}`. In `query`, a value of None is left out."""
    sent = {name.lower(): value for name, value in (headers or {}).items()}
    if json is not None:
        body = jsonlib.dumps(json, allow_nan=False)
        sent.setdefault("content-type", "application/json")
    if pairs := {name: value for name, value in (query or {}).items() if value is not None}:
        url = url.partition("#")[0]
        url += ("&" if "?" in url else "?") + urlencode(pairs, doseq=True)
    if body is None or isinstance(body, str):
        carried = {"text": body}
    else:
        carried = {"base64": base64.b64encode(body).decode()}
    answer = call_method("fetch", method=method, url=url, headers=[*sent.items()], **carried)
    received: dict[str, str] = {}
    for name, value in answer["headers"]:
        received[name] = f"{received[name]}, {value}" if name in received else value
    text = answer.get("text")
    content = base64.b64decode(answer["base64"]) if text is None else text.encode()
    return Response(answer["status"], received, content)
