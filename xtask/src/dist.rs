//! Builds this platform's packages: a wheel, two for npm, and an archive. Each has the same binary.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use crate::files::{files_in, sha256};
use crate::tools;

pub const FOLDER: &str = "target/dist";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const BUILDERS: [&str; 3] = ["maturin==1.17.3", "wheel==0.46.3", "ziglang==0.15.2"];

/// As Node names them. The release workflow builds each.
const PLATFORMS: [&str; 5] =
    ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

/// Where the command looks for compiled guests, from the folder above its own.
const COMPILED: &str = "share/turnbox-compiled";
/// What PyPI takes without being asked for more.
const MAX_WHEEL_BYTES: u64 = 100 << 20;

fn platform() -> Result<(&'static str, &'static str)> {
    let system = match OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    match ARCH {
        "x86_64" => Ok((system, "x64")),
        "aarch64" => Ok((system, "arm64")),
        other => bail!("there are no packages for {other}; use `cargo install`"),
    }
}

pub fn build(shell: &Shell) -> Result<()> {
    let shell = tools::node(shell)?;
    let (stage, dist) = (shell.create_temp_dir()?, shell.current_dir().join(FOLDER));
    shell.remove_path(&dist)?;
    shell.create_dir(&dist)?;
    let tree = wheel(&shell, stage.path(), &dist)?;
    archive(&shell, &tree, &dist)?;
    npm_platform(&shell, &tree, &dist)?;
    npm_client(&shell, &stage.path().join("npm"), &dist)?;

    let mut sums = String::new();
    for file in shell.read_dir(&dist)? {
        let (bytes, name) = (shell.read_binary_file(&file)?, file.file_name().unwrap_or_default());
        println!("{:6.1} MB  {FOLDER}/{}", bytes.len() as f64 / 1e6, name.display());
        sums += &format!("{}  {}\n", sha256(&bytes), name.display());
    }
    Ok(shell.write_file(dist.join("SHA256SUMS"), sums)?)
}

fn only_entry(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    shell.read_dir(folder)?.pop().with_context(|| format!("{} is empty", folder.display()))
}

/// Gives a folder with the command, its compiled guests and the licences, for the other packages.
fn wheel(shell: &Shell, stage: &Path, dist: &Path) -> Result<PathBuf> {
    let python = tools::python(shell, "builders", &BUILDERS)?;
    let builder = tools::with_path(shell, &python.with_file_name(""))?;
    let (bare, unpacked) = (stage.join("bare"), stage.join("unpacked"));
    // Zig links against an old glibc, and maturin then checks that nothing newer is needed.
    let old_glibc = ["--zig", "--compatibility", "manylinux_2_28"].iter().filter(|_| OS == "linux");
    cmd!(builder, "{python} -m maturin build --release {old_glibc...} --out {bare}").run()?;
    let bare = only_entry(shell, &bare)?;
    cmd!(shell, "{python} -m wheel unpack --dest {unpacked} {bare}").run()?;
    let unpacked = only_entry(shell, &unpacked)?;

    let (data, name) =
        (unpacked.join(format!("turnbox-{VERSION}.data")), format!("turnbox{EXE_SUFFIX}"));
    let (binary, compiled) = (data.join("scripts").join(&name), data.join("data").join(COMPILED));
    cmd!(shell, "{binary} precompile {compiled}").run()?;
    cmd!(shell, "{python} -m wheel pack --dest-dir {dist} {unpacked}").run()?;
    let size = only_entry(shell, dist)?.metadata()?.len();
    ensure!(size < MAX_WHEEL_BYTES, "the wheel has {size} bytes, which PyPI would refuse");

    let (system, processor) = platform()?;
    let tree = stage.join(format!("turnbox-{VERSION}-{system}-{processor}"));
    shell.copy_file(binary, shell.create_dir(tree.join("bin"))?)?;
    for guest in shell.read_dir(compiled)? {
        shell.copy_file(guest, shell.create_dir(tree.join(COMPILED))?)?;
    }
    copy_licences(shell, &tree)?;
    let mut notices = files_in(
        shell,
        &["core/guests", "host/console", "host/guests", "libraries/guests", "python/guests"],
    )?;
    notices.retain(|path| path.ends_with("/NOTICES.md"));
    let notices =
        notices.iter().map(|path| shell.read_file(path)).collect::<Result<Vec<_>, _>>()?;
    shell.write_file(tree.join("NOTICES.md"), notices.join("\n"))?;
    Ok(tree)
}

fn copy_licences(shell: &Shell, to: &Path) -> Result<()> {
    let files = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"];
    Ok(files.iter().try_for_each(|file| shell.copy_file(file, to))?)
}

/// Python's own modules make the same archive on every system, where `tar` does not.
fn archive(shell: &Shell, tree: &Path, dist: &Path) -> Result<()> {
    let python = tools::python(shell, "builders", &BUILDERS)?;
    let name = tree.file_name().unwrap_or_default();
    let (module, ending) = if OS == "windows" { ("zipfile", "zip") } else { ("tarfile", "tar.gz") };
    let archive = dist.join(format!("{}.{ending}", name.display()));
    let _beside = shell.push_dir(tree.with_file_name(""));
    Ok(cmd!(shell, "{python} -m {module} --create {archive} {name}").run()?)
}

fn manifest(shell: &Shell) -> Result<Value> {
    let manifest: Value = serde_json::from_str(&shell.read_file("package.json")?)?;
    ensure!(manifest["version"] == VERSION, "set the version in package.json to {VERSION}");
    Ok(manifest)
}

fn pack(shell: &Shell, folder: &Path, mut manifest: Value, dist: &Path) -> Result<()> {
    // npm takes a package from a workflow only if it names that workflow's repository.
    if let Ok(name) = shell.var("GITHUB_REPOSITORY") {
        let url = format!("git+{}/{name}.git", shell.var("GITHUB_SERVER_URL")?);
        manifest["repository"] = json!({ "type": "git", "url": url });
    }
    shell.write_file(folder.join("package.json"), format!("{manifest:#}\n"))?;
    let npm = tools::NPM;
    Ok(cmd!(shell, "{npm} pack --silent --pack-destination {dist} {folder}").run()?)
}

fn npm_platform(shell: &Shell, tree: &Path, dist: &Path) -> Result<()> {
    let (system, processor) = platform()?;
    let mut own = json!({
        "name": format!("@turnbox/{system}-{processor}"),
        "version": VERSION,
        "description": format!("The turnbox command for {system} on {processor}. Install `turnbox`, which chooses this."),
        "license": manifest(shell)?["license"],
        "os": [system],
        "cpu": [processor],
        "preferUnplugged": true,
    });
    if OS == "linux" {
        own["libc"] = json!(["glibc"]);
    }
    pack(shell, tree, own, dist)
}

/// The repository's own package, with the platforms' packages in place of its script that builds.
fn npm_client(shell: &Shell, folder: &Path, dist: &Path) -> Result<()> {
    tools::npm(shell, ".")?;
    let (npm, compiled) = (tools::NPM, folder.join("clients/typescript/dist"));
    cmd!(shell, "{npm} exec --no -- tsc --project clients/typescript --outDir {compiled}").run()?;
    copy_licences(shell, folder)?;
    let mut own = manifest(shell)?;
    let fields = own.as_object_mut().context("package.json is no object")?;
    fields.retain(|name, _| !["devDependencies", "prettier", "scripts"].contains(&&**name));
    own["optionalDependencies"] =
        PLATFORMS.iter().map(|it| (format!("@turnbox/{it}"), VERSION)).collect();
    pack(shell, folder, own, dist)
}
