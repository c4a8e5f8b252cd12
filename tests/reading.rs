//! Reading files as people really save them.

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, BinaryFile, TooLarge};

use crate::sandbox::{Sandbox, assert_says};

pub const SHA256_OF_HI: &str = "8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4";

#[test]
fn a_file_is_read_in_each_form() {
    let value = Sandbox::new().with([("a", "hi")]).value(
        "[fs.read('a'), fs.read('a', 'utf8'), fs.read('a', { encoding: 'base64' }), [...(await fs.readBytes('a'))],
          fs.readFile('./a'), (await fs.readMany(['a', 'b'], { encoding: 'bytes' })).map((f) => f.content?.length ?? [f.path, f.error.code])]",
    );
    let file = json!({ "path": "a", "content": "hi", "size": 2, "revision": SHA256_OF_HI });
    assert_eq!(value, json!(["hi", "hi", "aGk=", [104, 105], file, [2, ["b", "not_found"]]]));
}

#[test]
fn a_byte_order_mark_is_not_part_of_the_text() {
    let files: [(_, &[u8]); 3] = [
        ("utf8", b"\xEF\xBB\xBF[1]\r\n"),
        ("le", b"\xFF\xFE[\x001\0]\0\r\0\n\0"),
        ("be", b"\xFE\xFF\0[\x001\0]\0\r\0\n"),
    ];
    let sandbox = Sandbox::new().with(files);
    for (name, _) in files {
        let value = sandbox.value(&format!("const p = '{name}'; [fs.read(p), fs.readJSON(p), fs.search('^.1.$', {{ path: p, regex: true }})]"));
        assert_eq!(value, json!(["[1]\r\n", [1], [{ "path": name, "line": 1, "text": "[1]" }]]));
        assert_eq!(
            sandbox.call("workspace_read", json!({ "path": name })).unwrap()["text"],
            "[1]\r\n"
        );
    }
}

#[test]
fn what_is_not_text_or_not_json_says_what_it_is() {
    let sandbox = Sandbox::new().with([
        ("latin", &b"caf\xE9 au lait"[..]),
        ("bad.json", b"{\n  \"a\": ,\n}"),
        ("d/x", b""),
    ]);
    assert_says(&sandbox.error("fs.read('latin')"), BinaryFile, "is not UTF-8");
    assert_says(
        &sandbox.call("workspace_read", json!({ "path": "latin" })).unwrap_err(),
        BinaryFile,
        "is not UTF-8",
    );
    assert_eq!(
        sandbox.value("new TextDecoder('latin1').decode(await fs.readBytes('latin'))"),
        "café au lait"
    );
    assert_says(&sandbox.error("fs.readJSON('bad.json')"), BadRequest, "line 2 column 8");
    assert_says(&sandbox.error("fs.read('d')"), BadRequest, "is a folder");
    assert_says(&sandbox.error("fs.read('a\\0b')"), BadRequest, "NUL");
    #[cfg(unix)]
    assert_says(&sandbox.error("fs.read('x'.repeat(300))"), BadRequest, "too long");
}

#[test]
#[cfg(unix)]
fn a_fifo_or_a_socket_is_refused_and_not_waited_on() {
    let sandbox = Sandbox::new();
    assert!(sandbox.program("mkfifo").arg("fifo").status().unwrap().success());
    let _socket = std::os::unix::net::UnixListener::bind(sandbox.path("socket")).unwrap();
    for name in ["fifo", "socket"] {
        for call in ["read(p)", "write(p, '')", "copy(p, 'c')", "search('x', { path: p })"] {
            assert_says(
                &sandbox.error(&format!("const p = '{name}'; fs.{call}")),
                BadRequest,
                "not a regular file",
            );
        }
        assert_says(
            &sandbox.call("workspace_read", json!({ "path": name })).unwrap_err(),
            BadRequest,
            "not a regular file",
        );
    }
    assert_eq!(sandbox.value("fs.search('x')"), json!([]));
}

#[test]
fn a_huge_file_is_refused_by_its_size() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("huge")).unwrap().set_len(3 << 30).unwrap();
    assert_eq!(sandbox.value("(await fs.info('huge')).size"), 3u64 << 30);
    assert_says(&sandbox.error("fs.read('huge')"), TooLarge, "workspace_read");
    assert_says(&sandbox.error("fs.remove('huge')"), TooLarge, "undone");
}

