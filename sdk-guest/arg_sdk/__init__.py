# Generated from the SDK's declarations. Do not edit it.
"""What a script can reach.

Each method of `fs`, `actions`, `auth` and `code` is one call of the run's budget, and raises an
`SdkError`. The formats, such as `csv` and `xlsx`, cost no call.
"""

from __future__ import annotations

import builtins
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, NoReturn, NotRequired, Protocol, TypeAlias, TypedDict

from . import _bodies
from ._host import SdkError as SdkError

StrPath: TypeAlias = str | os.PathLike[str]


class FileStream(Protocol):
    """A file's bytes, a piece at a time. It can be gone through once."""

    def lines(self, *, encoding: str | None = None) -> Iterator[str]:
        """Without their endings. Bytes that are not of the encoding become U+FFFD."""
        ...

    def __iter__(self) -> Iterator[builtins.bytes]: ...


class FsReadFileResult(TypedDict):
    path: str
    content: Any
    revision: str
    """The SHA-256 of the file's bytes."""
    size: int


ErrorCode: TypeAlias = Literal["permission_denied", "approval_pending", "unsupported_capability", "budget_exceeded", "import_refused", "syntax_error", "script_error", "timeout", "memory_exceeded", "too_large", "bad_request", "not_found", "already_exists", "conflict", "binary_file", "outside_workspace", "blocked", "busy", "folder_change_pending", "recovery_required", "invalid_document", "password_required", "plugin_error", "unavailable", "cancelled", "internal"]


class Failure(TypedDict):
    """An error as data, where one failure does not raise the call."""
    code: ErrorCode
    message: str


class FsReadManyResult(TypedDict):
    path: str
    content: NotRequired[Any]
    revision: NotRequired[str]
    """The SHA-256 of the file's bytes."""
    error: NotRequired[Failure]


class FsWriteResult(TypedDict):
    path: str
    revision: str | None
    """None for a folder or a removed file."""
    change_id: str | None
    """The journal's name for the change. None if it is only staged, or if nothing changed."""


class Touched(TypedDict):
    path: str
    revision: str | None
    """None for a folder or a removed file."""


class FsWriteManyResult(TypedDict):
    change_id: str | None
    """The journal's name for the change. None if it is only staged, or if nothing changed."""
    files: builtins.list[Touched]


class FsEditResult(TypedDict):
    path: str
    revision: str | None
    """None for a folder or a removed file."""
    change_id: str | None
    """The journal's name for the change. None if it is only staged, or if nothing changed."""
    replacements: int


class FsEditManyResult(TypedDict):
    change_id: str | None
    """The journal's name for the change. None if it is only staged, or if nothing changed."""
    files: builtins.list[Touched]
    replacements: int


class Entry(TypedDict):
    name: str
    path: str
    type: Literal["file", "folder"]
    size: int
    modified: str
    """An ISO 8601 time."""


class Hit(TypedDict):
    path: str
    line: int
    """From 1."""
    text: str


class WatchEvent(TypedDict):
    type: Literal["initial", "created", "modified", "deleted"]
    path: str


class ActionSummary(TypedDict):
    id: str
    description: str
    scope: Literal["read", "write"]


JsonSchema: TypeAlias = dict[str, Any]


class ActionsDescribeResult(TypedDict):
    id: str
    description: str
    scope: Literal["read", "write"]
    input_schema: JsonSchema
    output_schema: JsonSchema


class Receipt(TypedDict):
    run_id: str
    action_id: str
    status: Literal["succeeded", "failed"]
    output: Any
    error: Failure | None


class ActionsRunBatchResult(TypedDict):
    results: builtins.list[Receipt]


class Response(Protocol):
    ok: bool
    status: int
    status_text: str
    headers: Mapping[str, str]
    url: str
    """After any redirects."""
    redirected: bool

    def text(self) -> str:
        ...

    def json(self) -> Any:
        ...

    def bytes(self) -> builtins.bytes:
        ...


class AuthPrincipalResult(TypedDict):
    kind: str
    id: str
    name: str


class CommandResult(TypedDict):
    status: Literal["completed", "failed"]
    """`completed` if the exit code is 0."""
    exit_code: int | None
    """None if it was killed."""
    timed_out: bool
    stdout: str
    stderr: str
    truncated: bool
    """Whether a stream had over 8 MiB, and its middle was left out."""
    duration_ms: float


class Server(TypedDict):
    id: str
    """The same as `name`."""
    name: str
    command: str
    port: int
    url: str | None
    """None if the port is in a container or on another machine."""
    status: Literal["starting", "running", "restarting", "failed", "stopped"]
    restarts: int
    spool_id: str | None
    """For the tool `shell_output`."""


class DocumentsInspectResultOutline(TypedDict):
    title: str
    level: int
    page: int | None


