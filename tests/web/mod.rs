//! Fetching and searching, against servers that the tests start on loopback.

mod services;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, BinaryFile, Blocked, Timeout, TooLarge, Unavailable};
use turnbox::{Access, Error, ErrorCode, Grant, SearchProvider, SearchQuery, SearchResult, Switch};

use crate::documents::{Pdf, line};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, error_of, value_of, wait, with_sdk};

pub struct Server {
    pub url: String,
    /// The head of each request.
    pub heard: Arc<Mutex<Vec<String>>>,
}

/// A status, more lines for the head, and a body.
type Reply = (u16, &'static str, Vec<u8>);

/// A status of 0 is no answer at all.
pub fn serve(answer: impl Fn(&str) -> Reply + Send + 'static) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server =
        Server { url: format!("http://{}", listener.local_addr().unwrap()), heard: Arc::default() };
    let (heard, mut held) = (server.heard.clone(), Vec::new());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, headers, body) = answer(head[0].split(' ').nth(1).unwrap());
            heard.lock().unwrap().push(head.join("\n"));
            let head = format!(
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n",
                body.len()
            );
            match status {
                0 => held.push(stream),
                _ => drop(stream.write_all(&[head.as_bytes(), &body].concat())),
            }
        }
    });
    server
}

fn open() -> Sandbox {
    let mut limits = Sandbox::limits();
    (limits.web_bytes, limits.web_timeout) = (1 << 20, Duration::from_secs(3));
    Sandbox::hosted(|host| host.allow_private_urls(true).limits(limits))
}

/// In a turn that is read-only and has no workspace.
fn fetch(sandbox: &Sandbox, url: &str, offset: impl Into<Value>) -> Result<Value, Error> {
    wait(
        sandbox
            .host
            .begin_turn(Grant::new())
            .unwrap()
            .call("web_fetch", json!({ "url": url, "offset": offset.into() })),
    )
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6)
}

const HTML: &str = "Content-Type: text/html\r\n";

#[test]
fn a_script_sends_nothing_that_it_has_read_below_full_access() {
    let server = serve(|_| (200, HTML, "page".into()));
    let sandbox = open().with([("notes", "private")]);
    let fetch = format!("await actions.run('web_fetch', {{ url: '{}/' }})", server.url);
    let download = fetch.replace("web_fetch", "web_download");
    let agent = |access| sandbox.host.begin_turn(sandbox.grant(access).agent("a")).unwrap();
    let run = |access, code: String| wait(agent(access).run_code(with_sdk(&code)));
    for reading in [
        "await fs.read('notes')",
        "await fs.search('p')",
        "await fs.edit('notes', 'privat!', '').catch(() => {})",
        "await actions.run('workspace_read', { path: 'notes' })",
        "await actions.listRuns()",
    ] {
        for sending in [&fetch, &download] {
            let error = error_of(run(Access::Approval, format!("{reading}; {sending}")));
            assert_says(&error, ErrorCode::PermissionDenied, "has read something");
        }
    }
    sandbox.put("saved.js", with_sdk(&fetch));
    let saved = wait(agent(Access::Approval).run_code(turnbox::Script::saved("saved.js")));
    assert_says(&error_of(saved), ErrorCode::PermissionDenied, "has read something");
    assert!(server.heard.lock().unwrap().is_empty());

    value_of(run(
        Access::Approval,
        format!("{fetch}; await fs.write('a', ''); {fetch}; await fs.read('a')"),
    ));
    value_of(run(Access::Full, format!("await fs.read('notes'); {fetch}")));
    assert_eq!(server.heard.lock().unwrap().len(), 3);
}

