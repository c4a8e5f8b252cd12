use std::sync::Arc;

use serde_json::json;
use turnbox::ErrorCode::{PermissionDenied, Unavailable};
use turnbox::{Access, CallStatus, Error, Grant, Message, Runner, Turn, Wake};

use super::server::Database;
use super::sites::{Serving, send, site, site_with, status};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, refusal, wait, with_sdk};
use crate::shell::{Sleepers, call, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_token_and_a_change_of_access_hold_on_every_host() {
    let database = Database::new();
    let [here, there] = [(); 2]
        .map(|()| site(&database.url(), json!({ "agents": { "a": { "workspace": "none" } } })));
    let (serving, token) = (Serving::start(&there), here.turnbox(&["token", "new", "a"]).success());
    assert_eq!(serving.status_of("/mcp", token.trim()), 200);
    here.turnbox(&["token", "revoke", "a"]).success();
    assert_eq!(serving.status_of("/mcp", token.trim()), 401);

    let (turn, sleepers) =
        (there.host.begin_turn(there.grant(Access::Full).agent("b")).unwrap(), Sleepers::new());
    call(&turn, "shell_exec", json!({ "command": sleepers.command(), "block_budget_sec": 0 }));
    eventually("it runs", || sleepers.count() == 1);
    wait(here.host.set_access("b", Access::ReadOnly)).unwrap();
    eventually("it has been stopped, with no call made", || sleepers.count() == 0);
    assert_eq!(
        refusal(&turn, "write_file", json!({ "path": "a", "content": "" })).code,
        PermissionDenied
    );
}

struct Signs(&'static str);

impl Runner for Signs {
    async fn take_turn(&self, _: Arc<Turn>, _: Wake) -> Result<String, Error> {
        Ok(self.0.to_owned())
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_agent_with_a_folder_stays_with_its_files_until_it_is_pinned_elsewhere() {
    let database = Database::new();
    let [one, two] = ["one", "two"].map(|label| {
        let labelled = turnbox::Postgres::new(database.url()).label(label);
        let site = site_with(&database.url(), json!({}), |host| host.postgres(labelled));
        site.host.add_agent(site.grant(Access::Full).agent("filer"), Signs(label)).unwrap();
        site.host.add_agent(Grant::new().agent("talker"), Signs(label)).unwrap();
        site
    });
    let reply_from = |site: &Sandbox, agent| {
        let sent = send(&site.host, agent, "hello");
        wait(site.host.deliver_due()).unwrap();
        status(&site.host, &sent)
    };
    for (site, agent, reply) in
        [(&one, "talker", "one"), (&two, "talker", "two"), (&one, "filer", "one")]
    {
        assert_eq!(reply_from(site, agent).reply.unwrap(), reply);
    }
    let waiting = reply_from(&two, "filer");
    assert!(
        waiting.detail.as_ref().unwrap().contains("waits for a host of the state folder `one-"),
        "{waiting:?}"
    );
    assert_says(
        &two.host.begin_turn(two.grant(Access::Full).agent("filer")).unwrap_err(),
        Unavailable,
        "has its files on",
    );

    let attaching = Message::to("filer", "see this").attach("a.txt", "text");
    assert_says(&wait(two.host.send(attaching)).unwrap_err(), Unavailable, "has its files on");
    assert_says(
        &wait(two.host.set_workspace("filer", None)).unwrap_err(),
        Unavailable,
        "has its files on",
    );

    wait(one.host.pin("filer", Some("two"))).unwrap();
    assert_eq!([&one, &two].map(|site| wait(site.host.deliver_due()).unwrap()), [0, 1]);
    assert_eq!(status(&one.host, &waiting).reply.unwrap(), "two");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_label_in_the_configuration_is_waited_for_and_an_edit_is_noticed() {
    let database = Database::new();
    let agents = |label: &str| json!({ "store": { "label": "small" }, "agents": { "a": { "runner": ["echo", "done"], "label": label } } });
    let own = site(&database.url(), agents("large"));
    let _serving = Serving::start(&own);
    let sent = own.turnbox(&["send", "a", "hello", "--json"]).json();
    assert_eq!(sent["detail"], "It waits for a host with the label `large`.");
    own.put("../home/config.yaml", own.text("../home/config.yaml").replace("large", "small"));
    let status = || wait(own.host.call_status(sent["call_id"].as_str().unwrap())).unwrap().status;
    eventually("it is delivered", || status() == CallStatus::Completed);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_paused_run_goes_on_from_another_host_that_has_its_files() {
    let database = Database::new();
    let [first, apart] = [(); 2].map(|()| site(&database.url(), json!({})));
    let pause = |code: &str, flags: &[&str]| {
        let words = ["run", "-e", &with_sdk(code), "--unattended=pause", "--scripts-ask", "--json"];
        let paused = first.turnbox(&[&words[..], flags].concat()).json();
        apart.turnbox(&["approve", paused["error"]["approval_id"].as_str().unwrap()]).success();
        paused["run_id"].as_str().unwrap().to_owned()
    };
    let filing = pause("await fs.append('log', 'once'); await code.run('true'); 1", &[]);
    assert!(apart.turnbox(&["resume", &filing]).stderr.contains("Resume it there"));
    let on_the_volume = apart
        .program(BINARY)
        .env("TURNBOX_HOME", first.path("../home"))
        .args(["resume", &filing])
        .output();
    assert_eq!(
        (Printed::from(on_the_volume.unwrap()).success().trim(), &*first.text("log")),
        ("1", "once")
    );

    let chatting = pause(
        "await store.set('k', 2); await store.get('k')",
        &["--no-workspace", "--agent=a", "--ask=action(store_set)"],
    );
    assert_eq!(apart.turnbox(&["resume", &chatting]).success().trim(), "2");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_work_pins_an_agent_and_a_sender_hears_if_no_host_is_there() {
    let database = Database::new();
    let config = json!({ "agents": { "looked": { "runner": ["echo", "done"] }, "worked": { "runner": ["echo", "done"] } } });
    let [laptop, server] = [(); 2].map(|()| site(&database.url(), config.clone()));
    let _serving = Serving::start(&server);
    for command in ["history", "checkpoints"] {
        laptop.turnbox(&[command, "--agent=looked"]).success();
    }
    assert_eq!(laptop.turnbox(&["send", "looked", "hello", "--wait"]).success(), "done\n");
    laptop.turnbox(&["run", "-e", "1", "--agent=worked"]).success();
    assert!(laptop.turnbox(&["send", "worked", "hello"]).success().contains("No host is running"));

    // A folder that cannot be opened pins nothing, and one command takes an agent from a host that has died.
    laptop.put(
        "../home/config.yaml",
        laptop
            .text("../home/config.yaml")
            .replace("\"worked\":", r#""lost":{"workspace":"missing"},"worked":"#),
    );
    assert!(
        laptop.turnbox(&["run", "-e", "1", "--agent=lost"]).stderr.contains("cannot be opened")
    );
    server.turnbox(&["run", "-e", "1", "--agent=lost"]).success();
    laptop.turnbox(&["agents", "set", "lost", "--unpin", "--workspace=."]).success();
    laptop.turnbox(&["run", "-e", "1", "--agent=lost"]).success();
}
