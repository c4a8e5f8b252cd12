//! Running the tests. A tool that cannot be installed is a failure, never a skip.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{guests, tools, wasi_rust};

const PROGRAMS: [&str; 12] = [
    tools::NODE,
    tools::POSTGRES,
    "cosign=3",
    "go-nocgo=1.26",
    "mypy=1.19",
    "python=3.13",
    "openpyxl=3.1",
    "opentelemetry-proto=1",
    "pillow>=11",
    "pyyaml=6",
    "qpdf=12.3.2",
    "zig=0.15.2",
];
const LINUX_PROGRAMS: [&str; 5] =
    ["otel-tui=0.7.1", "procps-ng=4.0.6", "prometheus=2.34.0", "strace=7.2", "util-linux=2.40.4"];
/// The Python client is tested with the oldest that it supports, and its adapters with the newest.
const OLDEST_PYTHON: &str = "python=3.10";
const OLDEST_PACKAGES: [&str; 2] = ["pydantic==2.7.0", "pytest==9.2.0"];
const FRAMEWORKS: [&str; 4] =
    ["langchain==1.7.1", "openai-agents==0.30.0", "pydantic-ai-slim==2.85.0", "pytest==9.2.0"];
/// Kept off the `PATH`, so that the tests meet both this and the system's.
const NEWEST_GIT: &str = "git>=2.54";

/// The guests that have tests, which run natively.
pub const TESTED_GUESTS: [&str; 3] =
    ["--package=script-syntax", "--package=csv-profiler", "--package=office-files"];
/// One list wherever tests are built, since each different one would build wasmtime again.
pub const PACKAGES: [&str; 5] = ["--workspace", "--exclude", "snapshot", "--exclude", "xtask"];

/// The tests that use the store, which are run again with each sandbox's in PostgreSQL.
const ON_BOTH_STORES: [&str; 9] = [
    "embedding::tenants",
    "embedding::turns",
    "mcp::runners",
    "mcp::runs_are_kept",
    "rules::asking",
    "runs::pausing",
    "runs::replaying",
    "store::",
    "turns::",
];
const CHAOS: &str = "postgres::chaos";

/// The starts of tests' names, with what they need.
type Needs = [(&'static str, &'static str)];

const PRIVILEGED: &Needs = &[
    ("runs::in_chromium", "Chromium"),
    ("disks::", "root, to mount disks"),
    ("formats::office::libreoffice", "LibreOffice"),
    ("letter_case::a_change_of_letter_case", "root, to mount an exFAT disk"),
    ("plugins::registries::", "Debian's docker-registry"),
    (CHAOS, "root, to make network namespaces"),
    ("rules::paths::native", "user namespaces, which some systems allow only to root"),
    ("shell::containers::docker", "root, and the daemon dockerd"),
    ("shell::containers::podman", "podman, which root must set up"),
    ("shell::sandboxes::ssh", "the daemon sshd"),
];
const LINUX_ONLY: &Needs = &[
    ("crashes::", "strace"),
    ("plugins::installing::a_script_that_uses_no_plugin", "strace"),
    ("postgres::", "/proc"),
    ("runs::killing", "strace"),
    ("shell::", "/proc, setsid and Landlock"),
    ("mcp::", "/proc"),
    ("terminal::", "util-linux's script"),
];

/// What the privileged tests need from Debian, each with a file that shows it is there.
const SYSTEM: [(&str, &str); 12] = [
    ("busybox-static", "/usr/share/doc/busybox-static"),
    ("chromium", "/usr/bin/chromium"),
    ("docker-registry", "/usr/bin/docker-registry"),
    ("exfat-fuse", "/usr/sbin/mount.exfat-fuse"),
    ("exfatprogs", "/usr/sbin/mkfs.exfat"),
    ("iproute2", "/usr/share/doc/iproute2"),
    ("libreoffice-calc", "/usr/bin/localc"),
    ("libreoffice-writer", "/usr/bin/lowriter"),
    ("openssh-client", "/usr/bin/ssh"),
    ("openssh-server", "/usr/sbin/sshd"),
    ("podman", "/usr/bin/podman"),
    ("runc", "/usr/share/doc/runc"),
];