#[test]
fn each_kind_of_response_becomes_text() {
    let page = "<title>The title</title><style>p {}</style><nav>Menu</nav><script>alert(1)</script><h2>Part</h2>\
        <p>A <a href='/b'>link</a> &amp; <b>more</b><img src='data:image/png;base64,AAAA'><div hidden>no</div><ul><li>one</ul><pre><code>a  b</code></pre>";
    let utf_16: Vec<_> = "\u{feff}é語".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Reply, &str); 10] = [
        (
            (200, HTML, page.into()),
            "# The title\n\n## Part\n\nA [link](/b) & **more**\n\n- one\n\n```\na  b\n```",
        ),
        (
            (200, "Content-Type: application/json\r\n", r#"{"a":  "<b>"}"#.into()),
            r#"{"a":  "<b>"}"#,
        ),
        ((404, "Content-Type: text/plain\r\n", "gone".into()), "gone"),
        ((200, "Content-Type: text/plain; Charset=\"ISO-8859-1\"\r\n", b"caf\xE9".into()), "café"),
        ((200, HTML, b"<meta charset=shift_jis><p>\x93\xFA\x96\x7B".into()), "日本"),
        (
            (200, "Content-Type: text/xml\r\n", b"<?xml encoding='koi8-r'?>\xC4\xC1".into()),
            "<?xml encoding='koi8-r'?>да",
        ),
        ((200, "Content-Type: text/plain; charset=utf-8\r\n", utf_16), "é語"),
        ((200, "Content-Encoding: deflate\r\n", deflated(b"<!DOCTYPE html><p>packed")), "packed"),
        (
            (
                200,
                "Content-Type: application/octet-stream\r\n",
                Pdf::of([line(50, 700, "printed")]).bytes(),
            ),
            "[Page 1 of 1]\nprinted\n\n",
        ),
        ((204, "", Vec::new()), ""),
    ];
    let (sandbox, replies) = (open(), cases.clone());
    let server = serve(move |path| replies[path[1..].parse::<usize>().unwrap()].0.clone());
    for (index, ((status, ..), text)) in cases.into_iter().enumerate() {
        let fetched = fetch(&sandbox, &format!("{}/{index}", server.url), 0).unwrap();
        assert_eq!(
            (&fetched["status"], &fetched["text"], &fetched["next_offset"]),
            (&json!(status), &json!(text), &Value::Null)
        );
    }
}

#[test]
fn a_long_page_is_fetched_once_and_read_in_pieces() {
    let text: String = (0..9000).map(|number| format!("é{number} ")).collect();
    let (sandbox, body) = (open(), text.clone());
    let server = serve(move |path| match path {
        "/a/start" => (302, "Location: ../b?x=1\r\n", Vec::new()),
        _ => (200, "Content-Type: text/plain\r\n", body.clone().into()),
    });
    let page = |offset: &Value| {
        offset
            .is_number()
            .then(|| fetch(&sandbox, &format!("{}/a/start", server.url), offset.clone()).unwrap())
    };
    let pages: Vec<_> =
        std::iter::successors(page(&json!(0)), |last| page(&last["next_offset"])).collect();
    assert_eq!(pages.iter().map(|page| page["text"].as_str().unwrap()).collect::<String>(), text);
    assert_eq!((pages.len(), &pages[0]["url"]), (3, &json!(format!("{}/b?x=1", server.url))));
    assert_eq!(server.heard.lock().unwrap().len(), 2);
    assert_says(&fetch(&sandbox, &server.url, 999_999).unwrap_err(), BadRequest, "characters");
}

#[test]
fn a_response_that_cannot_be_given_says_why() {
    let server = serve(|path| match path {
        "/loop" => (307, "Location: /loop\r\n", Vec::new()),
        "/file" => (302, "Location: file:///notes.txt\r\n", Vec::new()),
        "/bomb" => (200, "Content-Encoding: deflate\r\n", deflated(&vec![b'a'; 2 << 20])),
        "/corrupt" => (200, "Content-Encoding: gzip\r\n", "not gzip at all".into()),
        "/image" => (200, "Content-Type: image/png\r\n", b"\x89PNG\r\n\x1A\n\0".into()),
        _ => (0, "", Vec::new()),
    });
    let sandbox = open();
    for (path, code, words) in [
        ("loop", Unavailable, "more than 10 times"),
        ("file", Blocked, "file:///notes.txt"),
        ("bomb", TooLarge, "1 MiB"),
        ("corrupt", Unavailable, "broke off"),
        ("image", BinaryFile, "image/png"),
        ("silent", Timeout, "3s"),
    ] {
        assert_says(
            &fetch(&sandbox, &format!("{}/{path}", server.url), 0).unwrap_err(),
            code,
            words,
        );
    }
    for url in ["", "notes.txt", "file:///notes.txt", "data:,x"] {
        assert_says(&fetch(&sandbox, url, 0).unwrap_err(), BadRequest, "https://");
    }
}

