"""An HTTP request, for one call. The host judges it, fills in secrets and follows redirects."""

import base64
import builtins
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._values import data, to_json
from .methods import method as call_method


class Headers(Mapping[str, str]):
    """Names are in any letter case. The values of one that came twice are joined."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in pairs:
            self._values.setdefault(name.lower(), []).append(value)

    def __getitem__(self, name: str) -> str:
        return ", ".join(self._values[name.lower()])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))


class Response:
    def __init__(self, answer: Mapping[str, Any]) -> None:
        self.status: int = answer["status"]
        self.status_text: str = answer["status_text"]
        self.ok = 200 <= self.status < 300
        self.url: str = answer["url"]
        self.redirected: bool = answer["redirected"]
        self.headers: Mapping[str, str] = Headers(answer["headers"])
        text = answer.get("text")
        self._body = base64.b64decode(answer["base64"]) if text is None else text.encode()

    def bytes(self) -> builtins.bytes:
        return self._body

    def text(self) -> str:
        return self._body.decode("utf-8-sig", "replace")

    def json(self) -> Any:
        return json.loads(self.text())

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"


def fetch(
    url: str,
    method: str | None,
    headers: Mapping[str, str] | Iterable[tuple[str, str]] | None,
    body: object,
    redirect: str | None,
) -> Response:
    pairs = headers.items() if isinstance(headers, Mapping) else headers or ()
    sent = [(name.lower(), str(value)) for name, value in pairs]
    content_type = "text/plain;charset=UTF-8"
    if isinstance(body, (Mapping, list, tuple)):
        body, content_type = to_json(body), "application/json"
    content = None if body is None else data(body, "body")
    if isinstance(content, str) and all(name != "content-type" for name, _ in sent):
        sent.append(("content-type", content_type))
    carried: dict[str, object] = (
        {"base64": base64.b64encode(content).decode()}
        if isinstance(content, bytes)
        else {"text": content}
    )
    return Response(
        call_method(
            "fetch", method=method or "GET", url=url, headers=sent, redirect=redirect, **carried
        )
    )
