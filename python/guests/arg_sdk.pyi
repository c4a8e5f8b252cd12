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


class SdkError(Exception):
    """Why a call failed. Left uncaught, one from the host gives the run its code."""

    code: ErrorCode
    message: str

    def __init__(self, code: ErrorCode, message: str) -> None: ...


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
        ...

    def read_json(self, path: StrPath, *, encoding: str | None = None) -> Any:
        ...

    def read_bytes(self, path: StrPath, *, offset: int | None = None, length: int | None = None) -> builtins.bytes:
        """A negative `offset` counts from the end."""
        ...

    def stream(self, path: StrPath) -> FileStream:
        """Opens a file of any size. Going through it costs no further call."""
        ...

    def read_file(self, path: StrPath, *, encoding: str | None = None) -> FsReadFileResult:
        ...

    def read_many(self, paths: Iterable[StrPath], *, encoding: str | None = None) -> builtins.list[FsReadManyResult]:
        """Reads any number of files in one call."""
        ...

    def write(self, path: StrPath, content: str | builtins.bytes, *, base_revision: str | None = None, create_only: bool | None = None, encoding: str | None = None, mode: int | None = None) -> FsWriteResult:
        """base_revision: Write only if the file has this revision; otherwise `conflict`.
        create_only: Write only if nothing is there; otherwise `already_exists`.
        encoding: How text is stored. `base64` decodes a string before it is written.
        mode: Its permissions, such as 0o755. By default a file keeps its own.
        """
        ...

    def append(self, path: StrPath, content: str | builtins.bytes, *, encoding: str | None = None) -> FsWriteResult:
        """Adds to a file's end, or creates it."""
        ...

    def write_json(self, path: StrPath, value: Any, *, base_revision: str | None = None, create_only: bool | None = None, encoding: str | None = None) -> FsWriteResult:
        """Keeps the layout and the digits of a file that the run has read. Any other is indented by two.
        
        base_revision: Write only if the file has this revision; otherwise `conflict`.
        create_only: Write only if nothing is there; otherwise `already_exists`.
        encoding: How text is stored. `base64` decodes a string before it is written.
        """
        ...

    def edit_json(self, path: StrPath, pointer: str, value: Any, *, base_revision: str | None = None, encoding: str | None = None) -> FsWriteResult:
        """Sets one place, such as `/scripts/test`, or with `/files/-` adds to an array. Every other byte stays."""
        ...

    def write_many(self, updates: Iterable[Annotated[Mapping[str, Any], "{path, content, base_revision?, create_only?, encoding?, mode?}"]]) -> FsWriteManyResult:
        """Writes and removes any number of files in one call: all of them or none."""
        ...

    def edit(self, path: StrPath, old_text: str, new_text: str, *, replace_all: bool | None = None, base_revision: str | None = None, encoding: str | None = None) -> FsEditResult:
        """Replaces literal text, which must stand in one place unless `replace_all` is set."""
        ...

    def edit_many(self, edits: Iterable[Annotated[Mapping[str, Any], "{path, old, new, replace_all?, base_revision?, encoding?}"]]) -> FsEditManyResult:
        """Makes any number of edits in one call, in order: all of them or none."""
        ...

    def apply_patch(self, patch: str) -> FsWriteManyResult:
        """Applies a unified diff, a git diff or a `*** Begin Patch` patch: all of it or none."""
        ...

    def list(self, path: StrPath | None = None) -> builtins.list[Entry]:
        ...

    def info(self, path: StrPath) -> Entry | None:
        ...

    def info_many(self, paths: Iterable[StrPath]) -> builtins.list[Entry | None]:
        ...

    def exists(self, path: StrPath) -> bool:
        ...

    def glob(self, pattern: str, *, cwd: StrPath | None = None, exclude: str | Iterable[str] | None = None) -> builtins.list[str]:
        """Files, sorted; folders if the pattern ends with `/`."""
        ...

    def search(self, query: str | re.Pattern[str], *, path: StrPath | None = None, include: str | Iterable[str] | None = None, regex: bool | None = None, case_sensitive: bool | None = None, encoding: str | None = None) -> builtins.list[Hit]:
        """Literal and any-case by default. A compiled pattern brings its own case rule.
        
        path: The file or folder to search.
        include: Search only the files that match one of these globs.
        """
        ...

    def mkdir(self, path: StrPath) -> FsWriteResult:
        ...

    def move(self, from_: StrPath, to: StrPath, *, overwrite: bool | None = None) -> FsWriteResult:
        ...

    def move_many(self, moves: Iterable[Annotated[Mapping[str, Any], "{from, to, overwrite?}"]]) -> FsWriteManyResult:
        """Moves or renames any number of files in one call, in order: all of them or none."""
        ...

    def copy(self, from_: StrPath, to: StrPath, *, overwrite: bool | None = None) -> FsWriteResult:
        ...

    def remove(self, path: StrPath, *, recursive: bool | None = None) -> FsWriteResult:
        ...

    def delete(self, path: StrPath, *, recursive: bool | None = None) -> FsWriteResult:
        """The same as `remove`."""
        ...

    def watch(self, path: StrPath, callback: Callable[[WatchEvent], object], *, interval_ms: float | None = None, emit_initial: bool | None = None) -> Callable[[], None]:
        """Polls a file or a folder while the script sleeps: every 250 ms by default."""
        ...


