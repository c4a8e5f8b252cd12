//! Machines, as far as a test can have them: state folders of their own, and processes that serve them.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};

use serde_json::{Value, json};
use turnbox::{Delivery, Host, HostBuilder, Message, Postgres};

use crate::sandbox::{BINARY, Printed, Sandbox, wait};
use crate::shell::{eventually, free_port};

/// A state folder whose host and commands use the database at `url`. `config` is the rest of its configuration.
pub fn site(url: &str, config: Value) -> Sandbox {
    site_with(url, config, |host| host)
}

pub fn site_with(
    url: &str,
    mut config: Value,
    set_up: impl FnOnce(HostBuilder) -> HostBuilder,
) -> Sandbox {
    config["store"]["postgres"] = json!(url);
    config["store"]["takeover"] = json!("3s");
    let database = Postgres::new(url).takeover(std::time::Duration::from_secs(3));
    Sandbox::hosted(|host| set_up(host.postgres(database)))
        .with([("../home/config.yaml", config.to_string())])
}

pub fn send(host: &Host, agent: &str, text: &str) -> Delivery {
    wait(host.send(Message::to(agent, text))).unwrap()
}

pub fn status(host: &Host, sent: &Delivery) -> Delivery {
    wait(host.call_status(&sent.call_id)).unwrap()
}

/// `turnbox serve`, which is killed when this is dropped. What it prints is in `../log`.
pub struct Serving {
    process: Child,
    port: u16,
}

impl Serving {
    /// Waits until it answers.
    pub fn start(site: &Sandbox) -> Self {
        let serving = Self::through(site, &[]);
        eventually("it listens", || TcpStream::connect(("127.0.0.1", serving.port)).is_ok());
        serving
    }

    /// `prefix` must end by becoming the server.
    pub fn through(site: &Sandbox, prefix: &[&str]) -> Self {
        let (port, mut command) = (free_port(), site.program("env"));
        let log = File::options().create(true).append(true).open(site.path("../log")).unwrap();
        command.args(prefix).args([BINARY, "serve", "--listen", &format!("127.0.0.1:{port}")]);
        Self { process: command.stderr(log).spawn().unwrap(), port }
    }

    pub fn signal(&self, name: &str) {
        let sent = Command::new("kill").args(["-s", name, &self.process.id().to_string()]).output();
        Printed::from(sent.unwrap()).success();
    }

    /// The status of MCP's handshake, sent to any path.
    pub fn status_of(&self, path: &str, token: &str) -> u16 {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
            "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } } })
        .to_string();
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all((head + &body).as_bytes()).unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        str::from_utf8(&start[9..]).unwrap().parse().unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
