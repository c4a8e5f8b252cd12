//! Pushing to and adding from a real registry on loopback, with signatures from the real cosign.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{assert_fails, probe};
use crate::sandbox::{BINARY, Printed, Sandbox};
use crate::web::serve;

/// The user `author`, with the password `secret`, as `htpasswd -B` and Docker's `config.json` have them.
const HTPASSWD: &str = "author:$2y$05$JoHJ2bhfOkPSZtP/J2ig1.cD3slF.TXBGRGkWR7phWlH2tg1UlYBW";
const LOGIN: &str = "YXV0aG9yOnNlY3JldA==";

struct Registry {
    sandbox: Sandbox,
    address: String,
    server: Child,
    /// It answers nothing.
    idle: TcpListener,
}

impl Drop for Registry {
    fn drop(&mut self) {
        drop(self.server.kill().and(self.server.wait()));
    }
}

impl Registry {
    fn start(needs_login: bool) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let auth = if needs_login { "auth: {htpasswd: {realm: test, path: htpasswd}}" } else { "" };
        let config = format!(
            "version: 0.1\nstorage: {{filesystem: {{rootdirectory: kept}}}}\nhttp: {{addr: '{address}'}}\n{auth}"
        );
        let sandbox = Sandbox::new().with([("registry.yaml", &*config), ("htpasswd", HTPASSWD)]);
        let mut server = sandbox.program("docker-registry");
        let server = server
            .args(["serve", "registry.yaml"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let is_up = |_| {
            TcpStream::connect(&address)
                .inspect_err(|_| thread::sleep(Duration::from_millis(50)))
                .is_ok()
        };
        assert!((0..600).any(is_up), "the registry did not start");
        Self { sandbox, address, server, idle: TcpListener::bind("127.0.0.1:0").unwrap() }
    }

    fn place(&self, tag: &str) -> String {
        format!("oci://{}/team/probe:{tag}", self.address)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Printed {
        let mut command = self.sandbox.program(program);
        command
            .env("DOCKER_CONFIG", self.sandbox.path("docker"))
            .env("HOME", self.sandbox.path(""))
            .env("COSIGN_PASSWORD", "");
        if program == BINARY {
            // A registry on this machine is reached directly.
            command
                .env("HTTP_PROXY", format!("http://{}", self.idle.local_addr().unwrap()))
                .env_remove("NO_PROXY")
                .env_remove("no_proxy");
        }
        command.args(arguments).output().unwrap().into()
    }

    fn plugin(&self, arguments: &[&str]) -> Printed {
        self.run(BINARY, &[&["plugin"], arguments].concat())
    }

    /// Gives the manifest's digest.
    fn push(&self, tag: &str, capabilities: &str) -> String {
        self.sandbox.put("plugin.wasm", probe("probe", capabilities));
        self.plugin(&["push", &self.place(tag), "--json"]).json()["digest"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// With no log of signatures, so that cosign asks no other server.
    fn cosign(&self, command: &[&str], key: &str, digest: &str) {
        if !self.sandbox.has(&format!("{key}.key")) {
            self.run("cosign", &["generate-key-pair", "--output-key-prefix", key]).success();
        }
        let (key, image) =
            (format!("--key={key}.key"), format!("{}/team/probe@{digest}", self.address));
        let offline = ["--yes", "--use-signing-config=false", "--tlog-upload=false", &key, &image];
        self.run("cosign", &[command, &offline].concat()).success();
    }

    /// Where the registry keeps a blob.
    fn blob(&self, sha256: &str) -> String {
        let sha256 = sha256.trim_start_matches("sha256:");
        format!("kept/docker/registry/v2/blobs/sha256/{}/{sha256}/data", &sha256[..2])
    }

    fn requests(&self) -> Value {
        self.sandbox.plugins()[0]["capabilities"].take()
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_plugin_is_pushed_pinned_and_updated() {
    let registry = Registry::start(false);
    let (first, place) = (registry.push("1", "read,web"), registry.place("1"));
    let stored = |digest: &str| {
        serde_json::from_slice::<Value>(&registry.sandbox.bytes(&registry.blob(digest))).unwrap()
    };
    let (manifest, config) =
        (stored(&first), stored(stored(&first)["config"]["digest"].as_str().unwrap()));
    assert_eq!(
        json!([
            manifest["config"]["mediaType"],
            manifest["layers"][0]["mediaType"],
            config["os"],
            config["layerDigests"],
            config["component"]["exports"]
        ]),
        json!([
            "application/vnd.wasm.config.v0+json",
            "application/wasm",
            "wasip2",
            [manifest["layers"][0]["digest"]],
            ["turnbox:host/tools@1.0.0"]
        ])
    );
    assert_fails(&registry.plugin(&["add", &place]), &first);
    assert_fails(&registry.plugin(&["add", &registry.place("2")]), "Check its name and its tag");
    assert_fails(&registry.plugin(&["add", "oci://probe:1"]), "is no place in a registry");
    registry.plugin(&["add", &place, "--yes"]).success();
    assert_eq!(registry.sandbox.call("probe", json!({ "do": "give", "with": "1" })).unwrap(), 1);
    assert_eq!(registry.plugin(&["update"]).success(), "probe is up to date.\n");

    registry.push("1", "read");
    assert_eq!(registry.requests(), json!(["read", "web"]));
    assert_fails(&registry.plugin(&["update"]), "pass --yes");
    assert_eq!(
        registry.plugin(&["update", "probe", "--yes"]).success(),
        "Updated probe to 1.0.0.\n"
    );
    registry.push("1", "shell");
    assert_fails(&registry.plugin(&["update", "--yes"]), "`shell` is a new request");
    assert_eq!(registry.requests(), json!(["read"]));

    registry
        .plugin(&["add", &place.replace("probe:1", &format!("probe@{first}")), "--yes"])
        .success();
    assert_eq!(registry.plugin(&["update", "--yes"]).success(), "probe is up to date.\n");
    assert_eq!(registry.requests(), json!(["read", "web"]));
}

#[test]
#[ignore = "needs docker-registry and cosign"]
fn with_a_key_only_what_that_key_has_signed_is_installed() {
    let registry = Registry::start(true);
    registry.sandbox.put("plugin.wasm", probe("probe", ""));
    assert_fails(&registry.plugin(&["push", &registry.place("1")]), "docker login");
    registry.sandbox.put(
        "docker/config.json",
        json!({ "auths": { &registry.address: { "auth": LOGIN } } }).to_string(),
    );
    let add = |tag, key| registry.plugin(&["add", &registry.place(tag), "--yes", "--key", key]);

    let (first, second) = (registry.push("1", "read,web"), registry.push("2", "read"));
    registry.cosign(&["sign"], "other", &first);
    registry.sandbox.put("report.json", "{}");
    registry.cosign(&["attest", "--predicate=report.json"], "own", &first);
    assert_fails(&add("1", "own.pub"), "is not signed by that key");
    assert_fails(&add("2", "own.pub"), "has no signature");
    assert_fails(&add("1", "own.key"), "not a public one");
    assert_eq!(registry.sandbox.plugins(), json!([]));

    registry.cosign(&["sign", "--new-bundle-format=false"], "own", &second);
    add("2", "own.pub").success();
    registry.cosign(&["sign"], "own", &first);
    add("1", "own.pub").success();

    // The signatures of one manifest, put where another's would be.
    let third = registry.push("1", "web");
    let tags =
        registry.sandbox.path("kept/docker/registry/v2/repositories/team/probe/_manifests/tags");
    for (signed, ending) in [(&first, ""), (&second, ".sig")] {
        let [from, to] =
            [signed, &third].map(|digest| tags.join(digest.replace(':', "-") + ending));
        fs::rename(from, to).unwrap();
    }
    assert_fails(&registry.plugin(&["update", "--yes"]), "is not signed by that key");
    assert_eq!(registry.requests(), json!(["read", "web"]));
    registry.cosign(&["sign"], "own", &third);
    registry.plugin(&["update", "--yes"]).success();
    assert_eq!(registry.requests(), json!(["web"]));
}

#[test]
#[ignore = "needs docker-registry"]
fn a_changed_byte_or_a_cut_download_installs_nothing() {
    let registry = Registry::start(false);
    let (digest, wasm) = (registry.push("1", "read"), probe("probe", "read"));

    let (proxy, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), registry.address.clone());
    let through = format!("oci://{}/team/probe:1", proxy.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let (mut server, mut from_client) =
                (TcpStream::connect(&target).unwrap(), client.try_clone().unwrap());
            let mut start = server.try_clone().unwrap().take(20_000);
            thread::spawn(move || std::io::copy(&mut from_client, &mut server));
            thread::spawn(move || {
                std::io::copy(&mut start, &mut client)
                    .and(client.flush())
                    .and(client.shutdown(std::net::Shutdown::Both))
            });
        }
    });
    assert_fails(&registry.plugin(&["add", &through, "--yes"]), "cut short or changed");

    let layer = registry.blob(&hex::encode(Sha256::digest(&wasm)));
    registry.sandbox.put(&layer, probe("probe", "shell"));
    assert_fails(&registry.plugin(&["add", &registry.place("1"), "--yes"]), "cut short or changed");

    registry.sandbox.put(&layer, wasm);
    let manifest = registry.blob(&digest);
    registry.sandbox.put(&manifest, registry.sandbox.text(&manifest) + " ");
    let pinned = registry.place("1").replace("probe:1", &format!("probe@{digest}"));
    assert_fails(&registry.plugin(&["add", &pinned, "--yes"]), "igest");
    let endless = serve(|path| (200, "", vec![b' '; if path == "/v2/" { 0 } else { 5 << 20 }])).url;
    let place = format!("{}/probe:1", endless.replace("http", "oci"));
    assert_fails(&registry.plugin(&["add", &place, "--yes"]), "is over 4 MiB");
    assert_eq!(registry.sandbox.plugins(), json!([]));
}