fs: _Fs


class _Actions:
    """Every tool, as an Action. A refusal raises; an Action that ran and failed gives a receipt."""

    def list(self, *, query: str | None = None) -> builtins.list[ActionSummary]:
        ...

    def schema(self, id: str) -> JsonSchema:
        """The JSON Schema of the Action's input."""
        ...

    def describe(self, id: str) -> ActionsDescribeResult:
        ...

    def run(self, id: str, input: Any = None) -> Receipt:
        ...

    def run_batch(self, items: Iterable[Annotated[Mapping[str, Any], "{action_id, input?}"]]) -> ActionsRunBatchResult:
        """Runs 1 to 50 Actions, for one call each. If any is refused, none runs."""
        ...

    def get_run(self, run_id: str) -> Receipt:
        ...

    def list_runs(self) -> builtins.list[Receipt]:
        """This agent's recent runs, newest first."""
        ...


actions: _Actions


tools: Any
"""Calls any tool, plugin or MCP server: `tools.NAME(**input)` gives its output, or raises its error."""


def fetch(url: str, *, method: str | None = None, headers: Mapping[str, str] | None = None, body: Any = None, redirect: Literal["follow", "manual", "error"] | None = None) -> Response:
    """An HTTP request to a web API, as the web's fetch. It needs full access or an `http` rule.
    
    headers: A value may hold `{{secret:NAME}}`, which the host fills in. get_workspace lists the names.
    body: Text or bytes. A dict or a list is sent as JSON.
    """
    ...


class _Store:
    """This agent's own JSON values, which are kept and remembered between runs and turns: up to 16 MiB."""

    def get(self, key: str) -> Any:
        """None if the key has none."""
        ...

    def set(self, key: str, value: Any) -> None:
        ...

    def delete(self, key: str) -> bool:
        """Gives whether the key had a value."""
        ...

    def list(self, prefix: str | None = None) -> builtins.list[str]:
        """The keys, sorted."""
        ...


store: _Store


class _Path:
    """POSIX paths. These are pure, and cost no call."""

    def join(self, *parts: StrPath) -> str:
        ...

    def dirname(self, path: StrPath) -> str:
        ...

    def basename(self, path: StrPath, suffix: str | None = None) -> str:
        ...

    def extname(self, path: StrPath) -> str:
        ...

    def relative(self, from_: StrPath, to: StrPath) -> str:
        ...

    def normalize(self, path: StrPath) -> str:
        ...

    def resolve(self, *paths: StrPath) -> str:
        """The current folder is the workspace's root, `/`."""
        ...

    def is_absolute(self, path: StrPath) -> bool:
        ...

    def parse(self, path: StrPath) -> dict[str, str]:
        ...

    def format(self, parts: Mapping[str, str]) -> str:
        ...

    def matches_glob(self, path: StrPath, pattern: str) -> bool:
        ...

    sep: str

    delimiter: str


path: _Path


