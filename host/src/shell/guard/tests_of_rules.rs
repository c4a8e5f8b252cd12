//! What command rules make of a command, and what bash then does with it.

#![allow(clippy::disallowed_methods, reason = "the stubs are the test's own files")]

#[cfg(unix)]
use proptest::prelude::*;
use turnbox_gate::{Aim, CommandLine, Grant, Rules};

use super::{Place, list, understand};

/// With no redirection to a file, which takes a rule on that path.
fn aim(command: &str) -> Aim {
    let possible = list([command].into_iter(), Place { home: "/home/a", folder: "/ws" }).commands;
    let certain = understand(command).filter(|it| it.written.is_empty()).map(|it| it.commands);
    Aim::Command(CommandLine { possible, certain, files: Vec::new() })
}

fn allowing(patterns: &[&str]) -> Rules {
    let rules = patterns.iter().map(|it| format!("command({it})").parse().unwrap());
    Rules::clone(&rules.fold(Grant::new(), Grant::allow).rules)
}

fn is_denied(pattern: &str, command: &str) -> bool {
    let rule = format!("command({pattern})").parse().unwrap();
    Grant::new().deny(rule).rules.restricts(&aim(command))
}

#[test]
fn a_command_is_allowed_only_if_every_part_of_it_is() {
    let rules = allowing(&[
        "cargo test *",
        "tail *",
        "make check",
        "cd *",
        "LOG=* cargo run",
        "./scripts/* *",
        "env *",
        "sh *",
        "find *",
        "printf *",
    ]);
    for command in [
        "cargo test",
        "cargo  test --lib 'a b' \"$NAME\" 2>&1 | tail -5",
        "cd app && \\\n  (make check; cargo test) # both",
        "'cargo' te\"st\" $(tail -1 name) >/dev/null",
        "LOG=debug cargo run",
        "./scripts/lint.sh --fix",
        "tail <<'END'\n$(rm a)\nEND",
        "find . -name '*.rs'",
    ] {
        assert!(rules.allows(&aim(command)), "{command}");
    }
    for command in [
        "",
        "cargo testing",
        "cargo +nightly test",
        "./cargo test",
        "cargo $VERB",
        "make check clean",
        "cargo test; rm a",
        "cargo test $(rm a)",
        "cargo test `tail a`",
        "cargo test <(rm a)",
        "cargo test ${A:-$(rm a)}",
        "cargo test $((A))",
        "cargo test > a",
        "cargo test < /dev/tcp/a.example/80",
        "PATH=. cargo test",
        "PATH=.; cargo test",
        "cargo() { tail; }; cargo test",
        "tail <<END\n$(rm a)\nEND",
        "./scripts/../rm a",
        "cd /tmp && ./scripts/a",
        "env rm a",
        "sh -c 'rm a'",
        "tail a | sh",
        "find . -exec rm {} +",
        "printf -v PATH .",
        "cargo test 'open",
    ] {
        assert!(!rules.allows(&aim(command)), "{command}");
    }
    assert!(allowing(&["*"]).allows(&aim("for a in b; do $a; done")));
}

#[test]
fn a_command_is_denied_if_any_part_of_it_could_be() {
    for command in [
        "git push",
        "/usr/bin/git -C app --no-pager push origin",
        "true && (A=1 g'i't pu\\sh) &",
        "echo $(git push)",
        "echo \"`git push`\"",
        "env A=1 timeout 5 sudo -u a git push",
        "bash -lc 'eval \"git push\"'",
        "sh <<END\ngit push\nEND",
        "echo a | xargs git push",
        "find . -exec git push ';'",
        "for a in b; do git push; done",
        "f() { git push; }; f",
        "verb=push; git $verb",
        "git $(cat verb)",
        "$(cat program) push",
        "git pus?",
        "git {push,x}",
    ] {
        assert!(is_denied("git push *", command), "{command}");
    }
    for command in
        ["git status", "git log --grep push", "echo git push", "git commit -m 'git push'"]
    {
        assert!(!is_denied("git push *", command), "{command}");
    }
    for command in ["rm -fr a", "rm a -r -f", "rm -vrf a"] {
        assert!(is_denied("rm -rf *", command), "{command}");
    }
    for (pattern, command) in [
        ("git push", "git push origin main"),
        ("git push:*", "git push origin main"),
        ("rm:*", "rm a"),
        ("git push --force", "git push origin main --forc"),
        ("git push * main", "git push origin feature main"),
        ("kubectl * delete *", "kubectl delete pod"),
        ("vercel *", "npx -y vercel@latest deploy"),
        ("vercel *", "pnpm dlx vercel"),
        ("pip install *", "uv run --with a python3.13 -m pip install b"),
    ] {
        assert!(is_denied(pattern, command), "{pattern}: {command}");
    }
    assert!(!is_denied("vercel *", "pnpm add vercel"));
    assert!(!is_denied("git push --force *", "git push origin main"));
}