class DocumentsInspectResult(TypedDict):
    page_count: int
    image_only: bool
    encrypted: bool
    metadata: dict[str, str]
    outline: builtins.list[DocumentsInspectResultOutline]
    warning: NotRequired[str]


class DocumentsReadResultPagesLinks(TypedDict):
    text: str
    url: str


class DocumentsReadResultPages(TypedDict):
    page: int
    text: str
    problem: NotRequired[Literal["image_only", "mostly_image", "unmapped_fonts", "xfa_form", "damaged"]]
    links: NotRequired[builtins.list[DocumentsReadResultPagesLinks]]


class DocumentCursor(TypedDict):
    """Where a reading or a search goes on. Give it back with `**`."""
    path: str
    start_page: int
    end_page: NotRequired[int]
    start_character: NotRequired[int]


class DocumentsReadResult(TypedDict):
    pages: builtins.list[DocumentsReadResultPages]
    page_count: int
    truncated: bool
    next: DocumentCursor | None
    warning: NotRequired[str]


class DocumentsSearchResultMatches(TypedDict):
    page: int
    text: str


class DocumentsSearchResult(TypedDict):
    matches: builtins.list[DocumentsSearchResultMatches]
    next: DocumentCursor | None
    warning: NotRequired[str]


class Chat(TypedDict):
    chat_id: str
    agent: str
    """Who answers in it."""
    title: str
    updated: str


class ChatMessage(TypedDict):
    message_id: str
    chat_id: str
    role: Literal["agent", "operator", "host"]
    author: str
    text: str
    attachments: builtins.list[str]
    time: str


class ChatGetResult(TypedDict):
    chat_id: str
    agent: str
    """Who answers in it."""
    title: str
    updated: str
    messages: builtins.list[ChatMessage]
    next_before: str | None


class ChatReceipt(TypedDict):
    chat_id: str
    call_id: str
    status: Literal["queued", "held", "running", "waiting", "completed", "failed", "cancelled"]
    message_id: NotRequired[str]
    reply: str | None
    detail: NotRequired[str]
    """Why it is not getting on, such as that the agent has no runner."""


class Checkout(TypedDict):
    agent: str
    path: str
    private: bool
    branch: str | None
    base_branch: str | None
    repo_path: str
    ahead: int | None


class Finished(TypedDict):
    status: Literal["finished"]
    chat_id: str
    message_id: str
    warning: NotRequired[str]


Time: TypeAlias = float | str


class TurnWaitResult(TypedDict):
    wake_id: NotRequired[str]
    due: NotRequired[str]
    warning: NotRequired[str]
    status: Literal["waiting", "met"]
    evidence: NotRequired[Any]


class TurnRemindResult(TypedDict):
    wake_id: NotRequired[str]
    due: NotRequired[str]
    warning: NotRequired[str]
    status: Literal["scheduled"]


class TurnSaveNotesResult(TypedDict):
    truncated: bool
    dropped_chars: int


class TodoItem(TypedDict):
    text: str
    status: NotRequired[Literal["pending", "in_progress", "done"]]


class TurnTodoResult(TypedDict):
    items: builtins.list[TodoItem]
    open: int


class TurnClarifyResult(TypedDict):
    answer: str


class Rules(TypedDict):
    """`deny` beats `ask`, which beats `allow`."""
    access: Literal["read-only", "approval", "full"]
    deny: builtins.list[str]
    ask: builtins.list[str]
    allow: builtins.list[str]
    scripts_ask: bool
    secrets: dict[str, builtins.list[str]]
    """The hosts of each."""


class TurnGetWorkspaceResult(TypedDict):
    agent: str
    path: str
    private: bool
    branch: str | None
    base_branch: str | None
    repo_path: str
    ahead: int | None
    rules: Rules


class TurnListWorkspacesResult(TypedDict):
    workspaces: builtins.list[Checkout]


class Lock(TypedDict):
    path: str
    holder: str
    expires: str


class TurnLockFilesResult(TypedDict):
    locks: builtins.list[Lock]
    rewritten: NotRequired[dict[str, str]]


class TurnListLocksResult(TypedDict):
    locks: builtins.list[Lock]


Cell: TypeAlias = str | float | bool | None


class XlsxReadResult(TypedDict):
    name: str
    rows: builtins.list[builtins.list[Cell]]
    hidden: NotRequired[Literal[True]]


class DatabaseRunResult(TypedDict):
    changes: int
    last_insert_rowid: int