class _Auth:

    def principal(self) -> AuthPrincipalResult:
        """Whose turn this is."""
        ...


auth: _Auth


class _Code:

    def run(self, command: str, *, cwd: StrPath | None = None, timeout_sec: float | None = None, stdin: str | None = None) -> CommandResult:
        """Runs a shell command to its end, in 120 s by default. Needs full access."""
        ...


code: _Code


class _Servers:
    """Servers outlive the turn, and are started again if they exit. Needs full access."""

    def start(self, command: str, port: int, *, name: str | None = None, cwd: StrPath | None = None, timeout_sec: float | None = None) -> Server:
        """Returns once the port is open."""
        ...

    def list(self) -> builtins.list[Server]:
        ...

    def get(self, server: str | Annotated[Mapping[str, Any], "{id}"]) -> Server:
        ...

    def stop(self, server: str | Annotated[Mapping[str, Any], "{id}"]) -> Server:
        ...


servers: _Servers


class _Documents:
    """PDFs as text, and Word, PowerPoint, Excel and OpenDocument files (docx, pptx, xlsx, odt) as Markdown. A slide or a sheet is a page."""

    def inspect(self, path: StrPath, *, password: str | None = None) -> DocumentsInspectResult:
        ...

    def read(self, path: StrPath, *, start_page: int | None = None, end_page: int | None = None, start_character: int | None = None, password: str | None = None) -> DocumentsReadResult:
        """Gives up to 12 pages and 40,000 characters."""
        ...

    def render(self, path: StrPath, *, page: int | None = None, width: int | None = None, password: str | None = None) -> builtins.bytes:
        """Draws a PDF's page, from 1, as a PNG. `image.show` lets the model see it."""
        ...

    def search(self, path: StrPath, query: str, *, start_page: int | None = None, limit: int | None = None, password: str | None = None, end_page: int | None = None, start_character: int | None = None) -> DocumentsSearchResult:
        """Finds literal text in any letter case, across line breaks."""
        ...


documents: _Documents


class _Chat:
    """A message gives its agent a turn, with no more authority than this one. Sending needs full access."""

    def list(self, *, limit: int | None = None) -> builtins.list[Chat]:
        ...

    def search(self, query: str, *, limit: int | None = None) -> builtins.list[ChatMessage]:
        ...

    def get(self, chat: str | Annotated[Mapping[str, Any], "{chat_id}"], *, limit: int | None = None, before: str | None = None) -> ChatGetResult:
        ...

    def status(self, call: str | Annotated[Mapping[str, Any], "{call_id}"]) -> ChatReceipt:
        """Of a call, or of a chat's latest."""
        ...

    def create(self, *, agent: str | None = None, title: str | None = None) -> Chat:
        ...

    def start(self, message: str, *, agent: str | None = None, title: str | None = None, attachments: Iterable[str] | None = None) -> ChatReceipt:
        """Makes a chat, and sends its first message."""
        ...

    def send(self, chat: str | Annotated[Mapping[str, Any], "{chat_id}"], message: str, *, attachments: Iterable[str] | None = None) -> ChatReceipt:
        ...

    def continue_(self, chat: str | Annotated[Mapping[str, Any], "{chat_id}"], message: str, *, attachments: Iterable[str] | None = None) -> ChatReceipt:
        """The same as `send`."""
        ...


chat: _Chat


class _Workspace:
    """This agent's checkout, and then the worktrees of the others in its repository."""

    def list(self) -> builtins.list[Checkout]:
        ...


workspace: _Workspace


