"""The formats, which the host's libraries read and write. They cost no call."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import _native

from .._host import SdkError, compute
from .._values import binary, data, many, to_json
from .rows import cell_text, tabulate

#: Small enough that a piece's rows stay in the processor's cache.
PIECE = 1 << 15

#: For what a library keeps open.
ids = itertools.count(1)


class csv:
    @staticmethod
    def rows(
        source: Any,
        delimiter: str | None,
        header: bool | Iterable[str] | None,
        skip_rows: int | None,
        encoding: str | None,
    ) -> Iterator[Any]:
        is_whole = isinstance(source, (str, bytes, bytearray, memoryview, list))
        chunks = [data(source, "source")] if is_whole else source
        settings = {
            "delimiter": delimiter,
            "header": header is not False
            if header is None or isinstance(header, bool)
            else list(header),
            "skipRows": skip_rows,
            "encoding": None if isinstance(source, str) else encoding,
        }
        return itertools.chain.from_iterable(csv.batches(iter(chunks), settings))

    @staticmethod
    def batches(chunks: Iterator[object], settings: object) -> Iterator[list[Any]]:
        reader = next(ids)
        compute("formats", "csv.open", reader, settings)
        try:
            for chunk in chunks:
                whole = data(chunk, "each chunk")
                for start in range(0, len(whole), PIECE):
                    yield compute("formats", "csv.parse", reader, whole[start : start + PIECE])
            yield compute("formats", "csv.parse", reader, None)
        finally:
            compute("formats", "csv.close", reader)

    @staticmethod
    def parse(**options: Any) -> list[Any]:
        return list(csv.rows(**options))

    @staticmethod
    def stringify(
        rows: Iterable[Any],
        delimiter: str | None,
        columns: Iterable[str] | None,
        header: bool | None,
        formulas: bool | None,
    ) -> Any:
        def text(value: object) -> str:
            if value is None:
                return ""
            return str(value) if type(value) in (str, int, float, bool) else cell_text(value)

        names, cells = tabulate("csv.stringify", rows, columns, text)
        lines = [names, *cells] if names and header is not False else cells
        return compute("formats", "csv.stringify", lines, delimiter or ",", bool(formulas))


class yaml:
    @staticmethod
    def parse_all(text: object, tags: bool | None) -> Any:
        return compute("formats", "yaml.parse", data(text, "text"), bool(tags))

    @staticmethod
    def parse(text: object, tags: bool | None) -> Any:
        documents = [document for document in yaml.parse_all(text, tags) if document is not None]
        if len(documents) > 1:
            problem = f"The YAML has {len(documents)} documents, with --- between them"
            raise SdkError("bad_request", f"{problem}. Use yaml.parse_all.")
        return documents[0] if documents else None

    @staticmethod
    def stringify(value: object) -> Any:
        return compute("formats", "yaml.stringify", to_json(value))


class toml:
    @staticmethod
    def parse(text: object) -> Any:
        return compute("formats", "toml.parse", data(text, "text"))

    @staticmethod
    def stringify(value: object) -> Any:
        return compute("formats", "toml.stringify", to_json(value))


def element(
    name: str,
    attributes: Mapping[str, object] | None = None,
    children: Iterable[Any] = (),
    text: object = None,
) -> object:
    present = {key: value for key, value in (attributes or {}).items() if value is not None}
    return {
        "name": name,
        "attributes": {key: cell_text(value) for key, value in present.items()},
        "children": [
            element("#text", text=it) if isinstance(it, str) else element(**it) for it in children
        ],
        "text": "" if text is None else cell_text(text),
    }


class xml:
    @staticmethod
    def parse(text: object) -> Any:
        return compute("formats", "xml.parse", data(text, "text"), isinstance(text, str))

    @staticmethod
    def stringify(root: Mapping[str, Any]) -> Any:
        return compute("formats", "xml.stringify", element(**root))


class html:
    @staticmethod
    def select(text: str, selector: str) -> Any:
        return compute("html", "html.select", text, selector)

    @staticmethod
    def tables(text: str) -> Any:
        return compute("html", "html.tables", text)

    @staticmethod
    def to_markdown(text: str) -> Any:
        return compute("html", "html.toMarkdown", text)

    @staticmethod
    def from_markdown(text: str, html: bool | None) -> Any:
        return compute("html", "html.fromMarkdown", text, bool(html))


class Archives:
    def __init__(self, format: str) -> None:
        self.format = format

    def entries(self, archive: object, paths: Iterable[str] | None) -> Any:
        return compute("formats", f"{self.format}.read", binary(archive, "data"), paths)

    def list(self, data: object) -> Any:
        return self.entries(data, [])

    def read(self, data: object, paths: Iterable[object] | None) -> Any:
        if paths is None:
            return self.entries(data, None)
        wanted = [str(path) for path in many(paths, "paths")]
        files = [file for file in self.entries(data, wanted) if file.get("bytes") is not None]
        if missing := set(wanted) - {file["path"] for file in files}:
            advice = f"{self.format}.list shows what it does"
            raise SdkError(
                "bad_request", f"{self.format}.read: it holds no `{min(missing)}`; {advice}."
            )
        return files

    def write(self, files: Iterable[Mapping[str, Any]]) -> Any:
        def new(file: Mapping[str, Any]) -> object:
            if file.get("link") is not None:
                problem = f"`{file['path']}` is a link, and only files can be written"
                raise SdkError("bad_request", f"{self.format}.write: {problem}.")
            content = data(file.get("content", file.get("bytes")), "content")
            return {"path": str(file["path"]), "content": content, "mode": file.get("mode", 0o644)}

        return compute(
            "formats", f"{self.format}.write", [new(file) for file in many(files, "files")]
        )


class gzip:
    @staticmethod
    def compress(content: object) -> Any:
        return compute("formats", "gzip.compress", data(content, "content"))

    @staticmethod
    def decompress(data: object) -> Any:
        return compute("formats", "gzip.decompress", binary(data, "data"))


class diff:
    @staticmethod
    def unified(before: str, after: str, path: object, context: int | None) -> Any:
        lines = 3 if context is None else context
        return compute("formats", "diff.unified", before, after, str(path or "file"), lines)


class image:
    @staticmethod
    def info(data: object) -> Any:
        return compute("images", "image.info", binary(data, "data"))

    @staticmethod
    def convert(data: object, crop: Mapping[str, Any] | None, **options: Any) -> Any:
        def area(width: float, height: float, x: float = 0, y: float = 0) -> list[int]:
            return [round(side) for side in (x, y, width, height)]

        whole = {name: round(it) if isinstance(it, float) else it for name, it in options.items()}
        return compute(
            "images",
            "image.convert",
            binary(data, "data"),
            {**whole, "crop": crop and area(**crop)},
        )

    @staticmethod
    def from_svg(text: object, width: float | None) -> Any:
        return compute("images", "image.fromSvg", data(text, "text"), width and round(width))

    @staticmethod
    def show(**given: object) -> None:
        media_type, picture, *_ = compute("images", "image.show", data(given["data"], "data"), None)
        if refusal := _native.show(media_type, picture):
            raise SdkError("too_large", refusal)
