//! The native sandbox, and a real sshd on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::process::{Child, Command};

use serde_json::json;
use turnbox::ErrorCode::{Blocked, Unavailable};
use turnbox::{Access, NativeSandbox, SshSandbox, Turn};

use super::{
    Sleepers, call, eventually, free_port, nothing_is_left_behind, run, stdout, text_stays_text,
};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, wait};

pub(super) fn turn_in(sandbox: &Sandbox, kind: &turnbox::Sandbox) -> Turn {
    sandbox.host.begin_turn(sandbox.grant(Access::Full).sandbox(kind.clone())).unwrap()
}

pub(super) fn works_like_any_other(sandbox: &Sandbox, kind: &turnbox::Sandbox) {
    text_stays_text(&turn_in(sandbox, kind));
    nothing_is_left_behind(|| turn_in(sandbox, kind));
}

/// Kills a host that is set up by this configuration, in the middle of a command.
pub(super) fn nothing_outlives_the_host(sandbox: &Sandbox, agent: &serde_json::Value) {
    sandbox.put("../home/config.yaml", json!({ "agents": { "default": agent } }).to_string());
    let sleepers = Sleepers::new();
    let mut host = sandbox.program(BINARY);
    host.args(["exec", "--", "sh", "-c", &format!("{}; wait", sleepers.scatter())]);
    let mut host = host
        .env("DOOR", std::fs::read_to_string(sandbox.path("../key")).unwrap_or_default().trim())
        .spawn()
        .unwrap();
    sleepers.await_count(3);
    host.kill().and_then(|()| host.wait()).unwrap();
    sleepers.await_count(0);
}

pub(super) fn shell(sandbox: &Sandbox, script: &str) -> String {
    Printed::from(
        sandbox
            .program("sh")
            .args(["-ec", script])
            .current_dir(sandbox.path(".."))
            .output()
            .unwrap(),
    )
    .success()
}

pub(super) const SDK_WRITE: &str =
    r#"node --input-type=module -e 'import { fs } from "@arg/sdk"; await fs.write("by-sdk", "x")'"#;

#[test]
#[ignore = "needs Landlock and Node"]
fn native_confines_files_the_network_and_turnboxs_state() {
    let sandbox = Sandbox::new().with([
        ("../beside", "seen"),
        ("../home/config.yaml", "# secret"),
        ("../cache/a", ""),
    ]);
    let native = turnbox::Sandbox::Native(NativeSandbox::default());
    works_like_any_other(&sandbox, &native);
    let turn = turn_in(&sandbox, &native);
    assert_eq!(
        stdout(&turn, "touch a $TMPDIR/b; echo >/dev/null; mv a \"it's \\$x\"; cat ../beside"),
        "seen"
    );

    stdout(&turn, "cd $TMPDIR; echo 'require(`os`)' >common.js; node common.js");

    sandbox.link("link", "../beside");
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let _socket = UnixListener::bind(sandbox.path("../socket")).unwrap();
    let connect = |to: String| format!("node -e 'require(`net`).connect({to}, process.exit)'");
    let over_tcp = connect(format!("{}, `127.0.0.1`", port.local_addr().unwrap().port()));
    for command in [
        "echo x >>../beside",
        "echo x >>link",
        "truncate -s 0 ../beside",
        "ln ../beside hard",
        "touch ../new",
        "cat ../home/config.yaml",
        "ls ../home",
        &format!("cat /proc/{}/environ", std::process::id()),
        &over_tcp,
        &connect("`../socket`".to_owned()),
    ] {
        assert_eq!(run(&turn, command)["status"], "failed", "{command}");
    }
    assert_eq!(sandbox.text("../beside"), "seen");

    // Older kernels cannot tell the SDK's socket from any other, and the doctor says so.
    let is_recent =
        !sandbox.turnbox(&["doctor", "--config", "/dev/null"]).success().contains("no SDK");
    assert_eq!(run(&turn, SDK_WRITE)["status"] == "completed", is_recent);

    let mut wider = NativeSandbox::default();
    (wider.network, wider.writable) = (true, vec![sandbox.path("../cache")]);
    stdout(
        &turn_in(&sandbox, &turnbox::Sandbox::Native(wider)),
        &format!("touch ../cache/b && {over_tcp}"),
    );

    let read_only = sandbox.turnbox(&[
        "exec",
        "--sandbox",
        "native",
        "--access",
        "read-only",
        "--",
        "touch",
        "c",
    ]);
    assert!(read_only.status == Some(1) && !sandbox.has("c"));
    let around_the_state =
        sandbox.turnbox(&["exec", "--sandbox", "native", "--workspace", "..", "--", "true"]);
    assert!(around_the_state.stderr.contains("cannot hide"), "{around_the_state:?}");
}

