use std::process::Command;

use serde_json::json;
use turnbox::ErrorCode::Unavailable;
use turnbox::{Access, Grant};

use super::server::{Database, Server};
use super::sites::{Serving, site};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, value_of, wait, with_sdk};
use crate::shell::{eventually, free_port};

#[test]
#[ignore = "needs PostgreSQL"]
fn hosts_that_start_together_make_one_schema_and_refuse_a_newer_one() {
    let database = Database::new();
    let sites: Vec<_> = (0..8).map(|_| site(&database.url(), json!({}))).collect();
    std::thread::scope(|scope| {
        sites.iter().for_each(|site| _ = scope.spawn(|| wait(site.host.add_task("one")).unwrap()))
    });
    assert_eq!(database.sql("SELECT count(*), max(id) FROM all_tasks"), "8|8");

    database.sql("UPDATE format SET version = 2");
    for host in [&sites[0].host, &site(&database.url(), json!({})).host] {
        assert_says(&wait(host.add_task("two")).unwrap_err(), Unavailable, "has format 2");
    }
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn a_password_goes_only_to_the_server_that_the_certificate_names() {
    let (files, port) = (Sandbox::new(), free_port());
    let openssl = |words: &str| {
        Printed::from(files.program("openssl").args(words.split(' ')).output().unwrap()).success()
    };
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
    for name in ["ca", "other"] {
        openssl(&format!("{new} -keyout {name}.key -out {name}.crt -subj /CN={name}"));
    }
    let own = "-subj /CN=db -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    openssl(&format!("{new} -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key {own}"));
    let mut server = Server::new(&[], port, "listen_addresses = '127.0.0.1'\nssl = on");
    ["server.crt", "server.key"].iter().for_each(|name| server.put(name, &files.text(name)));
    server.put("pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256");
    server.start();
    // It may not make a schema, only use its own.
    server.sql(
        "postgres",
        "CREATE ROLE app LOGIN PASSWORD 'p@ss/word'; CREATE SCHEMA turnbox AUTHORIZATION app",
    );

    let tasks = |password: &str, host: &str, roots: &str| {
        let url = format!(
            "postgres://app:{password}@{host}:{port}/postgres?sslmode=verify-full&sslrootcert={roots}"
        );
        let printed: Printed = files
            .program(BINARY)
            .env("TURNBOX_POSTGRES", url)
            .args(["tasks", "add", "x"])
            .output()
            .unwrap()
            .into();
        assert!(!printed.stderr.contains(password), "{printed:?}");
        printed.stdout + &printed.stderr
    };
    for (password, host, roots, says) in [
        ("p%40ss%2Fword", "localhost", "ca.crt", "task-1"),
        ("p%40ss%2Fword", "localhost", "other.crt", "certificate"),
        ("p%40ss%2Fword", "127.0.0.1", "ca.crt", "certificate"),
        ("p%40ss%2Fword", "localhost", "missing.crt", "cannot be read from missing.crt"),
        ("mistaken", "localhost", "ca.crt", "password authentication failed"),
    ] {
        let printed = tasks(password, host, roots);
        assert!(printed.contains(says), "{host} with {roots}: {printed}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_command_is_given_the_url() {
    let database = Database::new();
    let sandbox =
        Sandbox::new().with([("../home/config.yaml", "store: {postgres: '${DATABASE_URL}'}")]);
    let call = |command: &mut Command| {
        let input = json!({ "command": "env" }).to_string();
        Printed::from(
            command.args(["call", "shell_exec", &input, "--access=full"]).output().unwrap(),
        )
    };
    let printed = call(sandbox.program(BINARY).env("DATABASE_URL", database.url())).success();
    assert!(printed.contains("TURNBOX_HOME=") && !printed.contains("DATABASE_URL="), "{printed}");
    assert!(call(&mut sandbox.program(BINARY)).stderr.contains("DATABASE_URL is not set"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn any_text_can_be_a_name_a_key_or_a_message() {
    let (database, odd) = (Database::new(), "a\0'\u{1}\\u0000?$1");
    let site = site(&database.url(), json!({}));
    let host = site.host.tenant(odd);
    let turn = host.begin_turn(Grant::new().agent(odd).access(Access::Full)).unwrap();
    let script = format!(
        "const k = {}; await store.set(k, k); [await store.list('a\\0'), await store.get(k)]",
        json!(odd)
    );
    assert_eq!(value_of(wait(turn.run_code(with_sdk(&script)))), json!([[odd], odd]));
    let sent = super::sites::send(&host, odd, odd);
    assert_eq!(wait(host.messages(&sent.chat_id, None, 1)).unwrap()[0].text, odd);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_copy_has_the_runs_and_waits_until_nothing_is_at_work() {
    let (database, sandbox) =
        (Database::new(), Sandbox::in_a_state_folder().with([("big", "x".repeat(9000))]));
    let there = |words: &[&str]| -> Printed {
        sandbox
            .program(BINARY)
            .env("TURNBOX_POSTGRES", database.url())
            .args(words)
            .output()
            .unwrap()
            .into()
    };
    let script = with_sdk(
        "await store.set('k', (await fs.read('big')).length); await code.run('true'); await store.get('k')",
    );
    let paused = sandbox
        .turnbox(&["run", "-e", &script, "--unattended=pause", "--scripts-ask", "--json"])
        .json();
    assert!(sandbox.turnbox(&["store", "copy"]).stderr.contains("no database to copy to"));
    let serving = Serving::start(&sandbox);
    eventually("it delivers", || sandbox.has("../home/store/locks/+all.delivering"));
    assert!(there(&["store", "copy"]).stderr.contains("Stop it first"));
    drop(serving);

    there(&["store", "copy"]).success();
    assert!(there(&["store", "copy"]).stderr.contains("in use already"));
    there(&["approve", paused["error"]["approval_id"].as_str().unwrap()]).success();
    assert_eq!(there(&["resume", paused["run_id"].as_str().unwrap()]).success().trim(), "9000");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_says_nothing_is_passed_over_for_the_next() {
    let (database, silent) = (Database::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = database.url().replace('@', &format!("@{},", silent.local_addr().unwrap()));
    let site = site(&format!("{url}?connect_timeout=2"), json!({}));
    assert_eq!(wait(site.host.add_task("one")).unwrap(), "task-1");
}