const IS_LINUX: bool = cfg!(target_os = "linux");

/// A shell that finds the programs which the tests use.
pub fn equipped(shell: &Shell) -> Result<Shell> {
    let (root, linux) = (shell.current_dir(), if IS_LINUX { &LINUX_PROGRAMS[..] } else { &[] });
    tools::conda(shell, "git", &[NEWEST_GIT])?;
    wasi_rust::install(shell)?;
    let shell = tools::conda(shell, "tests", &[&PROGRAMS, linux].concat())?;
    tools::npm(&shell, ".")?;
    let oldest = tools::conda(&shell, "oldest-python", &[OLDEST_PYTHON])?;
    shell.set_var("OLDEST_PYTHON", tools::python(&oldest, "oldest-packages", &OLDEST_PACKAGES)?);
    shell.set_var("FRAMEWORKS_PYTHON", tools::python(&shell, "frameworks", &FRAMEWORKS)?);
    for (name, path) in [
        ("GOCACHE", "target/tmp/go"),
        ("GUEST_TOOLCHAIN", "target/tools/guests/bin"),
        ("NEWEST_GIT", "target/tools/git/bin"),
        ("TURNBOX_CACHE", "target/tmp/cache"),
        ("WASI_SDK_PATH", "xtask/wasi-sdk"),
        ("ZIG_GLOBAL_CACHE_DIR", "target/tmp/zig"),
    ] {
        shell.set_var(name, root.join(path));
    }
    Ok(shell)
}

/// All that an ordinary user can run.
pub fn ordinary(shell: &Shell) -> Result<()> {
    guests::check_digests(shell)?;
    let shell = equipped(shell)?;
    let left_out = [PRIVILEGED, if IS_LINUX { &[] } else { LINUX_ONLY }].concat();
    cmd!(shell, "cargo test --locked --manifest-path plugins/Cargo.toml {TESTED_GUESTS...}")
        .run()?;
    // The tests that need outside programs are `#[ignore]`d, so that plain `cargo test` needs none.
    let skips: &Vec<_> = &left_out.iter().flat_map(|&(name, _)| ["--skip", name]).collect();
    cmd!(shell, "cargo test --locked {PACKAGES...} -- --include-ignored {skips...}").run()?;
    let again =
        cmd!(shell, "cargo test --locked {PACKAGES...} --test end_to_end -- --include-ignored");
    again.args(skips).args(ON_BOTH_STORES).env("TEST_STORE", "postgres").run()?;
    println!("The tests passed. These were left out:");
    left_out.iter().for_each(|(name, need)| println!("  {name}… need {need}"));
    println!("On Debian or Ubuntu, `cargo xtask test --privileged` runs them, as root or by sudo.");
    Ok(())
}

/// The tests that [`ordinary`] leaves out on Linux.
pub fn privileged(shell: &Shell) -> Result<()> {
    tools::apt(shell, &SYSTEM)?;
    // Docker's own packages put it there, and Debian's would displace them.
    if !shell.path_exists("/usr/bin/dockerd") {
        tools::apt(shell, &[("docker.io", "/usr/sbin/dockerd")])?;
    }
    let (shell, names) = (equipped(shell)?, PRIVILEGED.iter().map(|(name, _)| name));
    Ok(cmd!(shell, "cargo test --locked {PACKAGES...} --test end_to_end -- --ignored {names...}")
        .run()?)
}

/// One of those, with many more messages.
pub fn chaos(shell: &Shell) -> Result<()> {
    let shell = equipped(shell)?;
    let test = cmd!(
        shell,
        "cargo test --locked {PACKAGES...} --test end_to_end -- --ignored --nocapture {CHAOS}"
    );
    Ok(test.env("CHAOS_MESSAGES", "10000").run()?)
}
