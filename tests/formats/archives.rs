use serde_json::json;
use turnbox::ErrorCode::{BadRequest, InvalidDocument, TooLarge};

use super::{assert_gives, assert_refuses, python};
use crate::sandbox::{Sandbox, assert_says};

const FILES: &str = "const files = [{ path: 'd/é.txt', content: 'é' }, { path: `${'long/'.repeat(30)}run`, content: new Uint8Array(3), mode: 0o755 }];
    const shown = (all) => all.map((it) => [it.path.slice(-7), it.mode, it.bytes && [...it.bytes], it.link].filter((it) => it));";

#[test]
fn files_survive_each_kind_of_archive() {
    let whole = json!([["d/é.txt", 0o644, [0xC3, 0xA9]], ["ong/run", 0o755, [0, 0, 0]]]);
    assert_gives(&[
        (&format!("{FILES} shown(zip.read(zip.write(files)))"), whole.clone()),
        (
            &format!(
                "{FILES} shown(tar.read(gzip.compress(tar.write(zip.read(zip.write(files))))))"
            ),
            whole,
        ),
        (
            &format!("{FILES} shown(zip.list(zip.write(files)))"),
            json!([["d/é.txt", 0o644], ["ong/run", 0o755]]),
        ),
        (&format!("{FILES} tar.read(tar.write(files), {{ paths: ['d/é.txt'] }}).length"), json!(1)),
        (
            "Buffer.from(gzip.decompress(Buffer.concat([gzip.compress('a'), gzip.compress('b')]))).toString()",
            json!("ab"),
        ),
    ]);
}

#[test]
fn a_damaged_archive_gives_no_part_of_itself() {
    let big = "[{ path: 'a', content: 'x'.repeat(5000) }]";
    assert_refuses(&[
        (&format!("zip.read(zip.write({big}).slice(0, -30))"), InvalidDocument, "whole"),
        (&format!("tar.read(tar.write({big}).slice(0, 2000))"), InvalidDocument, "cut short"),
        (
            &format!("tar.read(gzip.compress(tar.write({big})).slice(0, -25))"),
            InvalidDocument,
            "whole",
        ),
        ("gzip.decompress(gzip.compress('abc').slice(0, -4))", InvalidDocument, "whole"),
        ("zip.read('text')", BadRequest, "fs.readBytes"),
        (&format!("zip.read(zip.write({big}), {{ paths: ['b'] }})"), BadRequest, "no `b`"),
        ("zip.write([{ path: '../a', content: '' }])", BadRequest, "`..`"),
    ]);
}

#[test]
fn a_bomb_is_an_error_that_the_script_survives() {
    let mut sandbox = Sandbox::new();
    sandbox.value("const content = new Uint8Array(20e6);
        await fs.write('a.gz', gzip.compress(content));
        await fs.write('a.zip', zip.write([{ path: 'zeros', content }, { path: 'b', content: 'b' }]))");
    let mut limits = Sandbox::limits();
    limits.memory_bytes = 16 << 20;
    sandbox.rehost(|host| host.limits(limits)).unwrap();
    assert_says(
        &sandbox.error("gzip.decompress(await fs.readBytes('a.gz'))"),
        TooLarge,
        "unpacks to more",
    );
    assert_says(&sandbox.error("zip.read(await fs.readBytes('a.zip'))"), TooLarge, "at `zeros`");
    let code = "const file = await fs.readBytes('a.zip');
                try { zip.read(file) } catch { return [zip.list(file)[0].size, zip.read(file, { paths: ['b'] })[0].size] }";
    assert_eq!(sandbox.value(code), json!([20_000_000, 1]));
}

#[test]
#[ignore = "needs Python"]
fn python_and_a_script_read_each_others_archives() {
    let sandbox = Sandbox::new();
    sandbox.value(&format!("{FILES} await fs.write('a.zip', zip.write(files)); await fs.write('a.tgz', gzip.compress(tar.write(files)))"));
    let code = "import tarfile, zipfile
result = [zipfile.ZipFile('a.zip').read('d/é.txt').decode(), [(len(it.name), it.mode) for it in tarfile.open('a.tgz')]]
with zipfile.ZipFile('b.zip', 'w') as archive:
    for name in ['d/', '/d\\\\a', '__MACOSX/d/._a']: archive.writestr(name, 'a')
with zipfile.ZipFile('out.zip', 'w') as archive: archive.writestr('d/../../a', 'a')
with tarfile.open('b.tar', 'w') as archive:
    link = tarfile.TarInfo('./é')
    link.type, link.linkname = tarfile.SYMTYPE, 'a'
    archive.addfile(link)";
    assert_eq!(python(&sandbox, code), json!(["é", [[7, 0o644], [153, 0o755]]]));
    let read = format!(
        "{FILES} shown([...zip.read(await fs.readBytes('b.zip')), ...tar.read(await fs.readBytes('b.tar'))])"
    );
    assert_eq!(sandbox.value(&read), json!([["d/a", 0o600, [97]], ["é", 0o644, [], "a"]]));
    assert_says(
        &sandbox.error("zip.read(await fs.readBytes('out.zip'))"),
        InvalidDocument,
        "leads out",
    );
}

#[test]
#[ignore = "needs Python"]
fn each_compression_is_read_and_checked() {
    let sandbox = Sandbox::new().with([("a.txt", "some text")]);
    let pack = "import tarfile
for kind in ['gz', 'xz', 'bz2']:
    with tarfile.open('t.' + kind, 'w:' + kind) as packed: packed.add('a.txt')
result = 0";
    python(&sandbox, pack);
    for kind in ["gz", "xz", "bz2"] {
        let start = format!("const bytes = await fs.readBytes('t.{kind}');");
        let whole =
            "[tar.read(bytes), tar.read(gzip.decompress(bytes))].map(([it]) => it.bytes.length)";
        assert_eq!(sandbox.value(&format!("{start} {whole}")), json!([9, 9]));
        let damaged = format!("{start} bytes[bytes.length - 6] ^= 1; tar.read(bytes)");
        assert_eq!(sandbox.error(&damaged).code, InvalidDocument, "{kind}");
    }
}
