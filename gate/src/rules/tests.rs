use serde_json::json;

use super::*;

fn only(stance: Stance, rule: &str) -> Rules {
    let mut rules = Rules::default();
    rules.add(stance, rule.parse().unwrap());
    rules.in_workspace("/ws", |_| None)
}

/// How a rule matches something.
#[derive(Debug, PartialEq)]
enum Match {
    Never,
    /// To deny it, and not to allow it.
    Widely,
    Surely,
}
use Match::{Never, Surely, Widely};

fn matching(rule: &str, aim: &Aim) -> Match {
    let is_denied = only(Stance::Deny, rule).restriction(aim).is_some();
    match (is_denied, only(Stance::Allow, rule).allowing(&[]).of(aim).is_some()) {
        (false, false) => Never,
        (true, false) => Widely,
        (true, true) => Surely,
        (false, true) => panic!("{rule} allows what it would not deny"),
    }
}

#[test]
fn a_rule_that_does_not_parse_says_why_and_gives_an_example() {
    for (rule, why, example) in [
        (".env", "a kind", "read(**/*.pem)"),
        ("read()", "a pattern", "read(**/*.pem)"),
        ("Bash(ls)", "the kinds are", "command(cargo test *)"),
        ("read(!a)", "undoes", "read("),
        ("write(../a)", "no `..`", "write("),
        (r"read(keys\a)", "forward slashes", "read("),
        ("read(.env, *.pem)", "one pattern", "read("),
        ("read(.env *.pem)", "one pattern", "read("),
        ("read(.env),read(*.pem)", "one pattern", "read("),
        ("read('private/')", "quotation marks", "read("),
        ("read($HOME/a)", "`~/`", "read("),
        ("http(POST)", "a host must follow", "http(GET"),
        ("command(A=1 *)", "name a program", "command("),
        ("read([a)", "unclosed", "read("),
        ("read(a\nb)", "one line", "read("),
        ("command(a && b)", "one program", "command("),
        ("command(echo 'a)", "not closed", "command("),
        ("http(https://a.example)", "no `https://`", "http(GET"),
        ("http(a.example:web)", "port", "http(GET"),
        ("http(*example.com)", "a host is", "http(GET"),
        ("http(10.0.*)", "a host is", "http(GET"),
        ("action(a b)", "no condition", "action("),
        ("action(a b!=c)", "no condition", "action("),
    ] {
        let message = rule.parse::<Rule>().unwrap_err().message;
        assert!(message.contains(why) && message.contains(example), "{message}");
    }
}

#[test]
fn paths_match_as_in_gitignore() {
    for (pattern, path, expected) in [
        (".env", "a/b/.env", Surely),
        (".env", "a/.ENV", Widely),
        (".env", ".env. ", Widely),
        (".env", ".envy", Never),
        ("/.env", "a/.env", Never),
        ("./a.txt", "a.txt", Surely),
        ("private/", "x/private/deep/a", Surely),
        ("docs/*.md", "docs/a/b.md", Never),
        ("docs/**/*.{md,txt}", "docs/a/b.txt", Surely),
        ("caf\u{e9}", "cafe\u{301}", Widely),
        ("#notes", "#notes", Surely),
        (".", "any/thing", Surely),
        ("*.pem", "/etc/a.pem", Widely),
        ("ws/", "/ws", Never),
        ("My Notes (old)/", "My Notes (old)/a", Surely),
        ("/etc/**", "/etc/a", Never),
        ("//etc/**", "/etc/a", Surely),
        ("//ws/a", "a", Surely),
        ("a.txt", ".git/objects/ab/cd", Widely),
    ] {
        let aim = Aim::Path(PathUse::Read, path.into());
        assert_eq!(matching(&format!("read({pattern})"), &aim), expected, "{pattern} {path}");
    }
    assert_eq!(matching("read(a)", &Aim::Path(PathUse::Write, "a".into())), Widely);
    assert_eq!(matching("write(a)", &Aim::Path(PathUse::Read, "a".into())), Never);
    let odd = if cfg!(windows) { "a [1]/{b} .txt" } else { "a [1]/{b}*? .txt" };
    let exact = Rule::for_path(PathUse::Read, odd).unwrap().to_string();
    assert_eq!(matching(&exact, &Aim::Path(PathUse::Read, odd.into())), Surely);
}

