//! Writes are whole, and keep what makes a file what it is.

use std::path::Path;

use serde_json::json;
use turnbox::Access;
use turnbox::ErrorCode::{
    AlreadyExists, BadRequest, BinaryFile, Conflict, NotFound, OutsideWorkspace, PermissionDenied,
};

use crate::reading::SHA256_OF_HI;
use crate::sandbox::{Sandbox, assert_says, wait, with_sdk};

#[test]
fn an_edits_error_has_the_names_that_its_caller_uses() {
    let sandbox = Sandbox::new().with([("f", "x x")]);
    let message =
        sandbox.value("fs.edit('f', 'x', 'y').catch((error) => error.message)").to_string();
    assert!(message.contains("`oldText`") && message.contains("`replaceAll: true`"), "{message}");
}

#[test]
fn a_write_gives_a_receipt_and_makes_its_folders() {
    let sandbox = Sandbox::new();
    let receipt = sandbox.value("fs.write('/a/b/c', 'hi')");
    assert_eq!(receipt, json!({ "path": "a/b/c", "revision": SHA256_OF_HI, "change_id": "c1" }));
    assert_eq!(sandbox.value("(await fs.write('a/b/c', 'hi')).change_id"), json!(null));
    let _ = sandbox.value("fs.write('x', Uint16Array.of(0xff00)); fs.write('y', 'AP8=', { encoding: 'base64' }); fs.writeJSON('z', { a: [] })");
    assert_eq!([sandbox.bytes("x"), sandbox.bytes("y")], [[0, 255], [0, 255]]);
    assert_eq!(sandbox.text("z"), "{\n  \"a\": []\n}\n");
}

#[test]
fn a_failed_precondition_changes_nothing() {
    let sandbox = Sandbox::new().with([("a", "hi"), ("d/x", "")]);
    let before = sandbox.tree();
    for (call, code) in [
        ("write('a', '', { createOnly: true })", AlreadyExists),
        ("write('a', '', { baseRevision: 'stale' })", Conflict),
        ("write('new', '', { baseRevision: 'stale' })", Conflict),
        ("edit('a', 'hi', '', { baseRevision: 'stale' })", Conflict),
        ("edit('a', 'absent', '')", Conflict),
        ("edit('new', 'x', '')", NotFound),
        (
            "writeMany([{ path: 'e/new', content: '' }, { path: 'a', content: null }, { path: 'd/x', content: '', baseRevision: '0' }])",
            Conflict,
        ),
        ("writeMany([{ path: 'a' }])", BadRequest),
        ("write('d', '')", BadRequest),
        ("write('a/b', '')", AlreadyExists),
        ("mkdir('a')", AlreadyExists),
        ("move('a', 'd/x')", AlreadyExists),
        ("copy('a', 'd', { overwrite: true })", AlreadyExists),
        ("move('d', 'd/inside')", BadRequest),
        ("move('new', 'b')", NotFound),
        ("remove('d')", BadRequest),
        ("remove('.', { recursive: true })", BadRequest),
        ("remove('new')", NotFound),
    ] {
        assert_eq!(sandbox.error(&format!("fs.{call}")).code, code, "{call}");
    }
    assert_eq!(sandbox.tree(), before);
    assert_eq!(
        sandbox.value(&format!(
            "(await fs.write('a', '', {{ baseRevision: '{SHA256_OF_HI}' }})).change_id"
        )),
        "c1"
    );
}

#[test]
fn many_files_are_one_change() {
    let sandbox = Sandbox::new().with([("old", ""), ("swap", "")]);
    let outcome = sandbox.run("fs.writeMany([{ path: 'old', content: null }, { path: 'swap', content: null }, { path: 'swap/new', content: 'x' }])");
    let changes: Vec<_> = outcome
        .changes
        .iter()
        .map(|c| format!("{} {} {}", c.change_id.as_ref().unwrap(), c.kind, c.path))
        .collect();
    assert_eq!(changes, ["c1 deleted old", "c1 modified swap", "c1 created swap/new"]);
    assert_eq!(sandbox.tree().into_keys().collect::<Vec<_>>(), ["swap", "swap/new"].map(Path::new));
}

