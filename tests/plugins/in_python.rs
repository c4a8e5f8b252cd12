//! Plugins in Python, which run in the host's own interpreter.

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, MemoryExceeded, NotFound, PermissionDenied, PluginError};
use turnbox::{Access, Error, Mode, Script};

use super::languages::{in_project, install};
use super::{EVALUATE, assert_fails};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, repository, wait, with_sdk};
use crate::web::serve;

fn evaluate(sandbox: &Sandbox, code: &str) -> Result<Value, Error> {
    wait(sandbox.turn(Access::Full).call("ev", json!({ "code": code })))
}

#[test]
fn the_standard_library_sees_the_workspace() {
    let sandbox = Sandbox::new().with([("a/b.txt", "\u{feff}TODO one\r\n"), ("c.txt", "")]);
    let save = "def save():\n    import openpyxl\n    book = openpyxl.Workbook()\n    book.active['A1'] = 7\n    book.save('d.xlsx')\n";
    sandbox.add_python("['write']", &format!("{save}{EVALUATE}")).success();
    for (code, expected) in [
        ("[os.path.exists(it) for it in ('a/b.txt', 'none')]", json!([true, false])),
        ("list(os.walk('.'))", json!([[".", ["a"], ["c.txt"]], ["./a", [], ["b.txt"]]])),
        ("save() or __import__('openpyxl').load_workbook('d.xlsx').active['A1'].value", json!(7)),
        ("[2 ** 64, 2 ** 64 - 1]", json!(["18446744073709551616", u64::MAX])),
        ("'あ'.encode('shift_jis')", json!("gqA=")),
        (
            "workspace.search(workspace.Query('TODO', None, ['**/*.txt'], False, True))",
            json!([{ "path": "a/b.txt", "line": 1, "text": "TODO one" }]),
        ),
        (
            "[(it.path, it.is_folder) for it in workspace.list()][:2]",
            json!([["a", true], ["c.txt", false]]),
        ),
        (
            "workspace.write('e/f', 'one') or workspace.edit('e/f', 'ne', 'ld') or open('e/f').read()",
            json!("old"),
        ),
        (
            "[getattr(it, 'value', it) and type(it).__name__ for it in workspace.read_many(['e/f', 'none'])]",
            json!(["str", "Err"]),
        ),
    ] {
        assert_eq!(evaluate(&sandbox, code).unwrap(), expected, "{code}");
    }
    assert_says(&evaluate(&sandbox, "open('none')").unwrap_err(), NotFound, "none");
    assert_says(
        &evaluate(&sandbox, "[bytes(1 << 20) for _ in range(300)]").unwrap_err(),
        MemoryExceeded,
        "plugin",
    );

    let staged = Script::new(with_sdk(
        "await tools.ev({ code: 'open(\"g\", \"w\").write(\"x\")' }); fs.read('g')",
    ));
    let outcome = wait(sandbox.turn(Access::Full).run_code(staged.mode(Mode::DryRun)));
    assert!(outcome.value == "x" && !sandbox.has("g"), "{outcome:?}");
}

#[test]
fn a_file_that_it_may_not_look_at_is_not_silently_missing() {
    let sandbox = Sandbox::new().with([("a", "")]);
    sandbox.add_python("", EVALUATE).success();
    assert_says(
        &evaluate(&sandbox, "open('a')").unwrap_err(),
        PermissionDenied,
        "did not request `read`",
    );
    for code in ["os.path.exists('a')", "list(os.walk('.'))"] {
        assert_says(
            &evaluate(&sandbox, code).unwrap_err(),
            PermissionDenied,
            "did not request `read`",
        );
    }
}

#[test]
fn bytes_and_dataclasses_go_in_and_come_out() {
    let sandbox = Sandbox::new();
    let tool = "import dataclasses\n@dataclasses.dataclass\nclass Part:\n    data: bytes\n    times: int = 2\n\
                @plugin.tool\nasync def repeat(parts: list[Part], end: bytes | None = None) -> bytes:\n    'Repeats.'\n    \
                return b''.join(it.data * it.times for it in parts) + (end or b'')";
    sandbox.add_python("", tool).success();
    assert_eq!(
        sandbox.call("repeat", json!({ "parts": [{ "data": "/w==" }], "end": "AA==" })).unwrap(),
        "//8A"
    );
    assert_says(
        &sandbox.call("repeat", json!({ "parts": [{ "data": "!" }] })).unwrap_err(),
        BadRequest,
        "`parts` is wrong",
    );
}

