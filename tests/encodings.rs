//! Text that is not UTF-8.

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, BinaryFile};

use crate::sandbox::{Sandbox, assert_says};

#[test]
fn every_tool_takes_an_encoding() {
    let sandbox = Sandbox::new().with([("a", b"un caf\xE9\r\n")]);
    let call = |tool, mut input: serde_json::Value| {
        (input["path"], input["encoding"]) = ("a".into(), "Latin1".into());
        sandbox.call(tool, input).unwrap()
    };
    assert_eq!(call("workspace_read", json!({}))["text"], "un café\r\n");
    assert_eq!(
        call("workspace_search", json!({ "query": "CAFÉ" }))["matches"][0]["text"],
        "un café"
    );
    call("workspace_edit", json!({ "old_string": "café", "new_string": "thé" }));
    assert_eq!(sandbox.bytes("a"), b"un th\xE9\r\n");
    call("write_file", json!({ "content": "€\n" }));
    assert_eq!(sandbox.bytes("a"), b"\x80\r\n");
}

#[test]
fn every_method_takes_an_encoding_which_holds_for_that_call_alone() {
    let sandbox = Sandbox::new();
    let read = sandbox.value(
        "const sjis = { encoding: 'shift_jis' };
         await fs.write('a', '日本', sjis);
         await fs.write('plain', '日');
         await fs.writeJSON('b', '日', sjis);
         await fs.writeMany([{ path: 'c', content: 'é' }, { path: 'd', content: 'é', encoding: 'utf-16be' }]);
         await fs.edit('a', '本', '曜', sjis);
         await fs.write('zero', 'a\\0b');
         [fs.read('a', 'sjis'), fs.read('plain'), fs.readJSON('b', sjis), (await fs.readFile('a', sjis)).content,
          (await fs.readMany(['a'], sjis))[0].content, (await fs.search('曜', sjis))[0].path, fs.read('zero', 'utf-8')]",
    );
    assert_eq!(read, json!(["日曜", "日", "日", "日曜", "日曜", "a", "a\0b"]));
    let stored = ["a", "c", "d"].map(|path| sandbox.bytes(path));
    assert_eq!(stored, [&b"\x93\xFA\x97\x6A"[..], b"\xC3\xA9", b"\0\xE9"]);
}

#[test]
fn a_write_converts_no_file_unless_it_is_told_to() {
    let late = [&[b'a'; 300_000][..], b"\xE9"].concat();
    let files = [("short", &b"caf\xE9"[..]), ("late", &late), ("wide", b"h\0i\0")];
    let sandbox = Sandbox::new().with(files).with([("picture", b"\x89PNG\0\0\0\r")]);
    for (path, bytes) in files {
        for write in ["write(P, 'x')", "writeJSON(P, 1)", "writeMany([{ path: P, content: 'x' }])"]
        {
            let error = sandbox.error(&format!("const P = '{path}'; fs.{write}"));
            assert_says(&error, BinaryFile, "`encoding`");
        }
        let error =
            sandbox.call("write_file", json!({ "path": path, "content": "x" })).unwrap_err();
        assert_says(&error, BinaryFile, "`encoding`");
        assert_eq!(sandbox.bytes(path), bytes);
    }
    let _ = sandbox.value("fs.write('short', 'é', 'utf-8'); fs.write('picture', 'x')");
    assert_eq!([sandbox.text("short"), sandbox.text("picture")], ["é", "x"]);
}

#[test]
fn what_an_encoding_cannot_hold_is_refused() {
    // Shift_JIS has ≒ at both 81 E0 and 87 90.
    let sandbox = Sandbox::new().with([("a", &b"\xE9"[..]), ("twice", b"\x87\x90 x")]);
    let before = sandbox.tree();
    for (code, expected, words) in [
        ("fs.write('a', 'é→', 'latin1')", BadRequest, "windows-1252 has no \"→\""),
        ("fs.write('b', '¥', 'shift_jis')", BadRequest, "no \"¥\""),
        ("fs.edit('twice', 'x', 'y', { encoding: 'shift_jis' })", BinaryFile, "outside the edit"),
        ("fs.read('a', 'shift_jis')", BinaryFile, "is not Shift_JIS"),
        ("fs.readMany(['a'], 'hex')", BadRequest, "WHATWG"),
    ] {
        assert_says(&sandbox.error(code), expected, words);
    }
    assert_eq!(sandbox.tree(), before);
}
