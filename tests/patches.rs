//! Patches apply as git and models write them, whole or not at all.

use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, json};
use turnbox::Error;
use turnbox::ErrorCode::{
    AlreadyExists, BadRequest, Conflict, NotFound, OutsideWorkspace, PermissionDenied,
};

use crate::generated::{layout, seeded, text};
use crate::sandbox::{Sandbox, assert_says};
use crate::writing::utf16;

const FILE: &str = "def one():\n    return 1\n\ndef two():\n    print('it')\n    return 1\n";

fn apply(sandbox: &Sandbox, patch: &str) -> Result<Value, Error> {
    sandbox.call("apply_patch", json!({ "patch": patch }))
}

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch\n")
}

#[test]
fn a_patch_applies_however_a_model_wrote_it() {
    let hunk = "     print('it')\n-    return 1\n+    return 2\n";
    let unified = |header: &str, hunk: &str| format!("--- a/f.py\n+++ b/f.py\n{header}\n{hunk}");
    let update = |body: &str| envelope(&format!("*** Update File: f.py\n{body}"));
    let plain = unified("@@ -5,2 +5,2 @@", hunk);
    for patch in [
        format!("Here it is:\n```diff\n{plain}```\nThat should do."),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("diff --git a/f.py b/f.py\nindex 1234567..89abcde 100644\n{plain}"),
        plain.replace("a/f", "f").replace("b/f", "f").trim_end().to_owned(),
        unified("@@ -90,7 +1,1 @@ def nothing():", hunk),
        unified("@@ ... @@", hunk),
        unified("@@", &format!("     return 1\n\n def two():\n{hunk}\n\n")),
        unified("@@", &format!("def two():\n{hunk}")),
        unified("@@", &hunk.replace("')", "')  ")),
        unified("@@", &hunk.replace("'it'", "\u{201c}it\u{201d}")),
        unified("@@ -6 +6 @@", "-    return 1\n+    return 2\n"),
        unified("@@ def two():", "-    return 1\n+    return 2\n"),
        unified("@@ -5,3 +5,3 @@", &format!("{hunk}\n")),
        format!("{plain}\nChanges:\n- two gives 2\n"),
        format!("{plain}---\nDone.\n"),
        plain.replace("a/f", "f"),
        plain.replace("b/f", "a/f"),
        plain.replace("a/f.py", "f.py (original)").replace("b/f.py", "f.py (modified)"),
        plain.replace(".py", ".py 2024-01-02 03:04:05"),
        unified("@@ -5,4 +5,9 @@", hunk),
        unified("@@ -4,3 +4,3 @@", &format!("{hunk}```\n")),
        format!("cat <<EOF\n{}EOF", unified("@@", hunk)),
        update(&plain),
        update(&format!("@@ def two():\n     return 1\n \n def two():\n{hunk}")),
        update(hunk),
        update("@@ def two():\n-    return 1\n+    return 2\n"),
        update("@@\n-    return 1\n+    return 2\n*** End of File\n"),
        format!("apply_patch <<'EOF'\n{}EOF", update(hunk)),
    ] {
        let sandbox = Sandbox::new().with([("f.py", FILE)]);
        apply(&sandbox, &patch).unwrap_or_else(|error| panic!("{error}\n{patch}"));
        assert_eq!(
            sandbox.text("f.py"),
            FILE.replace(")\n    return 1", ")\n    return 2"),
            "{patch}"
        );
    }
}