#[test]
fn our_own_server_is_out_of_reach_until_the_operator_allows_it() {
    let (sandbox, server) = (Sandbox::new(), serve(|_| (200, "", "here".into())));
    for host in ["127.0.0.1", "localhost", "0x7f.1"] {
        let refusal = fetch(&sandbox, &server.url.replace("127.0.0.1", host), 0).unwrap_err();
        assert_says(&refusal, Blocked, "tools.allow_private_urls");
    }
    assert!(server.heard.lock().unwrap().is_empty());
    sandbox.put("../home/config.yaml", "tools: {allow_private_urls: true}");
    assert_eq!(
        sandbox.turnbox(&["call", "fetch_url", &json!({ "url": server.url }).to_string()]).json()["text"],
        "here"
    );
}

/// Searches through the binary, with only these variables for it.
fn search(sandbox: &Sandbox, variables: &[(&str, &str)], query: &str) -> Value {
    let mut command = sandbox.program(BINARY);
    command
        .env_remove("BRAVE_API_KEY")
        .env_remove("SEARXNG_URL")
        .env("NO_PROXY", "*")
        .envs(variables.iter().copied());
    Printed::from(
        command
            .args(["call", "web_search", &json!({ "query": query, "limit": 1 }).to_string()])
            .output()
            .unwrap(),
    )
    .json()
}

#[track_caller]
fn assert_fails(result: &Value, code: &str, words: &str) {
    assert!(
        result["error"]["code"] == code
            && result["error"]["message"].as_str().unwrap().contains(words),
        "{result}"
    );
}

fn query_of(path: &str) -> &str {
    path.split(['=', '&']).nth(1).unwrap()
}