class Database(Protocol):

    def query(self, sql: str, *params: Any) -> builtins.list[Any]:
        """Parameters are `?` with an array, or `:name` with an object."""
        ...

    def run(self, sql: str, *params: Any) -> DatabaseRunResult:
        """Runs one statement or several."""
        ...

    def insert(self, table: str, rows: Iterable[Any], *, types: Mapping[str, Literal["integer", "real", "text"]] | None = None) -> int:
        """Adds objects, and makes the table if need be. There, a column of numbers as text becomes numbers."""
        ...

    def export(self) -> builtins.bytes:
        """The database's file, for `fs.write`."""
        ...

    def close(self) -> None:
        """Frees its memory before the run ends."""
        ...


class XmlElement(TypedDict):
    name: str
    """With its prefix, as written."""
    attributes: dict[str, str]
    children: builtins.list[XmlElement]
    """Where text stands between elements, it is among them with the name `#text`."""
    text: str
    """Empty if it holds only elements."""


class HtmlSelectResult(TypedDict):
    name: str
    text: str
    html: str
    attributes: dict[str, str]


class ArchivedFile(TypedDict):
    path: str
    size: int
    mode: int
    link: NotRequired[str]
    """Where it leads, if it is a link."""
    bytes: builtins.bytes
    """For its text, use `new TextDecoder().decode(bytes)`."""


class ZipListResult(TypedDict):
    path: str
    size: int
    mode: int
    link: NotRequired[str]
    """Where it leads, if it is a link."""


ImageFormat: TypeAlias = Literal["png", "jpeg", "gif", "webp", "bmp", "tiff"]


class ImageInfoResult(TypedDict):
    width: int
    height: int
    format: ImageFormat
    pages: NotRequired[int]