#[test]
fn a_folder_is_listed_by_name() {
    let sandbox = Sandbox::new().with([("d/b", "12"), ("d/a/x", "")]);
    let value = sandbox.value(
        "const entries = await fs.list('/d/');
         [entries.map(({ modified, ...rest }) => rest), Date.parse(entries[1].modified) > 0, fs.info('nope'), fs.exists('d/b/c'), fs.exists('d')]",
    );
    let entries = json!([{ "name": "a", "path": "d/a", "type": "folder", "size": 0 }, { "name": "b", "path": "d/b", "type": "file", "size": 2 }]);
    assert_eq!(value, json!([entries, true, null, false, true]));
}

#[test]
fn a_listing_comes_in_pages() {
    let sandbox = Sandbox::new().with(["a", "b", "c"].map(|name| (name, "")));
    let page =
        |offset| sandbox.call("workspace_list", json!({ "offset": offset, "limit": 2 })).unwrap();
    assert_eq!((&page(0)["entries"][1]["name"], &page(0)["next_offset"]), (&json!("b"), &json!(2)));
    assert_eq!(
        (&page(2)["entries"][0]["name"], &page(2)["next_offset"]),
        (&json!("c"), &json!(null))
    );
    assert_says(
        &sandbox.call("workspace_list", json!({ "limit": 0 })).unwrap_err(),
        BadRequest,
        "from 1 to 1000",
    );
}

#[test]
fn slices_lead_through_an_enormous_line() {
    let whole = format!("short\n{}\nlast", "é😀a".repeat(60_000));
    let sandbox = Sandbox::new().with([("log", &whole)]);
    let (mut joined, mut input) = (String::new(), json!({ "path": "log" }));
    loop {
        let slice = sandbox.call("workspace_read", input).unwrap();
        let text = slice["text"].as_str().unwrap();
        assert!(text.len() <= 64 << 10 && slice["total_lines"] == 3);
        joined += text;
        if slice["truncated"] == false {
            break;
        }
        input = json!({ "path": "log", "start_line": slice["next_start_line"], "start_character": slice["next_start_character"] });
    }
    assert!(joined == whole);
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_round_trip() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::new().with([(" a b\n'\"\\*.txt", "1"), ("-rf", "2")]);
    sandbox.put(OsStr::from_bytes(b"caf\xE9"), "3");
    let before = sandbox.tree();
    let script = "const paths = await fs.glob('*'); for (const p of paths) await fs.move(p, `d/${p}`);
                  const contents = (await fs.readMany(await fs.glob('d/*'))).map((f) => f.content);
                  for (const p of paths) await fs.move(`d/${p}`, p); await fs.remove('d'); contents";
    assert_eq!(sandbox.value(script), json!(["1", "2", "3"]));
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_watch_reports_changes_until_it_is_stopped() {
    let value = Sandbox::new().with([("d/old", "")]).value(
        "const events = []; let wake; const next = () => new Promise((r) => (wake = r));
         const stop = fs.watch('d', (e) => { events.push(`${e.type} ${e.path}`); wake() }, { intervalMs: 1, emitInitial: true });
         await next();
         for (const act of [() => fs.write('d/new', '1'), () => fs.write('d/new', '22'), () => fs.remove('d/old')]) await Promise.all([next(), act()]);
         stop(); await fs.write('d/unseen', ''); await new Promise((r) => setTimeout(r, 10)); events",
    );
    assert_eq!(value, json!(["initial d/old", "created d/new", "modified d/new", "deleted d/old"]));
}

#[test]
#[cfg(unix)]
fn a_gigabyte_is_read_in_a_process_that_cannot_hold_it() {
    use std::os::unix::fs::FileExt;
    let sandbox = Sandbox::new();
    let file = std::fs::File::create(sandbox.path("log")).unwrap();
    let lines = format!("{:1023}\n", "").repeat(1024);
    (0..1024).for_each(|part| file.write_all_at(lines.as_bytes(), part << 20).unwrap());
    file.write_all_at(b"last\n", 1 << 30).unwrap();
    let read =
        r#"ulimit -d 100000 && "$0" call workspace_read '{"path": "log", "start_line": 1048577}'"#;
    let output = sandbox.program("sh").args(["-c", read, crate::sandbox::BINARY]).output().unwrap();
    let page = crate::sandbox::Printed::from(output).json();
    assert_eq!((&page["text"], &page["total_lines"]), (&json!("last\n"), &json!(1_048_577)));
}