class _Turn:
    """The turn's own tools. Once one has ended the turn, every further call is refused."""

    def finish(self, summary: str | None = None, *, reply_message_id: str | None = None) -> Finished:
        ...

    def wait(self, note: str, *, after: Time | None = None, task_id: str | None = None, job_id: str | None = None, timeout: Time | None = None) -> TurnWaitResult:
        """Needs full access."""
        ...

    def remind(self, after: Time, note: str) -> TurnRemindResult:
        """Needs full access."""
        ...

    def save_notes(self, notes: str) -> TurnSaveNotesResult:
        ...

    def todo(self, items: Iterable[Annotated[Mapping[str, Any], "{text, status?}"]] | None = None, *, done: Iterable[int] | None = None) -> TurnTodoResult:
        ...

    def clarify(self, question: str) -> TurnClarifyResult:
        ...

    def get_workspace(self) -> TurnGetWorkspaceResult:
        ...

    def list_workspaces(self) -> TurnListWorkspacesResult:
        ...

    def lock_files(self, paths: Iterable[StrPath], *, ttl: Time | None = None) -> TurnLockFilesResult:
        ...

    def unlock_files(self, paths: Iterable[StrPath] | None = None) -> TurnLockFilesResult:
        ...

    def list_locks(self) -> TurnListLocksResult:
        ...

    def answer_user(self, answer: str) -> NoReturn:
        """Refused: a planning turn is ended by a direct call."""
        ...

    def submit_plan(self, plan: Any) -> NoReturn:
        """Likewise."""
        ...


turn: _Turn


host: Any


db: Any


ui: Any


integrations: Any


class _Csv:
    """CSV and TSV tables. Every cell is a string, and empty rows are passed over."""

    def parse(self, source: str | builtins.bytes | Iterable[str | builtins.bytes], *, delimiter: str | None = None, header: bool | Iterable[str] | None = None, skip_rows: int | None = None, encoding: str | None = None) -> builtins.list[Any]:
        """delimiter: By default, whichever of `,` `;` `|` and a tab fits.
        header: True by default. False gives arrays, and names stand for a header that the file lacks.
        skip_rows: How many lines come before the header.
        encoding: Of bytes that are not UTF-8 and have no byte order mark, such as `windows-1252`.
        """
        ...

    def rows(self, source: str | builtins.bytes | Iterable[str | builtins.bytes], *, delimiter: str | None = None, header: bool | Iterable[str] | None = None, skip_rows: int | None = None, encoding: str | None = None) -> Iterator[Any]:
        """One row at a time. For a file of any size: `for row in csv.rows(fs.stream(path))`.
        
        delimiter: By default, whichever of `,` `;` `|` and a tab fits.
        header: True by default. False gives arrays, and names stand for a header that the file lacks.
        skip_rows: How many lines come before the header.
        encoding: Of bytes that are not UTF-8 and have no byte order mark, such as `windows-1252`.
        """
        ...

    def stringify(self, rows: Iterable[Any], *, delimiter: str | None = None, columns: Iterable[str] | None = None, header: bool | None = None, formulas: bool | None = None) -> str:
        """Text that a spreadsheet would take for a formula gets a `'` before it, unless `formulas` is set."""
        ...


csv: _Csv


class _Xlsx:
    """Excel spreadsheets and workbooks. It reads xlsx, xlsm, xlsb, xls and ods."""

    def read(self, data: builtins.bytes) -> builtins.list[XlsxReadResult]:
        """`rows[0][0]` is A1, and a header is a row like any other. A date is ISO text, and a formula its saved value."""
        ...

    def write(self, sheets: Iterable[Annotated[Mapping[str, Any], "{name?, rows, columns?, formats?, bold_header?, hidden?}"]]) -> builtins.bytes:
        """A cell may be a Date, or `{ formula: "SUM(A1:A3)" }`. A string is always text. Objects get a header row."""
        ...


xlsx: _Xlsx


class _Sqlite:
    """SQL on a SQLite database in memory: for a .db file, or to join and group tables."""

    def open(self, data: builtins.bytes | None = None) -> Database:
        ...


sqlite: _Sqlite


class _Yaml:
    """YAML 1.2, with `<<` merges. Comments are not kept, so change a file's value with `fs.edit`."""

    def parse(self, text: str | builtins.bytes, *, tags: bool | None = None) -> Any:
        """With `tags`, a tag such as `!Ref x` is `{ "!Ref": "x" }`."""
        ...

    def parse_all(self, text: str | builtins.bytes, *, tags: bool | None = None) -> builtins.list[Any]:
        """Each document of a file that has several."""
        ...

    def stringify(self, value: Any) -> str:
        ...


yaml: _Yaml


class _Toml:
    """TOML. A date is ISO text. Comments are not kept, so change a file's value with `fs.edit`."""

    def parse(self, text: str | builtins.bytes) -> Any:
        ...

    def stringify(self, value: Any) -> str:
        ...


