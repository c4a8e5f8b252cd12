//! Seeded generators of awkward trees, and git to judge diffs of them by.

use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::sandbox::{Printed, Sandbox, Tree};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Few enough that trees share paths, and that one tree's file is another's folder.
pub fn path() -> impl Strategy<Value = String> {
    let odd = if cfg!(windows) { ["é'q", "t;ab"] } else { ["é\"q", "t\tab"] };
    let name = prop::sample::select([&["a", "b", "c d"][..], &odd].concat());
    prop::collection::vec(name, 1..3).prop_map(|parts| parts.join("/"))
}

/// Lines that repeat, and that look like the marks of a diff.
pub fn text() -> impl Strategy<Value = String> {
    let lines =
        ["x\n", "x\n", "y\n", "\n", "x\r\n", "x \n", "-- a/b\n", "++ b/b\n", "@@ é\n", "```\n"];
    let lines = prop::collection::vec(prop::sample::select(lines.to_vec()), 0..24);
    (lines, prop::sample::select(vec!["", "", "x", "\r"]))
        .prop_map(|(lines, last)| lines.concat() + last)
}

#[derive(Clone, Debug)]
pub enum Node {
    File { content: Vec<u8>, is_executable: bool },
    Link(String),
}

pub type Layout = BTreeMap<String, Node>;

pub fn layout() -> impl Strategy<Value = Layout> {
    let content = prop_oneof![
        6 => text().prop_map(String::into_bytes),
        2 => Just(b"moved\nas\nit\nis\n".to_vec()),
        1 => text().prop_map(|text| [b"\0\xff", text.as_bytes()].concat()),
    ];
    let file = (content, prop::bool::weighted(0.2))
        .prop_map(|(content, is_executable)| Node::File { content, is_executable });
    let links = u32::from(cfg!(unix));
    let node = prop_oneof![9 => file, links => path().prop_map(Node::Link)];
    prop::collection::btree_map(path(), node, 0..7).prop_map(|mut layout| {
        let paths: Vec<_> = layout.keys().cloned().collect();
        layout.retain(|path, _| !paths.iter().any(|outer| path.starts_with(&format!("{outer}/"))));
        layout
    })
}

impl Sandbox {
    /// Makes the workspace hold this, and nothing else.
    pub fn lay_out(&self, layout: &Layout) {
        fs::remove_dir_all(self.path("")).unwrap();
        fs::create_dir(self.path("")).unwrap();
        for (path, node) in layout {
            fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            match node {
                Node::Link(target) => self.link(path, target),
                Node::File { content, is_executable } => {
                    self.put(path, content);
                    self.set_mode(path, if *is_executable { 0o755 } else { 0o644 });
                }
            }
        }
    }

    /// Runs git in the workspace, with none of this user's settings.
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.program("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments);
        Printed::from(git.output().unwrap()).success()
    }

    /// The tree as git sees it: no folders, and of modes only whether a file is executable.
    pub fn files(&self) -> Tree {
        let mut files = self.tree();
        files.retain(|_, (mode, _)| mode.len() == 6);
        for (mode, _) in files.values_mut() {
            mode.truncate(4);
        }
        files
    }
}
