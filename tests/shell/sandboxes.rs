//! The native sandbox, a real container, and a real sshd on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::process::{Child, Command};

use serde_json::json;
use turnbox::ErrorCode::{Blocked, Unavailable};
use turnbox::{Access, DockerSandbox, NativeSandbox, SshSandbox, Turn};

use super::{
    Sleepers, call, eventually, free_port, nothing_is_left_behind, run, stdout, text_stays_text,
};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, wait};

fn turn_in(sandbox: &Sandbox, kind: &turnbox::Sandbox) -> Turn {
    sandbox.host.begin_turn(sandbox.grant(Access::Full).sandbox(kind.clone())).unwrap()
}

fn works_like_any_other(sandbox: &Sandbox, kind: &turnbox::Sandbox) {
    text_stays_text(&turn_in(sandbox, kind));
    nothing_is_left_behind(|| turn_in(sandbox, kind));
}

/// Kills a host that is set up by this configuration, in the middle of a command.
fn nothing_outlives_the_host(sandbox: &Sandbox, agent: &serde_json::Value) {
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

fn shell(sandbox: &Sandbox, script: &str) -> String {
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

const SDK_WRITE: &str =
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
    let (port, _socket) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        UnixListener::bind(sandbox.path("../socket")).unwrap(),
    );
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

/// podman, with settings that work inside another container too, and an image of busybox and Node.
struct Podman<'a> {
    sandbox: &'a Sandbox,
    image: String,
}

impl<'a> Podman<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        let settings = "[engine]\nruntime = 'runc'\n[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']\n";
        sandbox.put("../containers.conf", settings);
        sandbox.put(
            "../podman",
            "#!/bin/sh\nCONTAINERS_CONF=${0%/*}/containers.conf exec podman \"$@\"\n",
        );
        sandbox.set_mode("../podman", 0o755);
        let image = format!("localhost/turnbox-test-{}", std::process::id());
        let pack = "mkdir -p root/bin root/tmp; cp /bin/busybox root/bin; for name in $(busybox --list); do [ -e root/bin/$name ] || ln -s busybox root/bin/$name; done
                    node=$(command -v node); cp -L --parents $node $(ldd $node | grep -o '/[^ ]*') root; ln -s $node root/bin/node; chmod -R a+rX root";
        shell(
            sandbox,
            &format!(
                "{pack}; tar -C root -c . | ./podman import --quiet --change 'ENV PATH=/bin' - {image}"
            ),
        );
        Self { sandbox, image }
    }

    fn containers(&self) -> String {
        shell(self.sandbox, &format!("./podman ps --all --quiet --filter ancestor={}", self.image))
    }
}

impl Drop for Podman<'_> {
    fn drop(&mut self) {
        let _ = Command::new(self.sandbox.path("../podman"))
            .args(["rmi", "--force", &self.image])
            .output();
    }
}

#[test]
#[ignore = "needs podman, busybox and Node"]
fn docker_keeps_one_container_with_the_workspace_and_the_sdk() {
    let sandbox = Sandbox::new().with([("a", "mounted"), ("../beside", "")]);
    let (podman, mut settings) = (Podman::new(&sandbox), DockerSandbox::default());
    (settings.image, settings.command) =
        (podman.image.clone(), sandbox.path("../podman").display().to_string());
    let docker = turnbox::Sandbox::Docker(settings.clone());
    works_like_any_other(&sandbox, &docker);

    let turn = turn_in(&sandbox, &docker);
    let look = "pwd; cat /ws/a; ls ../beside 2>/dev/null; ls /sys/class/net | grep -c eth; touch /tmp/kept";
    assert_eq!(
        stdout(&turn, look),
        format!("{}\nmounted0\n", sandbox.path("").canonicalize().unwrap().display())
    );
    stdout(&turn, SDK_WRITE);
    assert_eq!(call(&turn, "workspace_read", json!({ "path": "/ws/by-sdk" }))["text"], "x");
    assert_eq!(sandbox.text("by-sdk"), "x");
    let server =
        call(&turn, "server_start", json!({ "command": "httpd -f -p 8123", "port": 8123 }));
    assert_eq!(json!([server["status"], server["url"]]), json!(["running", null]));
    wait(sandbox.host.stop_processes());

    let agent = json!({ "sandbox": "docker", "docker": { "image": settings.image, "command": settings.command } });
    nothing_outlives_the_host(&sandbox, &agent);
    sandbox.turnbox(&["exec", "--", "ls", "/tmp/kept"]).success();

    // Other settings replace the container.
    let mut agent = agent;
    agent["docker"].as_object_mut().unwrap().extend(
        [("user", json!("1234")), ("cpus", json!(0.5)), ("memory", json!("300m"))]
            .map(|(key, value)| (key.to_owned(), value)),
    );
    sandbox.put("../home/config.yaml", json!({ "agents": { "default": agent } }).to_string());
    sandbox.set_mode("", 0o755);
    assert_eq!(
        sandbox
            .turnbox(&[
                "exec",
                "--",
                "sh",
                "-c",
                &format!("id -u; ls /tmp | grep kept; {SDK_WRITE}")
            ])
            .success(),
        "1234\n"
    );
    let limits = format!(
        "./podman inspect --format '{{{{.HostConfig.NanoCpus}}}} {{{{.HostConfig.Memory}}}}' {}",
        podman.containers()
    );
    assert_eq!(shell(&sandbox, &limits), "500000000 314572800\n");

    settings.command = "no-such-engine".to_owned();
    let missing = wait(
        turn_in(&sandbox, &turnbox::Sandbox::Docker(settings))
            .call("shell_exec", json!({ "command": "touch ran" })),
    );
    assert_says(&missing.unwrap_err(), Unavailable, "`no-such-engine`");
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

#[test]
fn the_container_client_is_never_taken_from_the_workspace() {
    let sandbox = Sandbox::new().with([("bin/engine", "#!/bin/sh\n: > \"$0.ran\"")]);
    sandbox.set_mode("bin/engine", 0o755);
    let agent = json!({ "sandbox": "docker", "docker": { "command": "engine" } });
    sandbox.put("../home/config.yaml", json!({ "agents": { "default": agent } }).to_string());
    let mut host = sandbox.program(BINARY);
    host.args(["exec", "--", "true"]).env("PATH", sandbox.path("bin"));
    let printed = Printed::from(host.output().unwrap());
    assert!(
        printed.stderr.contains("not on the PATH") && !sandbox.has("bin/engine.ran"),
        "{printed:?}"
    );
}