class _Fs:
    """The workspace's files. Paths are relative to its root, and writes create their folders."""

    def read(self, path: StrPath, *, encoding: str | None = None) -> Any:
        return _bodies.fs.read(path=path, encoding=encoding)

    def read_json(self, path: StrPath, *, encoding: str | None = None) -> Any:
        return _bodies.fs.read_json(path=path, encoding=encoding)

    def read_bytes(self, path: StrPath, *, offset: int | None = None, length: int | None = None) -> builtins.bytes:
        """A negative `offset` counts from the end."""
        return _bodies.fs.read_bytes(path=path, offset=offset, length=length)

    def stream(self, path: StrPath) -> FileStream:
        """Opens a file of any size. Going through it costs no further call."""
        return _bodies.fs.stream(path=path)

    def read_file(self, path: StrPath, *, encoding: str | None = None) -> FsReadFileResult:
        return _bodies.fs.read_file(path=path, encoding=encoding)

    def read_many(self, paths: Iterable[StrPath], *, encoding: str | None = None) -> builtins.list[FsReadManyResult]:
        """Reads any number of files in one call."""
        return _bodies.fs.read_many(paths=paths, encoding=encoding)

    def write(self, path: StrPath, content: str | builtins.bytes, *, base_revision: str | None = None, create_only: bool | None = None, encoding: str | None = None, mode: int | None = None) -> FsWriteResult:
        """base_revision: Write only if the file has this revision; otherwise `conflict`.
        create_only: Write only if nothing is there; otherwise `already_exists`.
        encoding: How text is stored. `base64` decodes a string before it is written.
        mode: Its permissions, such as 0o755. By default a file keeps its own.
        """
        return _bodies.fs.write(path=path, content=content, base_revision=base_revision, create_only=create_only, encoding=encoding, mode=mode)

    def append(self, path: StrPath, content: str | builtins.bytes, *, encoding: str | None = None) -> FsWriteResult:
        """Adds to a file's end, or creates it."""
        return _bodies.fs.append(path=path, content=content, encoding=encoding)

    def write_json(self, path: StrPath, value: Any, *, base_revision: str | None = None, create_only: bool | None = None, encoding: str | None = None) -> FsWriteResult:
        """Keeps the layout and the digits of a file that the run has read. Any other is indented by two.
        
        base_revision: Write only if the file has this revision; otherwise `conflict`.
        create_only: Write only if nothing is there; otherwise `already_exists`.
        encoding: How text is stored. `base64` decodes a string before it is written.
        """
        return _bodies.fs.write_json(path=path, value=value, base_revision=base_revision, create_only=create_only, encoding=encoding)

    def edit_json(self, path: StrPath, pointer: str, value: Any, *, base_revision: str | None = None, encoding: str | None = None) -> FsWriteResult:
        """Sets one place, such as `/scripts/test`, or with `/files/-` adds to an array. Every other byte stays."""
        return _bodies.fs.edit_json(path=path, pointer=pointer, value=value, base_revision=base_revision, encoding=encoding)

    def write_many(self, updates: Iterable[Annotated[Mapping[str, Any], "{path, content, base_revision?, create_only?, encoding?, mode?}"]]) -> FsWriteManyResult:
        """Writes and removes any number of files in one call: all of them or none."""
        return _bodies.fs.write_many(updates=updates)

    def edit(self, path: StrPath, old_text: str, new_text: str, *, replace_all: bool | None = None, base_revision: str | None = None, encoding: str | None = None) -> FsEditResult:
        """Replaces literal text, which must stand in one place unless `replace_all` is set."""
        return _bodies.fs.edit(path=path, old_text=old_text, new_text=new_text, replace_all=replace_all, base_revision=base_revision, encoding=encoding)

    def edit_many(self, edits: Iterable[Annotated[Mapping[str, Any], "{path, old, new, replace_all?, base_revision?, encoding?}"]]) -> FsEditManyResult:
        """Makes any number of edits in one call, in order: all of them or none."""
        return _bodies.fs.edit_many(edits=edits)

    def apply_patch(self, patch: str) -> FsWriteManyResult:
        """Applies a unified diff, a git diff or a `*** Begin Patch` patch: all of it or none."""
        return _bodies.fs.apply_patch(patch=patch)

    def list(self, path: StrPath | None = None) -> builtins.list[Entry]:
        return _bodies.fs.list(path=path)

    def info(self, path: StrPath) -> Entry | None:
        return _bodies.fs.info(path=path)

    def info_many(self, paths: Iterable[StrPath]) -> builtins.list[Entry | None]:
        return _bodies.fs.info_many(paths=paths)

    def exists(self, path: StrPath) -> bool:
        return _bodies.fs.exists(path=path)

    def glob(self, pattern: str, *, cwd: StrPath | None = None, exclude: str | Iterable[str] | None = None) -> builtins.list[str]:
        """Files, sorted; folders if the pattern ends with `/`."""
        return _bodies.fs.glob(pattern=pattern, cwd=cwd, exclude=exclude)

    def search(self, query: str | re.Pattern[str], *, path: StrPath | None = None, include: str | Iterable[str] | None = None, regex: bool | None = None, case_sensitive: bool | None = None, encoding: str | None = None) -> builtins.list[Hit]:
        """Literal and any-case by default. A compiled pattern brings its own case rule.
        
        path: The file or folder to search.
        include: Search only the files that match one of these globs.
        """
        return _bodies.fs.search(query=query, path=path, include=include, regex=regex, case_sensitive=case_sensitive, encoding=encoding)

    def mkdir(self, path: StrPath) -> FsWriteResult:
        return _bodies.fs.mkdir(path=path)

    def move(self, from_: StrPath, to: StrPath, *, overwrite: bool | None = None) -> FsWriteResult:
        return _bodies.fs.move(from_=from_, to=to, overwrite=overwrite)

    def move_many(self, moves: Iterable[Annotated[Mapping[str, Any], "{from, to, overwrite?}"]]) -> FsWriteManyResult:
        """Moves or renames any number of files in one call, in order: all of them or none."""
        return _bodies.fs.move_many(moves=moves)

    def copy(self, from_: StrPath, to: StrPath, *, overwrite: bool | None = None) -> FsWriteResult:
        return _bodies.fs.copy(from_=from_, to=to, overwrite=overwrite)

    def remove(self, path: StrPath, *, recursive: bool | None = None) -> FsWriteResult:
        return _bodies.fs.remove(path=path, recursive=recursive)

    def delete(self, path: StrPath, *, recursive: bool | None = None) -> FsWriteResult:
        """The same as `remove`."""
        return _bodies.fs.delete(path=path, recursive=recursive)

    def watch(self, path: StrPath, callback: Callable[[WatchEvent], object], *, interval_ms: float | None = None, emit_initial: bool | None = None) -> Callable[[], None]:
        """Polls a file or a folder while the script sleeps: every 250 ms by default."""
        return _bodies.fs.watch(path=path, callback=callback, interval_ms=interval_ms, emit_initial=emit_initial)


fs: _Fs = _Fs()


class _Actions:
    """Every tool, as an Action. A refusal raises; an Action that ran and failed gives a receipt."""

    def list(self, *, query: str | None = None) -> builtins.list[ActionSummary]:
        return _bodies.actions.list(query=query)

    def schema(self, id: str) -> JsonSchema:
        """The JSON Schema of the Action's input."""
        return _bodies.actions.schema(id=id)

    def describe(self, id: str) -> ActionsDescribeResult:
        return _bodies.actions.describe(id=id)

    def run(self, id: str, input: Any = None) -> Receipt:
        return _bodies.actions.run(id=id, input=input)

    def run_batch(self, items: Iterable[Annotated[Mapping[str, Any], "{action_id, input?}"]]) -> ActionsRunBatchResult:
        """Runs 1 to 50 Actions, for one call each. If any is refused, none runs."""
        return _bodies.actions.run_batch(items=items)

    def get_run(self, run_id: str) -> Receipt:
        return _bodies.actions.get_run(run_id=run_id)

    def list_runs(self) -> builtins.list[Receipt]:
        """This agent's recent runs, newest first."""
        return _bodies.actions.list_runs()