#[test]
fn requests_match_by_method_host_port_and_path() {
    for (pattern, (method, host, port, path), expected) in [
        ("a.example", ("DELETE", "A.example.", 8443, "/x"), Surely),
        ("a.example", ("GET", "a.example.net", 443, "/"), Never),
        ("*.example.com", ("GET", "a.b.example.com", 443, "/"), Surely),
        ("*.example.com", ("GET", "notexample.com", 443, "/"), Never),
        ("GET a.example", ("HEAD", "a.example", 443, "/"), Surely),
        ("GET a.example", ("POST", "a.example", 443, "/"), Never),
        ("a.example:81", ("GET", "a.example", 80, "/"), Never),
        ("10.0.0.1", ("GET", "[::ffff:a00:1]", 80, "/"), Surely),
        ("a.example/repos", ("GET", "a.example", 443, "/repos/x"), Surely),
        ("a.example/repos", ("GET", "a.example", 443, "/repository"), Never),
        ("a.example/repos/*", ("GET", "a.example", 443, "/repos/..%2Fadmin"), Widely),
        ("a.example/admin", ("GET", "a.example", 443, "//x/..;/%41dmin"), Widely),
    ] {
        let aim = Aim::Http(HttpRequest::new(method, host, port, path));
        assert_eq!(matching(&format!("http({pattern})"), &aim), expected, "{pattern} {path}");
    }
}

#[test]
fn actions_match_by_any_name_and_by_their_fields() {
    for (pattern, input, expected) in [
        ("tracker__*", json!({}), Surely),
        ("tracker.comment", json!({}), Surely),
        ("tracker", json!({}), Never),
        ("* project=web", json!({ "project": "web" }), Surely),
        ("* project=web", json!({ "project": "api" }), Never),
        ("* project=web", json!({}), Widely),
        ("* project=web", json!({ "project": " WEB" }), Widely),
        ("* project=web", json!({ "project": ["api", "web"] }), Widely),
        ("* project=web", json!({ "project": [] }), Widely),
        ("* to.id=7", json!({ "to": [{ "id": 7 }] }), Surely),
        ("* id=7", json!({ "id": "7.0" }), Widely),
        ("* 'title=a b'", json!({ "title": "a b" }), Surely),
        ("* path=docs/*", json!({ "path": "docs/../keys" }), Widely),
    ] {
        let aim = Aim::Action(ActionCall::new("tracker__comment", &[], input.clone()));
        assert_eq!(matching(&format!("action({pattern})"), &aim), expected, "{pattern} {input}");
    }
}

#[test]
fn two_grants_deny_what_either_does_and_allow_what_both_do() {
    let (narrow, wide) = (only(Stance::Allow, "write(a/b)"), only(Stance::Allow, "write(a)"));
    let (none, denying) = (Rules::default(), only(Stance::Deny, "write(a)"));
    let allows = |both, path| {
        let stored = serde_json::to_string(&Rules::of_both(both)).unwrap();
        let rules: Rules = serde_json::from_str(&stored).unwrap();
        rules.allowing(&[]).of_path(PathUse::Write, path).is_some()
    };
    assert!(allows([(&narrow, false, false), (&wide, false, false)], "a/b"));
    assert!(!allows([(&narrow, false, false), (&wide, false, false)], "a/c"));
    assert!(!allows([(&none, false, false), (&wide, false, false)], "a/c"));
    assert!(allows([(&none, true, false), (&wide, false, false)], "a/c"));
    assert!(
        Rules::of_both([(&wide, true, false), (&denying, true, false)])
            .denies(PathUse::Write, "a/b")
    );
}

#[test]
fn a_leading_slash_is_the_systems_too_unless_the_project_has_that_path() {
    let denies = |pattern: &str, path| {
        let real = |it: &str| (!it.starts_with("/ws/") || it == "/ws/var").then(|| it.to_owned());
        let rules = only(Stance::Deny, &format!("read({pattern})"));
        rules.in_workspace("/ws", real).denies(PathUse::Read, path)
    };
    assert!(
        denies("/srv/keys", "/srv/keys/a")
            && !denies("/var", "/var/a")
            && !denies("/lib", "/lib/a")
    );
}

#[test]
fn a_proposed_rule_is_open_only_after_a_word_that_chooses() {
    for (command, pattern) in [
        ("cargo test --lib", "cargo test *"),
        ("npm run lint a", "npm run lint *"),
        ("git -C src status -s", "git -C src status *"),
        ("git --no-pager log", "git --no-pager log"),
        ("git", "git"),
    ] {
        let words = command.split(' ').map(Into::into).collect();
        assert_eq!(SimpleCommand { words, decisive: 0..1 }.pattern_for_its_like(), pattern);
    }
}