#[test]
fn a_folder_moves_and_copies_with_its_modes_and_links() {
    let sandbox = Sandbox::new().with([("d/run.sh", "x"), ("d/e/f", "y")]);
    sandbox.set_mode("d/run.sh", 0o750);
    sandbox.set_mode("d/e", 0o700);
    sandbox.link("d/link", "e/f");
    std::fs::create_dir(sandbox.path("d/empty")).unwrap();
    let original = crate::sandbox::tree(&sandbox.path("d"));
    let _ = sandbox.value("await fs.copy('d', 'copy'); await fs.move('d', 'far/moved')");
    assert_eq!(crate::sandbox::tree(&sandbox.path("copy")), original);
    assert_eq!(crate::sandbox::tree(&sandbox.path("far/moved")), original);
    let _ = sandbox.value("await fs.delete('copy', { recursive: true }); await fs.move('far/moved/run.sh', 'far/moved/e/f', { overwrite: true })");
    assert_eq!(
        (sandbox.has("d"), sandbox.has("copy"), sandbox.text("far/moved/link")),
        (false, false, "x".to_owned())
    );
}

#[test]
fn a_link_is_not_moved_over_its_own_file() {
    let sandbox = Sandbox::new().with([("a", "data")]);
    sandbox.link("link", "a");
    assert!(sandbox.error("fs.move('link', 'a', { overwrite: true })").message.contains("destroy"));
    assert_eq!(sandbox.text("a"), "data");
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn every_way_to_rewrite_a_file_keeps_its_encoding_line_endings_and_mode() {
    for encode in [utf16, |text: &str| text.into()] {
        for rewrite in [
            "fs.edit('f', '[\\n  1', '[\\n  2')",
            "fs.write('f', (await fs.read('f')).replace('1', '2'))",
            "fs.writeJSON('f', [2])",
            "actions.run('workspace_edit', { path: 'f', old_string: '1', new_string: '2' })",
            "actions.run('workspace_write', { path: 'f', content: '[\\n  2\\n]\\n', expected_sha256: (await fs.readFile('f')).revision })",
        ] {
            let sandbox = Sandbox::new().with([("f", encode("\u{feff}[\r\n  1\r\n]\r\n"))]);
            sandbox.set_mode("f", 0o751);
            let _ = sandbox.value(rewrite);
            assert_eq!(sandbox.bytes("f"), encode("\u{feff}[\r\n  2\r\n]\r\n"), "{rewrite}");
            assert_eq!(sandbox.tree()[Path::new("f")].0, "100751");
        }
    }
}

#[test]
fn a_script_can_still_change_line_endings_and_encoding_on_purpose() {
    let sandbox = Sandbox::new().with([("lines", b"a\r\n".to_vec()), ("wide", utf16("\u{feff}a"))]);
    let _ = sandbox.value("fs.write('lines', 'a\\n'); fs.write('wide', new TextEncoder().encode(await fs.read('wide')))");
    assert_eq!([sandbox.text("lines"), sandbox.text("wide")], ["a\n", "a"]);
}

#[test]
fn an_edit_is_literal_and_never_guesses() {
    let sandbox = Sandbox::new().with([("a", &b"x\nx\n"[..]), ("latin", b"\xE9 x")]);
    let edit = |path, all| {
        sandbox.call(
            "edit_file",
            json!({ "path": path, "old_string": "x", "new_string": "$& \\1", "replace_all": all }),
        )
    };
    assert_says(&edit("a", false).unwrap_err(), Conflict, "2 places in a (lines 1, 2)");
    assert_eq!(edit("latin", false).unwrap_err().code, BinaryFile);
    assert_eq!(edit("a", true).unwrap()["replacements"], 2);
    assert_eq!(sandbox.text("a"), "$& \\1\n$& \\1\n");
}

#[test]
fn the_write_tool_needs_a_hash_to_replace_a_file() {
    let sandbox = Sandbox::new().with([("a", "hi")]);
    let write = |tool, hash| {
        sandbox.call(tool, json!({ "path": "a", "content": "new", "expected_sha256": hash }))
    };
    assert_says(&write("workspace_write", None).unwrap_err(), AlreadyExists, "expected_sha256");
    assert_eq!(write("workspace_write", Some(SHA256_OF_HI)).unwrap()["change_id"], "c1");
    assert_eq!(write("workspace_write", Some(SHA256_OF_HI)).unwrap_err().code, Conflict);
    assert_eq!(write("write_file", None).unwrap()["path"], "a");
}

#[test]
fn a_path_that_was_meant_for_elsewhere_makes_no_stray_file() {
    let sandbox = Sandbox::new().with([("src/a", ""), ("var/a", "")]);
    let before = sandbox.tree();
    for (path, code) in [
        ("~/a", OutsideWorkspace),
        ("/tmp/report.csv", OutsideWorkspace),
        ("C:/a", OutsideWorkspace),
        ("${HOME}/a", OutsideWorkspace),
        ("%TEMP%/a", OutsideWorkspace),
        ("~root/a", OutsideWorkspace),
        ("file:///a", OutsideWorkspace),
        (r"src\b", BadRequest),
    ] {
        for call in ["fs.write(p, '')", "fs.mkdir(p)", "fs.copy('src/a', p)"] {
            let error = sandbox.error(&format!("const p = {}; await {call}", json!(path)));
            assert_says(&error, code, path);
        }
    }
    assert_eq!(sandbox.tree(), before);
    sandbox.value("for (const p of ['/docs/a', '/var/b', '~$a.docx']) await fs.write(p, '')");
    assert!(sandbox.has("docs/a") && sandbox.has("var/b"));
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let sandbox = Sandbox::new().with([("signed", "a\n"), ("other", "b\n")]);
    sandbox.set_mode("signed", 0o444);
    for call in [
        "fs.write('signed', 'b')",
        "fs.edit('signed', 'a', 'b')",
        "fs.move('other', 'signed', { overwrite: true })",
        r"fs.applyPatch('--- a/signed\n+++ b/signed\n@@\n-a\n+b\n')",
    ] {
        assert_says(&sandbox.error(call), PermissionDenied, "read-only");
    }
    assert_eq!(sandbox.text("signed"), "a\n");
}

#[test]
fn a_copy_over_a_file_keeps_its_mode() {
    let sandbox = Sandbox::new().with([("private", "a"), ("other", "b")]);
    sandbox.set_mode("private", 0o600);
    sandbox.value("fs.copy('other', 'private', { overwrite: true })");
    assert_eq!(sandbox.tree()[Path::new("private")], ("100600".into(), "b".into()));
}

#[test]
#[cfg(unix)]
fn an_edit_keeps_attributes_the_access_list_and_set_group_id() {
    // Version 2: the owner may write, user 7 may read, and the mask allows that.
    const ACCESS_LIST: &[u8] = b"\x02\0\0\0\x01\0\x06\0\xff\xff\xff\xff\x02\0\x04\0\x07\0\0\0\
        \x04\0\0\0\xff\xff\xff\xff\x10\0\x04\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff";
    let attributes = [("user.origin", &b"mail"[..]), ("system.posix_acl_access", ACCESS_LIST)];
    let sandbox = Sandbox::new().with([("f", "a")]);
    sandbox.set_mode("f", 0o2640);
    for (name, value) in attributes {
        xattr::set(sandbox.path("f"), name, value).unwrap();
    }
    sandbox.value("fs.edit('f', 'a', 'b')");
    assert_eq!(sandbox.tree()[Path::new("f")], ("102640".into(), "b".into()));
    for (name, value) in attributes {
        assert_eq!(xattr::get(sandbox.path("f"), name).unwrap().unwrap(), value);
    }
}

#[test]
fn a_write_says_when_it_leaves_a_hard_link_behind() {
    let sandbox = Sandbox::new().with([("a", "1")]);
    std::fs::hard_link(sandbox.path("a"), sandbox.path("b")).unwrap();
    let write =
        |content| sandbox.call("write_file", json!({ "path": "a", "content": content })).unwrap();
    assert!(write("2")["warning"].as_str().unwrap().starts_with("a had other hard links"));
    assert_eq!(write("3").get("warning"), None);
}

#[test]
fn a_folder_that_takes_the_workspaces_place_is_the_workspace_and_a_link_is_not() {
    let sandbox = Sandbox::new().with([("a", "old")]);
    let turn = sandbox.turn(Access::Approval);
    let run = |code| wait(turn.run_code(with_sdk(code)));
    std::fs::rename(sandbox.path("../ws"), sandbox.path("../old")).unwrap();
    sandbox.link("../ws", "old");
    assert_says(&run("fs.read('a')").error.unwrap(), NotFound, "replaced");
    std::fs::remove_file(sandbox.path("../ws")).unwrap();
    sandbox.put("a", "new");
    assert_eq!(run("await fs.write('b', ''); fs.read('a')").value, "new");
    assert!(sandbox.has("b"));
}
