//! `arg_sdk`, and its stubs.

use serde_json::json;
use turnbox::ErrorCode::{
    AlreadyExists, BudgetExceeded, PermissionDenied, ScriptError, UnsupportedCapability,
};
use turnbox::{Access, Language, Script};

use super::{call_names, python};
use crate::sandbox::{Printed, Sandbox, assert_says, repository, value_of, wait, with_sdk};

#[test]
fn each_method_gives_what_its_twin_in_javascript_does() {
    let twins = |which: &str| {
        Script::new(include_str!("twins.py")).language(Language::Python).input(which.into())
    };
    let run = |script: Script| {
        let sandbox = Sandbox::new();
        value_of(wait(sandbox.turn(Access::Full).run_code(script)))
    };
    let ours = run(twins("python"));
    let theirs = run(with_sdk(run(twins("javascript")).as_str().unwrap()).into());
    for (ours, theirs) in ours.as_array().unwrap().iter().zip(theirs.as_array().unwrap()) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(ours, theirs);
}

#[test]
fn failures_are_sdk_errors_whose_advice_is_spelled_for_python() {
    let sandbox = Sandbox::new().with([("a", "")]);
    let caught = "from arg_sdk import SdkError, fs\ntry: fs.read('no')\nexcept SdkError as error: error.code";
    assert_eq!(sandbox.py_value(caught), "not_found");
    let error = |line: &str| sandbox.py_error(&format!("from arg_sdk import *\n{line}"));
    assert_says(&error("fs.write('a', '', create_only=True)"), AlreadyExists, "`create_only`");
    assert_says(&error("fs.copy('a', 'a')"), AlreadyExists, "`overwrite=True`");
    assert_says(&error("while True: fs.read('a')"), BudgetExceeded, "fs.read_many(paths)");
    assert_says(&error("code.run('true')"), PermissionDenied, "code.run");
    assert_says(&error("db.tables.list()"), UnsupportedCapability, "db.tables.list");
    assert_says(&error("fs.readJSON('a')"), ScriptError, "read_json");
    assert_says(
        &error("fs.write('a', 'x', append=True)"),
        ScriptError,
        "unexpected keyword argument 'append'",
    );
    assert_says(&error("fs.read_many('a')"), ScriptError, "must be a list");
    assert_says(&error("fs.write_json('a', [object()])"), ScriptError, "JSON cannot hold");
    assert_eq!(sandbox.text("a"), "");
}

#[test]
fn a_watch_is_polled_while_the_script_sleeps_and_a_picture_is_shown() {
    let outcome = Sandbox::new().py("import time
        from arg_sdk.fs import watch, write
        from arg_sdk import image
        events = []
        stop = watch('.', events.append, interval_ms=1)
        time.sleep(0); write('a', ''); time.sleep(0.01); stop(); write('b', ''); time.sleep(0.01)
        image.show('<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"8\" height=\"4\"/>')
        events");
    assert_eq!(
        (call_names(&outcome), outcome.images.len()),
        (vec!["fs.watch", "fs.write", "fs.write"], 1)
    );
    assert_eq!(value_of(outcome), json!([{ "type": "created", "path": "a" }]));
}

#[test]
fn fetch_sends_json_and_gives_the_response() {
    use std::io::{BufRead, BufReader, Read, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> =
            stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        let mut body = [0; 8];
        stream.read_exact(&mut body).unwrap();
        let reply = "HTTP/1.1 201 Created\r\nX-Id: 7\r\nContent-Length: 8\r\n\r\n";
        stream.get_mut().write_all(&[reply.as_bytes(), &body].concat()).unwrap();
        head
    });
    let sandbox = Sandbox::new();
    let grant = crate::rules::with_rules(
        sandbox.grant(Access::Approval),
        &[&format!("allow http({address})")],
    );
    let code = "from arg_sdk import fetch
        answer = fetch(f'http://{input}/a', method='POST', headers={'X-N': 1}, body={'a': 1})
        answer.ok, answer.status, answer.headers['x-ID'], answer.json()";
    let outcome =
        wait(sandbox.host.begin_turn(grant).unwrap().run_code(python(code).input(json!(address))));
    assert_eq!(value_of(outcome), json!([true, 201, "7", { "a": 1 }]));
    let head = server.join().unwrap();
    assert!(
        ["x-n: 1", "content-type: application/json"]
            .iter()
            .all(|it| head.contains(&(*it).to_owned())),
        "{head:?}"
    );
}

#[test]
#[ignore = "needs mypy"]
fn the_examples_type_check_against_turnbox_types() {
    let sandbox = Sandbox::new();
    sandbox.put("arg_sdk.pyi", sandbox.turnbox(&["types", "--language", "python"]).success());
    // In strict mode, a comment that silences no error is one itself.
    let typed = "from arg_sdk import fs, tools
lines: int = tools.workspace_read(path='a')['total_lines']
tools.workspace_read(file='a')  # type: ignore[call-arg]
tools.workspace_raed()  # type: ignore[attr-defined]
fs.list()[0]['sise']  # type: ignore[typeddict-item]
";
    sandbox.put("typed.py", typed);
    for entry in std::fs::read_dir(repository().join("examples")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "py") {
            sandbox.put(path.file_name().unwrap(), std::fs::read(&path).unwrap());
        }
    }
    let arguments = [
        "--strict",
        "--no-error-summary",
        "--disable-error-code=import-untyped",
        "--disable-error-code=import-not-found",
        ".",
    ];
    assert_eq!(
        Printed::from(sandbox.program("mypy").args(arguments).output().unwrap()).success(),
        ""
    );
}