actions: _Actions = _Actions()


tools: Any = _bodies.tools
"""Calls any tool, plugin or MCP server: `tools.NAME(**input)` gives its output, or raises its error."""


def fetch(url: str, *, method: str | None = None, headers: Mapping[str, str] | None = None, body: Any = None, redirect: Literal["follow", "manual", "error"] | None = None) -> Response:
    """An HTTP request to a web API, as the web's fetch. It needs full access or an `http` rule.
    
    headers: A value may hold `{{secret:NAME}}`, which the host fills in. get_workspace lists the names.
    body: Text or bytes. A dict or a list is sent as JSON.
    """
    return _bodies.fetch(url=url, method=method, headers=headers, body=body, redirect=redirect)


class _Store:
    """This agent's own JSON values, which are kept and remembered between runs and turns: up to 16 MiB."""

    def get(self, key: str) -> Any:
        """None if the key has none."""
        return _bodies.store.get(key=key)

    def set(self, key: str, value: Any) -> None:
        _bodies.store.set(key=key, value=value)

    def delete(self, key: str) -> bool:
        """Gives whether the key had a value."""
        return _bodies.store.delete(key=key)

    def list(self, prefix: str | None = None) -> builtins.list[str]:
        """The keys, sorted."""
        return _bodies.store.list(prefix=prefix)


store: _Store = _Store()


class _Path:
    """POSIX paths. These are pure, and cost no call."""

    def join(self, *parts: StrPath) -> str:
        return _bodies.path.join(*parts)

    def dirname(self, path: StrPath) -> str:
        return _bodies.path.dirname(path=path)

    def basename(self, path: StrPath, suffix: str | None = None) -> str:
        return _bodies.path.basename(path=path, suffix=suffix)

    def extname(self, path: StrPath) -> str:
        return _bodies.path.extname(path=path)

    def relative(self, from_: StrPath, to: StrPath) -> str:
        return _bodies.path.relative(from_=from_, to=to)

    def normalize(self, path: StrPath) -> str:
        return _bodies.path.normalize(path=path)

    def resolve(self, *paths: StrPath) -> str:
        """The current folder is the workspace's root, `/`."""
        return _bodies.path.resolve(*paths)

    def is_absolute(self, path: StrPath) -> bool:
        return _bodies.path.is_absolute(path=path)

    def parse(self, path: StrPath) -> dict[str, str]:
        return _bodies.path.parse(path=path)

    def format(self, parts: Mapping[str, str]) -> str:
        return _bodies.path.format(parts=parts)

    def matches_glob(self, path: StrPath, pattern: str) -> bool:
        return _bodies.path.matches_glob(path=path, pattern=pattern)

    sep: str = _bodies.path.sep

    delimiter: str = _bodies.path.delimiter


path: _Path = _Path()


class _Auth:

    def principal(self) -> AuthPrincipalResult:
        """Whose turn this is."""
        return _bodies.auth.principal()


auth: _Auth = _Auth()


class _Code:

    def run(self, command: str, *, cwd: StrPath | None = None, timeout_sec: float | None = None, stdin: str | None = None) -> CommandResult:
        """Runs a shell command to its end, in 120 s by default. Needs full access."""
        return _bodies.code.run(command=command, cwd=cwd, timeout_sec=timeout_sec, stdin=stdin)


code: _Code = _Code()


class _Servers:
    """Servers outlive the turn, and are started again if they exit. Needs full access."""

    def start(self, command: str, port: int, *, name: str | None = None, cwd: StrPath | None = None, timeout_sec: float | None = None) -> Server:
        """Returns once the port is open."""
        return _bodies.servers.start(command=command, port=port, name=name, cwd=cwd, timeout_sec=timeout_sec)

    def list(self) -> builtins.list[Server]:
        return _bodies.servers.list()

    def get(self, server: str | Annotated[Mapping[str, Any], "{id}"]) -> Server:
        return _bodies.servers.get(server=server)

    def stop(self, server: str | Annotated[Mapping[str, Any], "{id}"]) -> Server:
        return _bodies.servers.stop(server=server)


servers: _Servers = _Servers()


