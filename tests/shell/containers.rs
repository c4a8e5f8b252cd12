//! Real containers, under podman and under Docker's own engine.

use std::process::{Child, Stdio};
use std::thread;

use serde_json::json;
use turnbox::ErrorCode::{NotFound, Unavailable};
use turnbox::{Access, DockerSandbox};

use super::sandboxes::{
    SDK_WRITE, nothing_outlives_the_host, shell, turn_in, works_like_any_other,
};
use super::{call, eventually, stdout};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, wait};

/// A daemon of the test's own, which leaves the machine's network alone and ends with its input.
const DOCKERD: &str = r#"echo '{}' >daemon.json
dockerd --config-file daemon.json --data-root "$PWD/data" --exec-root "$PWD/exec" --pidfile "$PWD/pid" \
    --host "unix://$PWD/docker.sock" --group "$0" --storage-driver vfs \
    --bridge none --iptables=false --ip-forward=false --ip-masq=false >dockerd.log 2>&1 &
cat; kill $!; wait; umount exec/netns/default data 2>/dev/null; rm -rf data exec"#;

/// The program `../engine`, and an image of busybox and Node that has a volume.
struct Engine<'a> {
    sandbox: &'a Sandbox,
    image: String,
    daemon: Option<Child>,
}

impl<'a> Engine<'a> {
    /// With settings that work inside another container too.
    fn podman(sandbox: &'a Sandbox) -> Self {
        let settings = "[engine]\nruntime = 'runc'\n[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=4096:4096']\n";
        sandbox.put("../containers.conf", settings);
        Self::new(sandbox, "CONTAINERS_CONF=${0%/*}/containers.conf exec podman", None)
    }

    fn docker(sandbox: &'a Sandbox) -> Self {
        let as_root = r#"[ "$(id -u)" = 0 ] || sudo='sudo -n'; exec $sudo sh -c "$0" "$(id -g)""#;
        let mut daemon = sandbox.program("sh");
        daemon.args(["-c", as_root, DOCKERD]).current_dir(sandbox.path("..")).stdin(Stdio::piped());
        let client = r#"exec docker --host "unix://$(realpath "${0%/*}")/docker.sock""#;
        Self::new(sandbox, client, Some(daemon.spawn().unwrap()))
    }

    fn new(sandbox: &'a Sandbox, client: &str, daemon: Option<Child>) -> Self {
        sandbox.put("../engine", format!("#!/bin/sh\n{client} \"$@\"\n"));
        sandbox.set_mode("../engine", 0o755);
        let image = format!("localhost/turnbox-test-{}", std::process::id());
        let engine = Self { sandbox, image, daemon };
        eventually("the engine answers", || engine.tries(&["ps"]));
        let pack = "mkdir -p root/bin root/tmp root/data; cp /bin/busybox root/bin; for name in $(busybox --list); do [ -e root/bin/$name ] || ln -s busybox root/bin/$name; done
                    node=$(command -v node); cp -L --parents $node $(ldd $node | grep -o '/[^ ]*') root; ln -s $node root/bin/node; chmod -R a+rX root";
        let import = "import --change 'ENV PATH=/bin' --change 'VOLUME /data'";
        shell(
            sandbox,
            &format!("{pack}; tar -C root -c . | ./engine {import} - {} 2>&1", engine.image),
        );
        engine
    }

    fn settings(&self) -> DockerSandbox {
        let mut settings = DockerSandbox::default();
        settings.image.clone_from(&self.image);
        settings.command = self.sandbox.path("../engine").display().to_string();
        settings
    }

    fn tries(&self, arguments: &[&str]) -> bool {
        let mut client = self.sandbox.program(self.sandbox.path("../engine"));
        client.args(arguments).output().is_ok_and(|output| output.status.success())
    }

    fn ask(&self, words: &str) -> String {
        shell(self.sandbox, &format!("./engine {words}")).trim().to_owned()
    }

    fn containers(&self) -> String {
        self.ask(&format!("ps --all --quiet --filter ancestor={}", self.image))
    }

    fn inspect(&self, format: &str) -> String {
        self.ask(&format!("inspect --format '{format}' {}", self.containers()))
    }

    fn volume(&self) -> String {
        self.inspect("{{range .Mounts}}{{.Name}}{{end}}")
    }
}

impl Drop for Engine<'_> {
    fn drop(&mut self) {
        let filter = format!("ancestor={}", self.image);
        let remove = r#""$0" rm --force --volumes $("$0" ps --all --quiet --filter "$1")"#;
        let _ = self.sandbox.program("sh").args(["-c", remove, "../engine", &filter]).output();
        self.tries(&["rmi", "--force", &self.image]);
        let _ = self.daemon.as_mut().map(Child::wait);
    }
}