#[test]
fn searxng_is_asked_for_json() {
    let server = serve(|path| {
        match query_of(path) {
        "nothing" => (200, "", r#"{"results": [], "unresponsive_engines": []}"#.into()),
        "down" => (200, "", r#"{"results": [], "unresponsive_engines": [["bing", "timeout"]]}"#.into()),
        "html" => (403, "", "Forbidden".into()),
        "often" => (429, "Retry-After: 7\r\n", Vec::new()),
        _ => (200, "", r#"{"results": [{"title": "T", "url": "https://a.example/", "content": "C"}, {"url": "x"}]}"#.into()),
    }
    });
    let (sandbox, base) = (Sandbox::new(), format!("{}/searx/", server.url));
    let found = |query| search(&sandbox, &[("SEARXNG_URL", &base)], query);
    assert_eq!(
        found("a&b=é #"),
        json!({ "results": [{ "title": "T", "url": "https://a.example/", "snippet": "C" }] })
    );
    assert!(
        server.heard.lock().unwrap()[0]
            .starts_with("GET /searx/search?q=a%26b%3D%C3%A9+%23&format=json ")
    );
    assert_eq!(found("nothing"), json!({ "results": [] }));
    assert_fails(&found("down"), "unavailable", "bing");
    assert_fails(&found("html"), "unavailable", "search.formats");
    assert_fails(&found("often"), "busy", "in 7 s");
    assert_fails(&search(&sandbox, &[], "x"), "unavailable", "BRAVE_API_KEY or SEARXNG_URL");
}

#[test]
fn brave_gets_its_key_and_no_guest_does() {
    let server = serve(|path| {
        match query_of(path) {
        "nothing" => (200, "", r#"{"type": "search"}"#.into()),
        "key" => (422, "", r#"{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}"#.into()),
        "often" => (429, "X-RateLimit-Reset: 1, 86400\r\n", r#"{"error": {"detail": "swordfish is over its limit"}}"#.into()),
        _ => (200, "", r#"{"web": {"results": [{"title": "Q&amp;A", "url": "https://a.example/", "description": "it&#x27;s"}]}}"#.into()),
    }
    });
    let sandbox = Sandbox::new();
    sandbox.put(
        "../home/config.yaml",
        format!("tools: {{web_search: {{provider: brave, url: '{}', key_env: LION}}}}", server.url),
    );
    let found = |query| search(&sandbox, &[("LION", "swordfish")], query);
    assert_eq!(
        found("x")["results"],
        json!([{ "title": "Q&A", "url": "https://a.example/", "snippet": "it's" }])
    );
    assert!(server.heard.lock().unwrap()[0].contains("x-subscription-token: swordfish"));
    assert_eq!(found("nothing")["results"], json!([]));
    assert_fails(&found("key"), "unavailable", "check LION");
    assert_fails(&found("often"), "busy", "([redacted] is over its limit). Try again in 1 s");
    assert_fails(&search(&sandbox, &[], "x"), "unavailable", "set LION");

    let mut command = sandbox.program(BINARY);
    command.env("LION", "swordfish").args([
        "call",
        "shell_exec",
        r#"{"command": "env | grep swordfish; echo"}"#,
        "--access",
        "full",
    ]);
    assert_eq!(Printed::from(command.output().unwrap()).json()["stdout"], "\n");
}

#[test]
fn an_embedder_supplies_a_provider() {
    struct Echo;
    impl SearchProvider for Echo {
        async fn search(&self, query: SearchQuery) -> Result<Vec<SearchResult>, Error> {
            Ok(vec![SearchResult::new(query.text, "https://a.example/", ""); 50])
        }
    }
    let sandbox = Sandbox::hosted(|host| host.search_provider(Echo));
    let titles = sandbox.value("(await actions.run('web_search', { query: 'q', limit: 2 })).output.results.map((found) => found.title)");
    assert_eq!(titles, json!(["q", "q"]));
}

#[test]
fn a_page_keeps_its_meaning() {
    const CASES: [(&[u8], &str); 11] = [
        (
            b"<table><tr><th>Item<th>2023<th>2024<tr><th rowspan=2>Sales<td>1|0<td>12<tr><td colspan=2>none</table>",
            "| Item | 2023 | 2024 |\n| --- | --- | --- |\n| Sales | 1\\|0 | 12 |\n| Sales | none |  |",
        ),
        (b"<table><tr><th>Country<td>France</table>", "|  |  |\n| --- | --- |\n| Country | France |"),
        (b"<table><tr><td><h2>Left</h2><td>Right</table>", "## Left\n\nRight"),
        (b"10<sup>6</sup> for <del>$20</del> $10 in a_b", "10^(6) for ~~$20~~ $10 in a_b"),
        (b"<h2><button>How?</button></h2><button>Copy</button><ul><li hidden>no<li>yes</ul>", "## How?\n\n- yes"),
        (b"<main hidden>old</main><div hidden id='S:0'>streamed</div>", "streamed"),
        (b"<a href='/c?a=1&amp;b=2'><p>Card</p><p>body</p></a><p><a href='data:,x'>inline</a>", "[Card body](/c?a=1&b=2)\n\ninline"),
        (b"<script src='a.js'/><base href='/docs/'><p>one<p>two", "(Relative links start from /docs/)\n\none\n\ntwo"),
        (b"<p>` a_b<pre><code>\\& \\_</code></pre>", "\\` a_b\n\n```\n\\& \\_\n```"),
        (b"<div id=app></div><script src=app.js></script>", "(This page may need JavaScript to show its content.)"),
        (b"caf\xC3\xA9 \xE2\x82\xAC \xFF", "café € \u{FFFD}"),
    ];
    let sandbox = open();
    let server = serve(|path| (200, HTML, CASES[path[1..].parse::<usize>().unwrap()].0.into()));
    let texts = (0..CASES.len()).map(|index| {
        fetch(&sandbox, &format!("{}/{index}", server.url), 0).unwrap()["text"].take()
    });
    assert_eq!(texts.collect::<Vec<_>>(), CASES.map(|(_, text)| text));
}

#[test]
fn a_download_is_a_new_file_and_needs_both_the_web_and_leave_to_write() {
    let server = serve(|path| (if path == "/gone" { 404 } else { 200 }, "", vec![0, 0xFF, b'\r']));
    let sandbox = open();
    let download = |grant: Grant, page: &str| {
        let input = json!({ "url": format!("{}/{page}", server.url), "path": "new/a.bin" });
        wait(sandbox.host.begin_turn(grant).unwrap().call("web_download", input))
    };
    let writer = || sandbox.grant(Access::Approval);
    for grant in [sandbox.grant(Access::ReadOnly), writer().without(Switch::Web)] {
        assert_eq!(download(grant, "").unwrap_err().code, ErrorCode::PermissionDenied);
    }
    assert!(server.heard.lock().unwrap().is_empty());
    assert_says(&download(writer(), "gone").unwrap_err(), Unavailable, "404");

    let saved = download(writer(), "").unwrap();
    assert_eq!((sandbox.bytes("new/a.bin"), &saved["size"]), (vec![0, 0xFF, b'\r'], &json!(3)));
    assert!(download(writer(), "").unwrap_err().message.contains("exists"));
    sandbox.call("workspace_undo", json!({ "change_id": saved["change_id"] })).unwrap();
    assert!(!sandbox.has("new"));
}