class _Documents:
    """PDFs as text, and Word, PowerPoint, Excel and OpenDocument files (docx, pptx, xlsx, odt) as Markdown. A slide or a sheet is a page."""

    def inspect(self, path: StrPath, *, password: str | None = None) -> DocumentsInspectResult:
        return _bodies.documents.inspect(path=path, password=password)

    def read(self, path: StrPath, *, start_page: int | None = None, end_page: int | None = None, start_character: int | None = None, password: str | None = None) -> DocumentsReadResult:
        """Gives up to 12 pages and 40,000 characters."""
        return _bodies.documents.read(path=path, start_page=start_page, end_page=end_page, start_character=start_character, password=password)

    def render(self, path: StrPath, *, page: int | None = None, width: int | None = None, password: str | None = None) -> builtins.bytes:
        """Draws a PDF's page, from 1, as a PNG. `image.show` lets the model see it."""
        return _bodies.documents.render(path=path, page=page, width=width, password=password)

    def search(self, path: StrPath, query: str, *, start_page: int | None = None, limit: int | None = None, password: str | None = None, end_page: int | None = None, start_character: int | None = None) -> DocumentsSearchResult:
        """Finds literal text in any letter case, across line breaks."""
        return _bodies.documents.search(path=path, query=query, start_page=start_page, limit=limit, password=password, end_page=end_page, start_character=start_character)


documents: _Documents = _Documents()


class _Chat:
    """A message gives its agent a turn, with no more authority than this one. Sending needs full access."""

    def list(self, *, limit: int | None = None) -> builtins.list[Chat]:
        return _bodies.chat.list(limit=limit)

    def search(self, query: str, *, limit: int | None = None) -> builtins.list[ChatMessage]:
        return _bodies.chat.search(query=query, limit=limit)

    def get(self, chat: str | Annotated[Mapping[str, Any], "{chat_id}"], *, limit: int | None = None, before: str | None = None) -> ChatGetResult:
        return _bodies.chat.get(chat=chat, limit=limit, before=before)

    def status(self, call: str | Annotated[Mapping[str, Any], "{call_id}"]) -> ChatReceipt:
        """Of a call, or of a chat's latest."""
        return _bodies.chat.status(call=call)

    def create(self, *, agent: str | None = None, title: str | None = None) -> Chat:
        return _bodies.chat.create(agent=agent, title=title)

    def start(self, message: str, *, agent: str | None = None, title: str | None = None, attachments: Iterable[str] | None = None) -> ChatReceipt:
        """Makes a chat, and sends its first message."""
        return _bodies.chat.start(message=message, agent=agent, title=title, attachments=attachments)

    def send(self, chat: str | Annotated[Mapping[str, Any], "{chat_id}"], message: str, *, attachments: Iterable[str] | None = None) -> ChatReceipt:
        return _bodies.chat.send(chat=chat, message=message, attachments=attachments)

    def continue_(self, chat: str | Annotated[Mapping[str, Any], "{chat_id}"], message: str, *, attachments: Iterable[str] | None = None) -> ChatReceipt:
        """The same as `send`."""
        return _bodies.chat.continue_(chat=chat, message=message, attachments=attachments)


chat: _Chat = _Chat()


class _Workspace:
    """This agent's checkout, and then the worktrees of the others in its repository."""

    def list(self) -> builtins.list[Checkout]:
        return _bodies.workspace.list()


workspace: _Workspace = _Workspace()


class _Turn:
    """The turn's own tools. Once one has ended the turn, every further call is refused."""

    def finish(self, summary: str | None = None, *, reply_message_id: str | None = None) -> Finished:
        return _bodies.turn.finish(summary=summary, reply_message_id=reply_message_id)

    def wait(self, note: str, *, after: Time | None = None, task_id: str | None = None, job_id: str | None = None, timeout: Time | None = None) -> TurnWaitResult:
        """Needs full access."""
        return _bodies.turn.wait(note=note, after=after, task_id=task_id, job_id=job_id, timeout=timeout)

    def remind(self, after: Time, note: str) -> TurnRemindResult:
        """Needs full access."""
        return _bodies.turn.remind(after=after, note=note)

    def save_notes(self, notes: str) -> TurnSaveNotesResult:
        return _bodies.turn.save_notes(notes=notes)

    def todo(self, items: Iterable[Annotated[Mapping[str, Any], "{text, status?}"]] | None = None, *, done: Iterable[int] | None = None) -> TurnTodoResult:
        return _bodies.turn.todo(items=items, done=done)

    def clarify(self, question: str) -> TurnClarifyResult:
        return _bodies.turn.clarify(question=question)

    def get_workspace(self) -> TurnGetWorkspaceResult:
        return _bodies.turn.get_workspace()

    def list_workspaces(self) -> TurnListWorkspacesResult:
        return _bodies.turn.list_workspaces()

    def lock_files(self, paths: Iterable[StrPath], *, ttl: Time | None = None) -> TurnLockFilesResult:
        return _bodies.turn.lock_files(paths=paths, ttl=ttl)

    def unlock_files(self, paths: Iterable[StrPath] | None = None) -> TurnLockFilesResult:
        return _bodies.turn.unlock_files(paths=paths)

    def list_locks(self) -> TurnListLocksResult:
        return _bodies.turn.list_locks()

    def answer_user(self, answer: str) -> NoReturn:
        """Refused: a planning turn is ended by a direct call."""
        _bodies.turn.answer_user(answer=answer)

    def submit_plan(self, plan: Any) -> NoReturn:
        """Likewise."""
        _bodies.turn.submit_plan(plan=plan)


