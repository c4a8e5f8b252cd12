//! Three hosts and their database, each in a network namespace, while things go wrong.

use std::process::Command;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use serde_json::{Map, json};
use turnbox::{Message, Postgres};

use super::server::Server;
use super::sites::{Serving, site_with};
use crate::sandbox::{Printed, Sandbox, wait};

const AGENTS: u32 = 50;
/// Longer than a takeover.
const FAULT: Duration = Duration::from_secs(4);
const LONGEST: Duration = Duration::from_secs(20 * 60);

fn ip(words: &str) {
    Printed::from(Command::new("ip").args(words.split(' ')).output().unwrap()).success();
}

/// It reaches only those that it is linked to.
struct Namespace(String);

impl Namespace {
    fn new(role: &str) -> Self {
        let name = format!("turnbox-{}-{role}", std::process::id());
        ip(&format!("netns add {name}"));
        let own = Self(name);
        own.ip("link set lo up");
        own
    }

    fn ip(&self, words: &str) {
        ip(&format!("-n {} {words}", self.0));
    }

    fn prefix(&self) -> [&str; 4] {
        ["ip", "netns", "exec", &self.0]
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.0]).status();
    }
}

/// `cargo xtask chaos` sends 10,000.
#[test]
#[ignore = "needs root, PostgreSQL and iproute2"]
fn no_message_is_lost_or_finished_twice() {
    let count: u32 = std::env::var("CHAOS_MESSAGES").map_or(500, |it| it.parse().unwrap());
    let (centre, machines) = (Namespace::new("db"), ["0", "1", "2"].map(Namespace::new));
    for (number, machine) in machines.iter().enumerate() {
        centre.ip(&format!("link add to{number} type veth peer name out netns {}", machine.0));
        centre.ip(&format!("address add 192.0.2.1 peer 192.0.2.1{number} dev to{number}"));
        centre.ip(&format!("link set to{number} up"));
        machine.ip(&format!("address add 192.0.2.1{number} peer 192.0.2.1 dev out"));
        machine.ip("link set out up");
    }
    let mut server = Server::new(&centre.prefix(), 5432, "listen_addresses = '*'\nfsync = on");
    server.put("pg_hba.conf", "local all all trust\nhost all all 192.0.2.0/24 trust");
    server.start();

    wait(
        Sandbox::hosted(|host| host.postgres(Postgres::new(server.url("postgres"))))
            .host
            .check_store(),
    )
    .unwrap();

    let agent = json!({ "workspace": "none", "runner": ["sh", "-c", "sleep 0.2; grep -o 'number-[0-9]*' | head -1"] });
    let agents: Map<_, _> =
        (0..AGENTS).map(|number| (format!("a{number}"), agent.clone())).collect();
    let config = json!({ "agents": agents, "limits": { "runner_attempts": 50, "runner_back_off": "10ms", "concurrent_turns": 20 } });
    let sites = [(); 3].map(|()| {
        let (over_the_link, socket) =
            ("postgres://turnbox@192.0.2.1/postgres?sslmode=disable", server.url("postgres"));
        site_with(over_the_link, config.clone(), |host| host.postgres(Postgres::new(socket)))
    });
    let start = |number: usize| Serving::through(&sites[number], &machines[number].prefix());
    let (mut hosts, sender, started) = ([0, 1, 2].map(start), &sites[0].host, Instant::now());
    let (socket, mut faults) = (server.url("postgres"), 0);

    // A message whose sending failed is sent again only if it is not there.
    let send = |number: u32| {
        let (agent, text) = (format!("a{}", number % AGENTS), format!("number-{number}"));
        let is_there = || {
            let count =
                format!("SELECT count(*) FROM turnbox.all_posts WHERE body ->> 'text' = '{text}'");
            let found =
                Command::new("psql").args(["-XAtq", &socket, "-c", &count]).output().unwrap();
            found.status.success().then(|| !found.stdout.starts_with(b"0"))
        };
        while wait(sender.send(Message::to(&agent, &text))).is_err() {
            let answers =
                std::iter::repeat_with(|| (sleep(Duration::from_millis(100)), is_there()).1);
            if answers.take(600).flatten().next().unwrap() {
                break;
            }
        }
    };
    scope(|scope| {
        let sending = scope.spawn(|| {
            for number in 0..count {
                // So that even a few last through a fault of each kind.
                sleep((FAULT * 6 * number / count).saturating_sub(started.elapsed()));
                send(number);
            }
        });
        let pending = "SELECT sum(pending) FROM all_queues";
        while faults < 4 || !sending.is_finished() || server.sql("postgres", pending) != "0" {
            assert!(started.elapsed() < LONGEST, "{}", sites[0].text("../log"));
            sleep(FAULT / 2);
            let number = faults % 3;
            match faults % 4 {
                0 => {
                    hosts[number].signal("KILL");
                    sleep(FAULT / 2);
                    hosts[number] = start(number);
                }
                1 => {
                    hosts[number].signal("STOP");
                    sleep(FAULT);
                    hosts[number].signal("CONT");
                }
                2 => {
                    centre.ip(&format!("link set to{number} down"));
                    sleep(FAULT);
                    centre.ip(&format!("link set to{number} up"));
                }
                _ => {
                    server.stop();
                    sleep(FAULT / 4 * (faults % 8 / 2) as u32);
                    server.start();
                }
            }
            faults += 1;
        }
    });

    let said = |author: &str| {
        let texts = format!(
            "SELECT body ->> 'text' FROM all_posts WHERE body ->> 'author' LIKE '%{author}%' ORDER BY chat, id"
        );
        server.sql("postgres", &texts).lines().map(String::from).collect::<Vec<_>>()
    };
    let (messages, replies) = (said("operator"), said("agent"));
    let mut numbers: Vec<u32> =
        messages.iter().map(|text| text["number-".len()..].parse().unwrap()).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..count), "a message was lost, or taken in twice");
    assert!(replies == messages, "each agent answers each of its messages once, in order");
    let again = "SELECT count(*) FROM all_wakes WHERE (body ->> 'attempts')::int + (body ->> 'interruptions')::int > 1";
    let again: u32 = server.sql("postgres", again).parse().unwrap();
    assert!(again > 0, "no fault met a turn");
    println!(
        "{count} messages and {faults} faults in {} s; {again} turns were taken again",
        started.elapsed().as_secs()
    );
}