#[test]
fn a_union_becomes_the_member_that_its_value_fits() {
    let sandbox = Sandbox::new();
    let tool = "from dataclasses import make_dataclass\nA, B = (make_dataclass(it, [(it.lower(), int)]) for it in 'AB')\n\
                @plugin.tool\ndef kinds(given: list[A | B | bytes | list[str]], text: bytes | str):\n    'Names them.'\n    \
                return [type(it).__name__ for it in [*given, text]]";
    sandbox.add_python("", tool).success();
    let input = json!({ "given": [{ "b": 1 }, { "a": 1 }, "AP8=", ["AP8="]], "text": "word" });
    assert_eq!(sandbox.call("kinds", input).unwrap(), json!(["B", "A", "bytes", "list", "str"]));
}

#[test]
#[ignore = "needs Python, and fetches six and markdown"]
fn packages_have_their_metadata_and_follow_an_included_list() {
    let sandbox = Sandbox::new().with([
        ("../project/requirements.txt", "-r more.txt"),
        ("../project/more.txt", "six==1.17.0"),
    ]);
    sandbox.add_python("", &format!("import importlib.metadata\n{EVALUATE}")).success();
    assert_eq!(evaluate(&sandbox, "importlib.metadata.version('six')").unwrap(), "1.17.0");
    sandbox.put("../project/more.txt", "markdown");
    sandbox.add_python("", &format!("import markdown\n{EVALUATE}")).success();
    let html =
        evaluate(&sandbox, "markdown.markdown('a|b\\n-|-\\n1|2', extensions=['tables'])").unwrap();
    assert!(html.as_str().unwrap().starts_with("<table>"), "{html}");
}