#[test]
#[ignore = "needs podman, busybox and Node"]
fn podman_keeps_one_container_with_the_workspace_and_the_sdk() {
    keeps_one_container(&Engine::podman(&Sandbox::new()));
}

#[test]
#[ignore = "needs dockerd, busybox, Node, and root or sudo"]
fn docker_keeps_one_container_with_the_workspace_and_the_sdk() {
    keeps_one_container(&Engine::docker(&Sandbox::new()));
}

#[test]
#[ignore = "needs podman, busybox and Node"]
fn podman_gives_two_tenants_no_container_process_or_output_in_common() {
    let sandbox = &Sandbox::new();
    let engine = Engine::podman(sandbox);
    let grant = sandbox
        .grant(Access::Full)
        .agent("a b@example.com")
        .sandbox(turnbox::Sandbox::Docker(engine.settings()));
    let [ada, bob] = ["ada", "bob"].map(|name| sandbox.host.tenant(name));
    let [ours, theirs] = [&ada, &bob].map(|host| host.begin_turn(grant.clone()).unwrap());
    let long = call(&ours, "shell_exec", json!({ "command": "touch /tmp/ours; seq 99999" }));
    call(&ours, "exec", json!({ "command": "sleep 100", "background": true }));
    let running = |turn| call(turn, "process_list", json!({})).to_string().contains("running");

    assert!(
        !stdout(&theirs, "ls /tmp; ps").contains("ours")
            && !stdout(&theirs, "ps").contains("sleep 100")
    );
    let spool = json!({ "spool_id": long["spool_id"] });
    assert_eq!(wait(theirs.call("shell_output", spool.clone())).unwrap_err().code, NotFound);
    call(&ours, "shell_output", spool);
    wait(async {
        tokio::join!(bob.set_access("a b@example.com", Access::Approval), bob.stop_processes())
    })
    .0
    .unwrap();
    assert_eq!([running(&ours), running(&theirs)], [true, false]);
    assert_eq!(engine.containers().lines().count(), 2);
    wait(ada.stop_processes());
}

fn keeps_one_container(engine: &Engine<'_>) {
    let (sandbox, mut settings) = (engine.sandbox, engine.settings());
    sandbox.put("a", "mounted");
    sandbox.put("../beside", "");
    let agent = json!({ "sandbox": "docker", "docker": { "image": settings.image, "command": settings.command } });
    sandbox.put("../home/config.yaml", json!({ "agents": { "default": agent } }).to_string());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                sandbox.turnbox(&["exec", "--", "sh", "-c", "echo >>/tmp/first"]).success()
            });
        }
    });
    assert_eq!(sandbox.turnbox(&["exec", "--", "cat", "/tmp/first"]).success(), "\n".repeat(4));

    let docker = turnbox::Sandbox::Docker(settings.clone());
    works_like_any_other(sandbox, &docker);

    let turn = turn_in(sandbox, &docker);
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

    nothing_outlives_the_host(sandbox, &agent);
    sandbox.turnbox(&["exec", "--", "ls", "/tmp/kept"]).success();

    engine.ask(&format!("stop -t 0 {}", engine.containers()));
    sandbox.turnbox(&["exec", "--", "ls", "/tmp/kept"]).success();
    shell(sandbox, "mv ws old; mkdir ws; echo new >ws/a");
    assert_eq!(sandbox.turnbox(&["exec", "--", "cat", "/tmp/kept", "a"]).success(), "new\n");
    let volume = engine.volume();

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
    let limits = "{{.HostConfig.NanoCpus}} {{.HostConfig.Memory}} {{.HostConfig.PidsLimit}}";
    assert_eq!(engine.inspect(limits), "500000000 314572800 4096");
    let volumes = engine.ask("volume ls --quiet");
    assert!(volumes.contains(&engine.volume()) && !volumes.contains(&volume));

    settings.command = "no-such-engine".to_owned();
    let missing = wait(
        turn_in(sandbox, &turnbox::Sandbox::Docker(settings))
            .call("shell_exec", json!({ "command": "touch ran" })),
    );
    assert_says(&missing.unwrap_err(), Unavailable, "`no-such-engine`");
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

#[test]
#[ignore = "needs dockerd, podman, busybox, Node, and root or sudo"]
fn docker_hides_denied_paths() {
    for is_podman in [true, false] {
        let sandbox = Sandbox::new();
        let engine = if is_podman { Engine::podman(&sandbox) } else { Engine::docker(&sandbox) };
        crate::rules::hides_denied_paths(&sandbox, turnbox::Sandbox::Docker(engine.settings()));
    }
}
