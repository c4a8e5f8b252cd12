//! A workspace for the targets that need one.

use std::fs;
use std::sync::LazyLock;

use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};
use turnbox::{Access, Grant, Host, Turn};

const FILES: [(&str, &[u8]); 5] = [
    ("a.txt", b"one\ntwo\nthree\nfour\n"),
    ("crlf.txt", b"\xEF\xBB\xBFone\r\ntw\xC3\xB6\r\nthree"),
    ("data.json", b"{\"a\": [1]}\n"),
    ("src/raw.bin", b"\0\x01\x02\xFF"),
    ("src/wide.txt", b"\xFF\xFEa\0\n\0"),
];

static TOP: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
static HOST: LazyLock<Host> =
    LazyLock::new(|| Host::builder().home(TOP.path().join("home")).build().unwrap());

pub fn wait<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(future)
}

/// A turn that may write in a fresh workspace. With nobody to approve one, it can run no command.
pub fn turn() -> Turn {
    let workspace = TOP.path().join("workspace");
    let _ = fs::remove_dir_all(&workspace);
    fs::create_dir_all(workspace.join("src")).unwrap();
    for (path, content) in FILES {
        fs::write(workspace.join(path), content).unwrap();
    }
    let grant = Grant::new().workspace(workspace).access(Access::Approval).checkpoints(false);
    HOST.begin_turn(grant).unwrap()
}