toml: _Toml


class _Xml:
    """XML, such as JUnit reports, feeds and pom.xml. It loads and expands no entity, and keeps no comment."""

    def parse(self, text: str | builtins.bytes) -> XmlElement:
        """Gives the root element."""
        ...

    def stringify(self, root: Annotated[Mapping[str, Any], "{name, attributes?, children?, text?}"]) -> str:
        ...


xml: _Xml


class _Html:
    """HTML pages, and Markdown."""

    def select(self, text: str, selector: str) -> builtins.list[HtmlSelectResult]:
        """The elements that match a CSS selector. `html` is the whole element, and can be selected from again."""
        ...

    def tables(self, text: str) -> builtins.list[builtins.list[builtins.list[str]]]:
        """Each table, as rows of cells."""
        ...

    def to_markdown(self, text: str) -> str:
        """A page's content, without its navigation."""
        ...

    def from_markdown(self, text: str, *, html: bool | None = None) -> str:
        """HTML in the Markdown stays text, unless `html` is set."""
        ...


html: _Html


class _Zip:
    """Zip archives: unzip and pack. A docx, pptx or xlsx file is one too."""

    def read(self, data: builtins.bytes, *, paths: Iterable[StrPath] | None = None) -> builtins.list[ArchivedFile]:
        """Its files, or with `paths` only those. Folders are left out."""
        ...

    def list(self, data: builtins.bytes) -> builtins.list[ZipListResult]:
        """Unpacks nothing."""
        ...

    def write(self, files: Iterable[Annotated[Mapping[str, Any], "{path, content?, mode?, size?, link?, bytes?}"]]) -> builtins.bytes:
        ...


zip: _Zip


class _Tar:
    """Tar archives. It reads .tar.gz, .tar.xz and .tar.bz2 as well; to write one, use `gzip.compress(tar.write(files))`."""

    def read(self, data: builtins.bytes, *, paths: Iterable[StrPath] | None = None) -> builtins.list[ArchivedFile]:
        """Its files, or with `paths` only those. Folders are left out."""
        ...

    def list(self, data: builtins.bytes) -> builtins.list[ZipListResult]:
        """Unpacks nothing."""
        ...

    def write(self, files: Iterable[Annotated[Mapping[str, Any], "{path, content?, mode?, size?, link?, bytes?}"]]) -> builtins.bytes:
        ...


tar: _Tar


class _Gzip:
    """Gzip compression, as in .gz files. It also reads xz and bzip2."""

    def compress(self, content: str | builtins.bytes) -> builtins.bytes:
        ...

    def decompress(self, data: builtins.bytes) -> builtins.bytes:
        ...


gzip: _Gzip


class _Diff:
    """Comparing two texts."""

    def unified(self, before: str, after: str, *, path: StrPath | None = None, context: int | None = None) -> str:
        """A unified diff that `fs.apply_patch` and git accept. Empty if they are the same."""
        ...


diff: _Diff


class _Image:
    """Pictures and photos: resize, crop, convert, draw a chart from SVG, and show one to the model."""

    def info(self, data: builtins.bytes) -> ImageInfoResult:
        ...

    def convert(self, data: builtins.bytes, *, width: int | None = None, height: int | None = None, fit: Literal["fill", "inside", "cover"] | None = None, crop: Annotated[Mapping[str, Any], "{x, y, width, height}"] | None = None, format: ImageFormat | None = None, quality: int | None = None, page: int | None = None) -> builtins.bytes:
        """Crops, and then scales. One side alone keeps the shape; with both, `fit` is `fill` by default.
        
        quality: For JPEG, from 1 to 100: 85 by default.
        page: Of a TIFF that has several, from 1.
        """
        ...

    def from_svg(self, text: str | builtins.bytes, *, width: int | None = None) -> builtins.bytes:
        """Gives a PNG. Text is set in DejaVu Sans, which has no Chinese, Japanese or Korean."""
        ...

    def show(self, data: str | builtins.bytes) -> None:
        """Puts a picture or an SVG among the outcome's `images`, which the model sees. A run can show 10."""
        ...


image: _Image