turn: _Turn = _Turn()


host: Any = _bodies.host


db: Any = _bodies.db


ui: Any = _bodies.ui


integrations: Any = _bodies.integrations


class _Csv:
    """CSV and TSV tables. Every cell is a string, and empty rows are passed over."""

    def parse(self, source: str | builtins.bytes | Iterable[str | builtins.bytes], *, delimiter: str | None = None, header: bool | Iterable[str] | None = None, skip_rows: int | None = None, encoding: str | None = None) -> builtins.list[Any]:
        """delimiter: By default, whichever of `,` `;` `|` and a tab fits.
        header: True by default. False gives arrays, and names stand for a header that the file lacks.
        skip_rows: How many lines come before the header.
        encoding: Of bytes that are not UTF-8 and have no byte order mark, such as `windows-1252`.
        """
        return _bodies.csv.parse(source=source, delimiter=delimiter, header=header, skip_rows=skip_rows, encoding=encoding)

    def rows(self, source: str | builtins.bytes | Iterable[str | builtins.bytes], *, delimiter: str | None = None, header: bool | Iterable[str] | None = None, skip_rows: int | None = None, encoding: str | None = None) -> Iterator[Any]:
        """One row at a time. For a file of any size: `for row in csv.rows(fs.stream(path))`.
        
        delimiter: By default, whichever of `,` `;` `|` and a tab fits.
        header: True by default. False gives arrays, and names stand for a header that the file lacks.
        skip_rows: How many lines come before the header.
        encoding: Of bytes that are not UTF-8 and have no byte order mark, such as `windows-1252`.
        """
        return _bodies.csv.rows(source=source, delimiter=delimiter, header=header, skip_rows=skip_rows, encoding=encoding)

    def stringify(self, rows: Iterable[Any], *, delimiter: str | None = None, columns: Iterable[str] | None = None, header: bool | None = None, formulas: bool | None = None) -> str:
        """Text that a spreadsheet would take for a formula gets a `'` before it, unless `formulas` is set."""
        return _bodies.csv.stringify(rows=rows, delimiter=delimiter, columns=columns, header=header, formulas=formulas)


csv: _Csv = _Csv()


class _Xlsx:
    """Excel spreadsheets and workbooks. It reads xlsx, xlsm, xlsb, xls and ods."""

    def read(self, data: builtins.bytes) -> builtins.list[XlsxReadResult]:
        """`rows[0][0]` is A1, and a header is a row like any other. A date is ISO text, and a formula its saved value."""
        return _bodies.xlsx.read(data=data)

    def write(self, sheets: Iterable[Annotated[Mapping[str, Any], "{name?, rows, columns?, formats?, bold_header?, hidden?}"]]) -> builtins.bytes:
        """A cell may be a Date, or `{ formula: "SUM(A1:A3)" }`. A string is always text. Objects get a header row."""
        return _bodies.xlsx.write(sheets=sheets)


xlsx: _Xlsx = _Xlsx()


class _Sqlite:
    """SQL on a SQLite database in memory: for a .db file, or to join and group tables."""

    def open(self, data: builtins.bytes | None = None) -> Database:
        return _bodies.sqlite.open(data=data)


sqlite: _Sqlite = _Sqlite()


class _Yaml:
    """YAML 1.2, with `<<` merges. Comments are not kept, so change a file's value with `fs.edit`."""

    def parse(self, text: str | builtins.bytes, *, tags: bool | None = None) -> Any:
        """With `tags`, a tag such as `!Ref x` is `{ "!Ref": "x" }`."""
        return _bodies.yaml.parse(text=text, tags=tags)

    def parse_all(self, text: str | builtins.bytes, *, tags: bool | None = None) -> builtins.list[Any]:
        """Each document of a file that has several."""
        return _bodies.yaml.parse_all(text=text, tags=tags)

    def stringify(self, value: Any) -> str:
        return _bodies.yaml.stringify(value=value)


yaml: _Yaml = _Yaml()


class _Toml:
    """TOML. A date is ISO text. Comments are not kept, so change a file's value with `fs.edit`."""

    def parse(self, text: str | builtins.bytes) -> Any:
        return _bodies.toml.parse(text=text)

    def stringify(self, value: Any) -> str:
        return _bodies.toml.stringify(value=value)


toml: _Toml = _Toml()


class _Xml:
    """XML, such as JUnit reports, feeds and pom.xml. It loads and expands no entity, and keeps no comment."""

    def parse(self, text: str | builtins.bytes) -> XmlElement:
        """Gives the root element."""
        return _bodies.xml.parse(text=text)

    def stringify(self, root: Annotated[Mapping[str, Any], "{name, attributes?, children?, text?}"]) -> str:
        return _bodies.xml.stringify(root=root)