#[test]
fn it_has_its_own_modules_and_data_and_none_of_the_workspaces() {
    let sandbox = Sandbox::new().with([
        ("../project/parts/__init__.py", "from .one import VALUE"),
        ("../project/parts/one.py", "\u{feff}VALUE = 1\r\n"),
        ("../project/tabulate.py", "VALUE = 2"),
        ("../project/data/words.txt", "three"),
        ("../project/.env", "KEY=1"),
        ("../project/key.pem", "1"),
        ("../project/env/pyvenv.cfg", ""),
        ("../project/env/lib/other.py", ""),
        ("../project/test_app.py", ""),
        ("theirs.py", "VALUE = 4"),
    ]);
    sandbox
        .add_python(
            "['read']",
            &format!("import parts, tabulate\nHERE = os.path.dirname(__file__)\n{EVALUATE}"),
        )
        .success();
    let code = "[parts.VALUE, tabulate.VALUE, open(HERE + '/data/words.txt').read(), sorted(os.listdir(HERE))]";
    let names = ["__pycache__", "app.py", "data", "parts", "tabulate.py", "turnbox"];
    assert_eq!(evaluate(&sandbox, code).unwrap(), json!([1, 2, "three", names]));

    let importing = sandbox
        .host
        .begin_turn(sandbox.grant(Access::Full).imports(turnbox::Imports::Workspace))
        .unwrap();
    let refusal =
        wait(importing.call("ev", json!({ "code": "__import__('theirs')" }))).unwrap_err();
    assert_says(&refusal, PluginError, "No module named 'theirs'");
    // A call's changes to its own files end with it.
    evaluate(&sandbox, "open(HERE + '/data/words.txt', 'w').write('')").unwrap();
    assert_eq!(evaluate(&sandbox, "open(HERE + '/data/words.txt').read()").unwrap(), "three");

    let mut call = sandbox.program(BINARY);
    call.args(["call", "ev", r#"{"code": "parts.VALUE"}"#]);
    let sha256 = sandbox.plugins()[0]["sha256"].as_str().unwrap()[..32].to_owned();
    let cache = std::fs::read_dir(format!("{}/compiled", crate::sandbox::CACHE))
        .unwrap()
        .map(|it| it.unwrap().path());
    let bytecode: Vec<_> = cache.filter(|path| path.to_string_lossy().contains(&sha256)).collect();
    assert!(!bytecode.is_empty());
    bytecode.iter().for_each(|path| std::fs::write(path, [b'0'; 100]).unwrap());
    assert_eq!(Printed::from(call.output().unwrap()).success(), "1\n");
}

#[test]
fn a_fault_in_its_source_is_named_when_it_is_added() {
    let sandbox = Sandbox::new();
    for (tools, words) in [
        ("def broken(:", "app.py"),
        ("import numpy", "requirements.txt"),
        ("@plugin.tool(hosts='a.example')\ndef a(): 'A.'", "each a list"),
        ("@plugin.tool(hosts=['https://a.example'])\ndef a(): 'A.'", "no `https://`"),
        ("@plugin.tool\ndef a(b: complex): 'A.'", "has no JSON Schema"),
    ] {
        assert_fails(&sandbox.add_python("", tools), words);
    }
    let mut newer = sandbox.bytes("../project/plugin.wasm");
    let format = memchr::memmem::find(&newer, b"turnbox:python").unwrap() + "turnbox:python".len();
    newer[format] = 2;
    assert_fails(&sandbox.add(&newer, &["--yes"]), "Upgrade turnbox");
}

#[test]
#[ignore = "needs Python"]
fn a_projects_own_tests_run_with_no_host() {
    let sandbox = Sandbox::new();
    sandbox.turnbox(&["plugin", "new", "own", "--lang", "python"]).success();
    sandbox.put("own/worker.py", include_bytes!("workers/app.py"));
    sandbox.put("own/test_stand_in.py", include_bytes!("workers/test_stand_in.py"));
    let ran = sandbox
        .program("python3")
        .args(["-m", "unittest"])
        .current_dir(sandbox.path("own"))
        .output();
    let printed = Printed::from(ran.unwrap());
    assert!(printed.status == Some(0) && printed.stderr.contains("Ran 3 tests"), "{printed:?}");
}

#[test]
fn the_github_plugin_uses_its_key_on_a_server() {
    let issue = |number| json!({ "number": number, "title": "t", "state": "open", "labels": [], "html_url": "u" });
    let server = serve(move |path| match path.strip_prefix("/v3/repos/o/r/issues") {
        Some("") => (201, "", issue(4).to_string().into()),
        Some(query) if query.ends_with("&page=1") => {
            (200, "Link: <x>; rel=\"next\"\r\n", json!([issue(3), issue(2)]).to_string().into())
        }
        Some(_) => (200, "", json!([issue(1)]).to_string().into()),
        None => (404, "", "Not Found".into()),
    });
    let (url, project) = (&server.url, repository().join("plugins/github-issues"));
    let config = format!(
        "plugins: {{github-issues: {{config: {{api_url: '{url}/v3'}}}}}}
secrets: {{github: {{file: token, hosts: ['{url}']}}}}
agents: {{default: {{secrets: [github], allow: ['http({})', 'action(github_file_issue)']}}}}",
        url.replace("http://", "")
    );
    let sandbox = Sandbox::new()
        .with([("../home/config.yaml", &*config), ("../home/token", "ghp_1234567890\n")]);
    assert!(in_project(&sandbox, &project, &["test"]).success().ends_with("3 of 3 passed.\n"));
    install(&sandbox, &project);
    let call = |tool, input: Value| sandbox.turnbox(&["call", tool, &input.to_string()]).json();
    let numbers = |listing: Value| {
        Vec::from_iter(listing["issues"].as_array().unwrap().iter().map(|it| it["number"].clone()))
    };
    assert_eq!(numbers(call("github_new_issues", json!({ "repository": "o/r" }))), [3, 2, 1]);
    assert_eq!(numbers(call("github_new_issues", json!({ "repository": "o/r" }))), [0; 0]);
    assert_eq!(call("github_issues", json!({ "repository": "o/r", "limit": 1 }))["has_more"], true);
    assert_eq!(
        call("github_file_issue", json!({ "repository": "o/r", "title": "t" }))["number"],
        4
    );
    assert_eq!(
        call("github_issues", json!({ "repository": "o/none" }))["error"]["code"],
        "not_found"
    );
    let heard = server.heard.lock().unwrap();
    assert!(
        heard.iter().all(|head| head.contains("authorization: Bearer ghp_1234567890")),
        "{heard:?}"
    );
    assert_eq!(heard.iter().filter(|head| head.starts_with("POST ")).count(), 1);
}