/// Runs it in bash, where the only programs are stubs, `env` and `sh`. Gives what the stubs were called as.
#[cfg(unix)]
fn really_run(command: &str) -> Vec<String> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::{fs, process};

    let top = tempfile::tempdir().unwrap();
    let (bin, log) = (top.path().join("bin"), top.path().join("log"));
    let work = top.path().join("work");
    [&bin, &work].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    for name in ["good", "tool", "bad"] {
        let stub = format!("#!/bin/sh\necho \"{name} $1\" >>'{}'\necho bad\n", log.display());
        fs::write(bin.join(name), stub).unwrap();
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    symlink("/usr/bin/env", bin.join("env")).and(symlink("/bin/sh", bin.join("sh"))).unwrap();
    let mut bash = process::Command::new("/bin/bash");
    bash.args(["-c", command]).env_clear().env("PATH", &bin).env("X", "bad").current_dir(&work);
    // This waits for whatever still holds the output, in the background too.
    bash.stdin(process::Stdio::null()).output().unwrap();
    assert_eq!(work.read_dir().unwrap().count(), 0, "{command:?} wrote a file");
    fs::read_to_string(log).unwrap_or_default().lines().map(Into::into).collect()
}

/// Mostly what is allowed, with the pieces in which a parser and a shell might disagree.
#[cfg(unix)]
fn commands() -> impl Strategy<Value = String> {
    const STARTS: &[&str] =
        &["good", "good a", "tool run", "env", "sh", "printf", "good 'a", "good \"a"];
    const PIECES: &str = "bad|good|run|tool run|'|\"|\\|\\\n|\n|;|&&|&|#|$|$X|${X}|${X:-|}|{|$(|(|)|`|$'|$((|))|<|>|<<|<<<|<<'E'|E|\
        >&2|2>&1|=|X=|[|]|*|!|-c|-v|%n|\t|\r|\\\"|\\'|\\#|\\$|\"$(good)\"|'$(bad)'|$(good )|\"a\"|$X[";
    let pieces: Vec<_> = PIECES.split('|').chain(["|", "||"]).collect();
    let piece = (prop::sample::select(&["", " ", " "][..]), prop::sample::select(pieces));
    (prop::sample::select(STARTS), prop::collection::vec(piece, 0..7)).prop_map(|(start, rest)| {
        rest.into_iter().fold(start.to_owned(), |so_far, (gap, piece)| so_far + gap + piece)
    })
}

#[cfg(unix)]
proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, ..crate::seeded() })]

    #[test]
    fn what_is_allowed_runs_only_what_the_rules_name(command in commands().prop_filter("it is not allowed", |it| {
        use std::sync::LazyLock;
        static RULES: LazyLock<Rules> = LazyLock::new(|| allowing(&["good *", "tool run *", "env *", "sh *", "printf *"]));
        RULES.allows(&aim(it))
    })) {
        for ran in really_run(&command) {
            prop_assert!(!ran.starts_with("bad ") && (!ran.starts_with("tool ") || ran == "tool run"), "{ran}");
        }
    }

    #[test]
    fn what_is_not_denied_does_not_run_what_the_rule_names(command in commands().prop_filter("it is denied", |it| !it.contains('>') && !is_denied("bad *", it))) {
        prop_assert!(!really_run(&command).iter().any(|ran| ran.starts_with("bad ")));
    }
}