xml: _Xml = _Xml()


class _Html:
    """HTML pages, and Markdown."""

    def select(self, text: str, selector: str) -> builtins.list[HtmlSelectResult]:
        """The elements that match a CSS selector. `html` is the whole element, and can be selected from again."""
        return _bodies.html.select(text=text, selector=selector)

    def tables(self, text: str) -> builtins.list[builtins.list[builtins.list[str]]]:
        """Each table, as rows of cells."""
        return _bodies.html.tables(text=text)

    def to_markdown(self, text: str) -> str:
        """A page's content, without its navigation."""
        return _bodies.html.to_markdown(text=text)

    def from_markdown(self, text: str, *, html: bool | None = None) -> str:
        """HTML in the Markdown stays text, unless `html` is set."""
        return _bodies.html.from_markdown(text=text, html=html)


html: _Html = _Html()


class _Zip:
    """Zip archives: unzip and pack. A docx, pptx or xlsx file is one too."""

    def read(self, data: builtins.bytes, *, paths: Iterable[StrPath] | None = None) -> builtins.list[ArchivedFile]:
        """Its files, or with `paths` only those. Folders are left out."""
        return _bodies.zip.read(data=data, paths=paths)

    def list(self, data: builtins.bytes) -> builtins.list[ZipListResult]:
        """Unpacks nothing."""
        return _bodies.zip.list(data=data)

    def write(self, files: Iterable[Annotated[Mapping[str, Any], "{path, content?, mode?, size?, link?, bytes?}"]]) -> builtins.bytes:
        return _bodies.zip.write(files=files)


zip: _Zip = _Zip()


class _Tar:
    """Tar archives. It reads .tar.gz, .tar.xz and .tar.bz2 as well; to write one, use `gzip.compress(tar.write(files))`."""

    def read(self, data: builtins.bytes, *, paths: Iterable[StrPath] | None = None) -> builtins.list[ArchivedFile]:
        """Its files, or with `paths` only those. Folders are left out."""
        return _bodies.tar.read(data=data, paths=paths)

    def list(self, data: builtins.bytes) -> builtins.list[ZipListResult]:
        """Unpacks nothing."""
        return _bodies.tar.list(data=data)

    def write(self, files: Iterable[Annotated[Mapping[str, Any], "{path, content?, mode?, size?, link?, bytes?}"]]) -> builtins.bytes:
        return _bodies.tar.write(files=files)


tar: _Tar = _Tar()


class _Gzip:
    """Gzip compression, as in .gz files. It also reads xz and bzip2."""

    def compress(self, content: str | builtins.bytes) -> builtins.bytes:
        return _bodies.gzip.compress(content=content)

    def decompress(self, data: builtins.bytes) -> builtins.bytes:
        return _bodies.gzip.decompress(data=data)


gzip: _Gzip = _Gzip()


class _Diff:
    """Comparing two texts."""

    def unified(self, before: str, after: str, *, path: StrPath | None = None, context: int | None = None) -> str:
        """A unified diff that `fs.apply_patch` and git accept. Empty if they are the same."""
        return _bodies.diff.unified(before=before, after=after, path=path, context=context)


diff: _Diff = _Diff()


class _Image:
    """Pictures and photos: resize, crop, convert, draw a chart from SVG, and show one to the model."""

    def info(self, data: builtins.bytes) -> ImageInfoResult:
        return _bodies.image.info(data=data)

    def convert(self, data: builtins.bytes, *, width: int | None = None, height: int | None = None, fit: Literal["fill", "inside", "cover"] | None = None, crop: Annotated[Mapping[str, Any], "{x, y, width, height}"] | None = None, format: ImageFormat | None = None, quality: int | None = None, page: int | None = None) -> builtins.bytes:
        """Crops, and then scales. One side alone keeps the shape; with both, `fit` is `fill` by default.
        
        quality: For JPEG, from 1 to 100: 85 by default.
        page: Of a TIFF that has several, from 1.
        """
        return _bodies.image.convert(data=data, width=width, height=height, fit=fit, crop=crop, format=format, quality=quality, page=page)

    def from_svg(self, text: str | builtins.bytes, *, width: int | None = None) -> builtins.bytes:
        """Gives a PNG. Text is set in DejaVu Sans, which has no Chinese, Japanese or Korean."""
        return _bodies.image.from_svg(text=text, width=width)

    def show(self, data: str | builtins.bytes) -> None:
        """Puts a picture or an SVG among the outcome's `images`, which the model sees. A run can show 10."""
        _bodies.image.show(data=data)


image: _Image = _Image()
