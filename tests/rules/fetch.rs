//! `fetch` through the Rust API. `tests/mcp/fetching.js` has what needs more than a fixed reply.

use serde_json::json;
use turnbox::Access::{Approval, Full};
use turnbox::ErrorCode::{Blocked, PermissionDenied};
use turnbox::{Decision, Mode, Script};

use crate::person::Person;
use crate::sandbox::{Sandbox, assert_says, error_of, refusal, value_of, wait, with_sdk};
use crate::web::serve;

#[test]
fn a_redirect_is_judged_before_it_is_followed() {
    let person = Person::default();
    let sandbox = Sandbox::hosted(|host| host.approver(person.clone()));
    let server = serve(|path| match path {
        "/open" => (302, "Location: /closed\r\n", Vec::new()),
        _ => (200, "", "inside".into()),
    });
    let (url, open) = (format!("{}/open", server.url), "allow http(127.0.0.1/open)");
    for (rules, code, words) in [
        (&[open][..], Blocked, "this machine"),
        (&["allow http(127.0.0.1)", "deny http(*/closed)"], PermissionDenied, "http(*/closed)"),
        (&[open, "ask http(127.0.0.1/closed)"], PermissionDenied, "said no"),
    ] {
        person.will_say(&[Decision::No, Decision::No]);
        let turn = sandbox.ruled(Full, rules);
        assert_says(&refusal(&turn, "web_fetch", json!({ "url": url })), code, words);
        assert_says(
            &error_of(wait(turn.run_code(with_sdk(&format!("await fetch('{url}')"))))),
            code,
            words,
        );
    }
    assert!(server.heard.lock().unwrap().iter().all(|head| head.starts_with("GET /open ")));
}

#[test]
fn a_run_that_is_staged_sends_only_what_changes_nothing() {
    let (sandbox, server) = (Sandbox::new(), serve(|_| (200, "", "here".into())));
    let turn = sandbox.ruled(Approval, &["allow http(127.0.0.1)"]);
    let run = |method| {
        let code = format!("(await fetch('{}', {{ method: '{method}' }})).text()", server.url);
        wait(turn.run_code(Script::new(with_sdk(&code)).mode(Mode::DryRun)))
    };
    assert_eq!(value_of(run("GET")), "here");
    assert_says(&error_of(run("DELETE")), PermissionDenied, "staged");
    assert_eq!(server.heard.lock().unwrap().len(), 1);
}

#[test]
fn an_embedder_gives_a_secret_to_the_turns_that_list_it() {
    let server = serve(|_| (200, "", "it is swordfish".into()));
    let sandbox = Sandbox::hosted(|host| host.secret("key", "swordfish", ["127.0.0.1"]));
    let grant = super::with_rules(sandbox.grant(Approval), &["allow http(127.0.0.1)"]);
    let code = format!(
        "(await fetch('{}', {{ headers: {{ key: '{{{{secret:key}}}}' }} }})).text()",
        server.url
    );
    let run = |grant| wait(sandbox.host.begin_turn(grant).unwrap().run_code(with_sdk(&code)));
    assert_says(&error_of(run(grant.clone())), PermissionDenied, "no secret `key`");
    assert_eq!(value_of(run(grant.secrets(["key"]))), "it is [redacted]");
    assert!(server.heard.lock().unwrap()[0].contains("key: swordfish"));
}