#[test]
fn a_patch_with_any_fault_changes_no_file() {
    let sandbox = Sandbox::new().with([("f.py", FILE), ("g", "g\n"), (".git/HEAD", "")]);
    let before = sandbox.tree();
    for (fault, code, words) in [
        ("*** Update File: f.py\n-    return 1\n+    return 2\n", Conflict, "lines 2, 6"),
        ("*** Update File: f.py\n-    print('if')\n+x\n", Conflict, "print('it')"),
        ("*** Update File: f.py\n-print('it')\n+x\n", Conflict, "does not match"),
        ("*** Update File: f.py\n@@ def six():\n+x\n", Conflict, "anchor"),
        ("*** Update File: f.py\n-def two():\n+a\n@@\n-def two():\n+b\n", Conflict, "overlaps"),
        ("*** Update File: f.py\n*** Move to: g\n", AlreadyExists, "g already exists"),
        ("*** Add File: f.py\n+x\n", AlreadyExists, "f.py"),
        ("*** Add File: h\nx\n", BadRequest, "Line 8"),
        ("*** Delete File: h\n", NotFound, "h"),
        ("*** Add File: ../h\n+x\n", OutsideWorkspace, "../h"),
        ("*** Add File: .git/hook\n+x\n", PermissionDenied, ".git"),
    ] {
        let patch =
            envelope(&format!("*** Add File: d/new\n+x\n*** Update File: g\n-g\n+G\n{fault}"));
        assert_says(&apply(&sandbox, &patch).unwrap_err(), code, words);
    }
    for (patch, code, words) in [
        ("diff --git a/h b/h\nnew file mode 100644\n+a\n", BadRequest, "`@@`"),
        ("--- /dev/null\n+++ b/h\n@@ -0,0 +1,2 @@\n+(1,\n2)\n", BadRequest, "start with `+`"),
        (
            &(envelope("*** Delete File: f.py\n") + "--- a/g\n+++ b/g\n@@\n-g\n+G\n"),
            BadRequest,
            "one format",
        ),
        (
            "--- a/f.py\n+++ b/f.py\n@@ -2 +2 @@ def two():\n-    return 1\n+x\n",
            Conflict,
            "lines 2, 6",
        ),
        ("no patch", BadRequest, "names no file"),
        ("*** Begin Patch\n*** Add File: h\n+x\n", BadRequest, "cut short"),
        ("--- a/f.py\n+++ b/f.py\n@@ -4 +4 @@\n-    return 1\n+x\n", Conflict, "several places"),
        ("--- a/f.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-def one():\n", Conflict, "more in it"),
    ] {
        assert_says(&apply(&sandbox, patch).unwrap_err(), code, words);
    }
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn no_line_of_a_patch_is_lost_or_put_in_the_wrong_place() {
    let three = "def a():\n    return 2\n\ndef b():\n    return 1\n\ndef c():\n    return 1\n";
    let sandbox = Sandbox::new().with([
        ("m", "# T\n```sh\nold\n```\n"),
        ("f", "a\n"),
        ("src/f", "a\n"),
        ("gone", "a\n"),
        ("three", three),
    ]);
    let patch = "--- a/m\n+++ b/m\n@@ -1,4 +1,4 @@\n-# T\n+# Title\n```sh\n-old\n+new\n```\n\
                 diff --git a/n b/n\nnew file mode 100644\n\n--- /dev/null\n+++ b/n\n@@ -0,0 +1,3 @@\n+a\n\n+b\n\
                 --- src/f\n+++ lib/f\n@@ -1 +1 @@\n-a\n+b\n\
                 --- old/gone\t2020-01-01 00:00:00 -0500\n+++ new/gone\t1969-12-31 19:00:00.0 -0500\n@@ -1 +0,0 @@\n-a\n";
    apply(&sandbox, patch).unwrap();
    assert_eq!(
        ["m", "n", "f", "lib/f"].map(|path| sandbox.text(path)),
        ["# Title\n```sh\nnew\n```\n", "a\n\nb\n", "a\n", "b\n"]
    );
    assert!(!sandbox.has("gone"));
    let astray = envelope("*** Update File: three\n@@ def a():\n-    return 1\n+    return 3\n");
    assert_says(&apply(&sandbox, &astray).unwrap_err(), Conflict, "lines 5, 8");
}

#[test]
fn a_diff_that_was_cut_off_or_lost_a_mark_is_refused() {
    let sandbox = Sandbox::new().with([("f", "a\nb\nc\nd\n")]);
    let before = sandbox.tree();
    let plain = "--- a/f\n+++ b/f\n";
    let git = "diff --git a/f b/f\nindex d68dd40..1234567 100644\n";
    for (patch, words) in [
        (format!("{plain}@@ -4,1 +4,4 @@\n d\n+e\nf\ng\n"), "must start with `+`"),
        (format!("{plain}@@\n a\n+e\nf\n b\n"), "Line 6"),
        (format!("{plain}@@ -4,1 +4,4 @@\n d\n+e\n\nf\n"), "lost their `+`"),
        (format!("{plain}@@ -1,4 +1,4 @@\n a\n-b\n"), "cut off"),
        (format!("{plain}@@ -1,4 +1,4 @@\n a\n-b\n+half a li"), "cut off"),
        (format!("{git}{plain}@@ -1,4 +1,4 @@\n-a\n+A\n b\n"), "cut off"),
        ("--- /dev/null\n+++ b/g\n@@ -0,0 +1,9 @@\n+a\n".to_owned(), "cut off"),
        (git.to_owned(), "cut off"),
    ] {
        assert_says(&apply(&sandbox, &patch).expect_err(&patch), BadRequest, words);
    }
    assert_eq!(sandbox.tree(), before);

    for hunk in
        ["@@ -1,4 +1,7 @@\n a\n-b\n+B\n c\n", "@@ -1,4 +1,4 @@\n-b\n+B\n", "@@\n-b\n+B\nc\n"]
    {
        let sandbox = Sandbox::new().with([("f", "a\nb\nc\nd\n")]);
        apply(&sandbox, &format!("{plain}{hunk}")).expect(hunk);
        assert_eq!(sandbox.text("f"), "a\nB\nc\nd\n");
    }
}

#[test]
fn a_git_deletion_without_hunks_removes_only_the_content_that_it_names() {
    let deletion = |index: &str| format!("diff --git a/f b/f\ndeleted file mode 100644\n{index}");
    let sandbox = Sandbox::new().with([("f", "a\nb\nc\nd\n")]);
    for index in ["", "index e69de29..0000000\n"] {
        assert_says(&apply(&sandbox, &deletion(index)).unwrap_err(), Conflict, "more in it");
    }
    apply(&sandbox, &deletion("index d68dd40..0000000\n")).unwrap();
    assert!(!sandbox.has("f"));
}

#[test]
fn each_commit_of_a_series_builds_on_the_one_before() {
    let edit = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n";
    let to = |verb: &str, from: &str, to: &str| {
        format!("diff --git a/{from} b/{to}\n{verb} from {from}\n{verb} to {to}\n")
    };
    let next = "From 0123456789abcdef Mon Sep 17 00:00:00 2001\n";
    for (rest, wanted) in [
        (to("rename", "a", "c"), [None, Some("b\n"), Some("2\n")]),
        (to("copy", "a", "c"), [Some("2\n"), Some("b\n"), Some("1\n")]),
        (format!("{next}{}", to("copy", "a", "c")), [Some("2\n"), Some("b\n"), Some("2\n")]),
        (
            format!("{next}{}{}", to("rename", "a", "b"), to("rename", "b", "a")),
            [Some("b\n"), Some("2\n"), None],
        ),
    ] {
        let sandbox = Sandbox::new().with([("a", "1\n"), ("b", "b\n")]);
        apply(&sandbox, &format!("{edit}{rest}")).expect(&rest);
        let found = ["a", "b", "c"].map(|name| sandbox.has(name).then(|| sandbox.text(name)));
        assert_eq!(found.each_ref().map(Option::as_deref), wanted, "{rest}");
    }
}

#[test]
fn adds_moves_and_deletes_are_one_change() {
    let sandbox = Sandbox::new().with([("old", "a\n"), ("gone", "")]);
    sandbox.set_mode("old", 0o750);
    let patch = envelope(
        "*** Add File: d/new\n+1\n\n+2\n*** Delete File: gone\n*** Update File: old\n*** Move to: d/moved\n-a\n+b\n",
    );
    let outcome = sandbox
        .run(&format!("(await fs.applyPatch({})).files.map((file) => file.path)", json!(patch)));
    assert_eq!(outcome.value, json!(["d/moved", "d/new", "gone", "old"]));
    assert!(outcome.changes.iter().all(|change| change.change_id.as_deref() == Some("c1")));
    assert_eq!(sandbox.text("d/new"), "1\n\n2\n");
    assert_eq!(sandbox.tree()[Path::new("d/moved")], ("100750".into(), "b\\n".into()));
    assert!(!sandbox.has("old") && !sandbox.has("gone"));
}

#[test]
fn a_patched_file_keeps_its_encoding_and_line_endings() {
    for encode in [utf16, |text: &str| text.into()] {
        for ending in ["", "\r\n"] {
            let sandbox = Sandbox::new().with([("f", encode(&format!("\u{feff}a\r\nb{ending}")))]);
            apply(&sandbox, "--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\n-a\n+é\n b\n+c\n").unwrap();
            assert_eq!(sandbox.bytes("f"), encode(&format!("\u{feff}é\r\nb\r\nc{ending}")));
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_diff_by_git_turns_one_tree_into_the_other(
        first in layout(),
        second in layout(),
        option in prop::sample::select(vec!["-M", "-U0", "-U1", "--find-copies-harder", "--no-renames"]),
    ) {
        let sandbox = Sandbox::new();
        let git = |arguments: &[&str]| sandbox.git(&[&["--git-dir=../git", "--work-tree=."], arguments].concat());
        git(&["init", "-q"]);
        let [(to, wanted), (from, _)] = [&second, &first].map(|layout| {
            sandbox.lay_out(layout);
            git(&["add", "-A"]);
            (git(&["write-tree"]), sandbox.files())
        });
        let diff = git(&["diff", "--binary", option, from.trim(), to.trim()]);
        prop_assume!(!diff.is_empty());
        let applied = apply(&sandbox, &diff);
        prop_assert!(applied.is_ok(), "{applied:?}\n{diff}");
        prop_assert_eq!(sandbox.files(), wanted, "{}", diff);
    }

    #[test]
    fn no_text_makes_the_patcher_panic_or_half_apply(
        old in text(),
        parts in prop::collection::vec(prop::sample::select(vec![
            "--- a/f\n+++ b/f\n", "diff --git a/f b/f\n", "@@ -1,2 +1 @@\n", "@@ -0,0 +1 @@\n", "@@ x\n", " x\n",
            "-x\n", "+é\n", "\n", "\\ No newline at end of file\n", "*** Update File: f\n", "*** End of File\n",
            "GIT binary patch\nliteral 1\n", "rename from f\nrename to g\n", "é\r\n",
        ]), 1..10),
    ) {
        let sandbox = Sandbox::new().with([("f", &old)]);
        if let Err(error) = apply(&sandbox, &parts.concat()) {
            prop_assert_ne!(error.code, turnbox::ErrorCode::Internal);
            prop_assert_eq!(sandbox.text("f"), old);
        }
    }
}

#[test]
fn lines_that_the_counts_call_for_are_not_taken_for_prose() {
    let sandbox = Sandbox::new().with([("f", "a\nb\nc\n")]);
    for patch in [
        "--- a/f\n+++ b/f\n@@ -1,2 +1,5 @@\n a\n+x\n b\n\ny\nz\n",
        "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+A\ndiff --git a/g b/g\n",
    ] {
        assert_says(
            &sandbox.call("apply_patch", json!({ "patch": patch })).unwrap_err(),
            BadRequest,
            "cut off",
        );
    }
}
