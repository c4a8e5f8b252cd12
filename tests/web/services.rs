//! What real sites and search services do.

use serde_json::json;
use turnbox::ErrorCode::{Blocked, Busy, Unavailable};
use turnbox::{Access, SshSandbox};

use super::{HTML, assert_fails, fetch, open, query_of, search, serve};
use crate::sandbox::{Sandbox, assert_says, refusal};

#[test]
fn formulas_code_tabs_and_icons_survive() {
    let math = "<math><semantics><msup><mi>x</mi><mn>2</mn></msup>";
    let katex = format!(
        "<span class=katex><span class=katex-mathml>{math}<annotation encoding=application/x-tex>x^2\
         </annotation></semantics></math></span><span class=katex-html aria-hidden=true>x2</span></span>"
    );
    for (page, expected) in [
        (katex, "$x^2$"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>".into(), r"$\frac{1}{2}$"),
        ("<pre>a_b  *c*\n  d</pre>".into(), "```\na_b  *c*\n  d\n```"),
        ("<pre>$ <b>run</b> <code>it</code> <span title=Operator>+=</span></pre>".into(), "```\n$ run it +=\n```"),
        ("<span title='below zero'>−</span>5 <i title=Yes aria-hidden=true></i>".into(), "−5 Yes"),
        ("<math><mfenced open=[ close=)><mn>0</mn><mn>1</mn></mfenced></math>".into(), "$[0, 1)$"),
        (
            "<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>".into(),
            "${}_{6}^{14}C$",
        ),
        ("<span class=MathJax>x2</span><script type=math/tex>x^2</script>.".into(), "$x^2$.\n\n(This page may need JavaScript to show its content.)"),
        ("<ul><li><input type=checkbox checked>Done</ul>".into(), "- [x] Done"),
        ("<div role=tabpanel hidden>On Windows</div>".into(), "On Windows"),
        ("<p>Export: <svg aria-label=Yes><path/></svg>".into(), "Export: Yes"),
    ] {
        let server = serve(move |_| (200, HTML, page.clone().into()));
        assert_eq!(fetch(&open(), &server.url, 0).unwrap()["text"], expected);
    }
}

#[test]
fn a_page_that_states_no_encoding_is_not_guessed_at() {
    let (sandbox, server) = (open(), serve(|_| (200, HTML, b"<p>caf\xe9".into())));
    let page = fetch(&sandbox, &server.url, 0).unwrap();
    assert!(page["warning"].as_str().unwrap().contains("states no encoding"), "{page}");
    let page =
        sandbox.call("web_fetch", json!({ "url": server.url, "encoding": "latin1" })).unwrap();
    assert!(page["text"] == "café" && page["warning"].is_null(), "{page}");
}

#[test]
fn a_download_is_the_file_itself_or_nothing() {
    const GZIP: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03K\x04\0C\xbe\xb7\xe8\x01\0\0\0";
    let server = serve(|path| match path {
        "/soon" => (202, "", "Preparing".into()),
        "/part" => (206, "", "a".into()),
        _ => (200, "Content-Encoding: gzip\r\n", GZIP.into()),
    });
    let sandbox = open();
    let input = |name: &str| json!({ "url": format!("{}/{name}", server.url), "path": name });

    let remote = turnbox::Sandbox::Ssh(SshSandbox::default());
    let turn = sandbox.host.begin_turn(sandbox.grant(Access::Full).sandbox(remote)).unwrap();
    assert_says(&refusal(&turn, "web_download", input("a")), Blocked, "another machine");
    assert!(server.heard.lock().unwrap().is_empty());

    assert_says(&sandbox.call("web_download", input("soon")).unwrap_err(), Busy, "202");
    assert_says(&sandbox.call("web_download", input("part")).unwrap_err(), Unavailable, "206");
    assert!(sandbox.tree().is_empty());
    for (name, bytes) in [("a.tar.gz", GZIP), ("page.html", b"a")] {
        sandbox.call("web_download", input(name)).unwrap();
        assert_eq!(sandbox.bytes(name), bytes);
    }
    assert!(server.heard.lock().unwrap().iter().all(|head| head.contains("accept: */*")));
}

#[test]
fn the_audit_has_a_fetchs_target_and_calls_a_blocked_one_refused() {
    let (sandbox, server) = (Sandbox::new(), serve(|_| (200, "", Vec::new())));
    let input = json!({ "url": format!("{}/a?key=private", server.url) }).to_string();
    assert_eq!(sandbox.turnbox(&["call", "web_fetch", &input]).status, Some(1));
    let event = sandbox.turnbox(&["audit", "--json"]).json();
    assert_eq!(json!([event["target"], event["allowed"]]), json!([server.url + "/a", false]));
}

#[test]
fn searxng_is_given_no_commands_and_its_answers_are_kept() {
    let server = serve(|path| match query_of(path) {
        "css+%22%3Ahas%22" => {
            (200, "", r#"{"results": [], "answers": [{"answer": "A", "url": "u"}]}"#.into())
        }
        "rome" => (
            200,
            "",
            r#"{"results": [], "infoboxes": [{"infobox": "Rome", "id": "u", "content": "C"}]}"#
                .into(),
        ),
        _ => (429, "", "Too Many Requests".into()),
    });
    let sandbox = Sandbox::new();
    let found = |query| search(&sandbox, &[("SEARXNG_URL", &server.url)], query);
    assert_eq!(found("css :has")["results"][0]["snippet"], "A");
    assert_eq!(found("rome")["results"], json!([{ "title": "Rome", "url": "u", "snippet": "C" }]));
    assert_fails(&found("often"), "busy", "pass_ip");
    let head = &server.heard.lock().unwrap()[0];
    assert!(["text/html", "accept-language", "gzip"].iter().all(|needed| head.contains(needed)));
}

#[test]
fn brave_corrects_nothing_unseen_and_a_spent_month_is_not_a_second() {
    let server = serve(|path| match query_of(path) {
        "spent" => {
            (429, "X-RateLimit-Remaining: 1, 0\r\nX-RateLimit-Reset: 1, 86400\r\n", Vec::new())
        }
        _ => (200, "", r#"{"query": {"altered": "turbo"}}"#.into()),
    });
    let (sandbox, url) = (Sandbox::new(), &server.url);
    sandbox.put(
        "../home/config.yaml",
        format!("tools: {{web_search: {{provider: brave, url: '{url}'}}}}"),
    );
    let found = |query| search(&sandbox, &[("BRAVE_API_KEY", "swordfish")], query);
    assert!(found("turnbox")["warning"].as_str().unwrap().contains("`turbo`"));
    assert!(server.heard.lock().unwrap()[0].contains("spellcheck=false"));
    assert_fails(&found("spent"), "unavailable", "24 h");
}
