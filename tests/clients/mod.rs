//! The clients' protocol, the Python and TypeScript clients, and their adapters with the real frameworks.

mod protocol;

use crate::sandbox::{BINARY, Printed, Sandbox, repository};

fn passes(program: &str, arguments: &[&str], file: &str) {
    let (sandbox, root) = (Sandbox::new(), repository());
    let mut tests = sandbox.program(program);
    tests.args(arguments).arg(root.join("tests/clients").join(file));
    tests.env("TURNBOX_BINARY", BINARY).env("PYTHONPATH", root.join("clients/python"));
    let Printed { status, stdout, stderr } = tests.output().unwrap().into();
    assert!(status == Some(0) && !stdout.contains("pass 0"), "{stdout}{stderr}");
}

fn in_python(which: &str, file: &str) {
    passes(&std::env::var(which).unwrap(), &["-m", "pytest", "-q", "-p", "no:cacheprovider"], file);
}

fn in_node(file: &str) {
    passes("node", &["--test", "--test-timeout=240000", "--test-reporter=spec"], file);
}

#[test]
#[ignore = "needs Python 3.10, with pydantic and pytest"]
fn the_blocking_python_client_works() {
    in_python("OLDEST_PYTHON", "test_blocking.py");
}

#[test]
#[ignore = "needs Python 3.10, with pydantic and pytest"]
fn the_async_python_client_works() {
    in_python("OLDEST_PYTHON", "test_async.py");
}

#[test]
#[ignore = "needs pydantic-ai, OpenAI's Agents SDK and LangChain"]
fn pythons_frameworks_get_a_code_tool() {
    in_python("FRAMEWORKS_PYTHON", "test_adapters.py");
}

#[test]
#[ignore = "needs Node, and the packages in package.json"]
fn the_typescript_client_works() {
    in_node("client.js");
}

#[test]
#[ignore = "needs Node, and the packages in package.json"]
fn vercels_ai_sdk_gets_a_code_tool() {
    in_node("ai.js");
}