#[test]
#[ignore = "needs Landlock"]
fn native_hides_the_credentials_in_the_home_folder_that_are_not_named() {
    let files = [".ssh/id_ed25519", ".ssh/known_hosts", ".aws/config", ".netrc", ".gitconfig"];
    let sandbox =
        Sandbox::new().with(files.map(|file| (format!("../user/{file}"), format!("{file} "))));
    let look = |native, more: &[&str]| {
        let agent = json!({ "sandbox": "native", "native": native });
        sandbox.put("../home/config.yaml", json!({ "agents": { "default": agent } }).to_string());
        let mut host = sandbox.program(BINARY);
        host.arg("exec").args(more).args([
            "--",
            "sh",
            "-c",
            &format!("cd; cat {}", files.join(" ")),
        ]);
        Printed::from(host.env("HOME", sandbox.path("../user")).output().unwrap())
    };
    assert_eq!(look(json!({}), &[]).stdout, ".gitconfig ");
    assert_eq!(
        look(json!({ "readable": ["~/.aws", "~/.ssh/known_hosts"] }), &[]).stdout,
        ".ssh/known_hosts .aws/config .gitconfig "
    );
    let around_them = look(json!({}), &["--workspace", "../user"]);
    assert!(around_them.stderr.contains("native.readable"), "{around_them:?}");
}

struct Sshd(Child);

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn ssh_runs_in_the_remote_folder_and_checks_the_hosts_key() {
    let (sandbox, port) = (
        Sandbox::new().with([("local", "here"), ("../far away/a", "there"), ("../unknown", "")]),
        free_port(),
    );
    let at = |name: &str| sandbox.path(format!("../{name}")).display().to_string();
    let keys = "for key in key host; do ssh-keygen -q -t ed25519 -N '' -f $key; done";
    shell(
        &sandbox,
        &format!(
            "{keys}; echo \"[127.0.0.1]:{port} $(cat host.pub)\" >'known 100%'; mkdir -p /run/sshd || true"
        ),
    );
    let options = [
        &format!("AuthorizedKeysFile={}", at("key.pub")),
        "ListenAddress=127.0.0.1",
        "StrictModes=no",
        "PidFile=none",
    ];
    let mut sshd = Command::new("/usr/sbin/sshd");
    sshd.args(["-D", "-f", "/dev/null", "-p", &port.to_string(), "-h", &at("host")])
        .args(options.iter().flat_map(|option| ["-o", option]));
    let _sshd = Sshd(sshd.spawn().unwrap());
    eventually("sshd listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());

    let mut settings = json!({ "host": "127.0.0.1", "port": port, "known_hosts": at("known 100%"), "workdir": at("far away") });
    let mut by_file: SshSandbox = serde_json::from_value(settings.clone()).unwrap();
    by_file.key_file = Some(at("key").into());
    settings["key_env"] = "DOOR".into();
    nothing_outlives_the_host(&sandbox, &json!({ "sandbox": "ssh", "ssh": settings }));

    let ssh = turnbox::Sandbox::Ssh(by_file.clone());
    works_like_any_other(&sandbox, &ssh);
    let turn = turn_in(&sandbox, &ssh);
    assert_eq!(stdout(&turn, "cat a"), "there");
    assert_eq!(call(&turn, "workspace_read", json!({ "path": "local" }))["text"], "here");
    let write = wait(turn.call("write_file", json!({ "path": "b", "content": "" })));
    assert_says(&write.unwrap_err(), Blocked, "another machine");

    by_file.known_hosts = Some(at("unknown").into());
    let stranger = wait(
        turn_in(&sandbox, &turnbox::Sandbox::Ssh(by_file))
            .call("shell_exec", json!({ "command": "touch ran" })),
    );
    assert_says(&stranger.unwrap_err(), Unavailable, "Host key verification failed");
    assert!(!sandbox.has("../far away/ran"));
}

#[test]
fn a_sandboxed_turn_cannot_type_into_a_shell_outside() {
    let sandbox = Sandbox::new();
    let free = turn_in(&sandbox, &turnbox::Sandbox::None);
    let id = call(&free, "exec", json!({ "command": "sh", "background": true }))["id"].take();
    let boxed = turn_in(&sandbox, &turnbox::Sandbox::Native(NativeSandbox::default()));
    let typing = json!({ "id": id, "text": "exit\n" });
    let refusal = wait(boxed.call("process_write", typing.clone())).unwrap_err();
    assert_says(&refusal, turnbox::ErrorCode::PermissionDenied, "outside this turn's sandbox");
    call(&free, "process_write", typing);
}
