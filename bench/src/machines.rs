//! Hosts that share a PostgreSQL on loopback, which syncs each commit.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use turnbox::{Error, Grant, Host, Limits, Message, Postgres, Runner, Turn, Wake};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, median, shown};
use crate::postgres::Server;

const AGENTS: usize = 1000;
const SETTINGS: &str = "listen_addresses = '127.0.0.1'\nfsync = on\nshared_buffers = 1GB\nmax_wal_size = 8GB\n\
    shared_preload_libraries = pg_stat_statements\npg_stat_statements.track_utility = on";

/// Says when each turn began.
#[derive(Clone)]
struct Punctual(Sender<Instant>);

impl Runner for Punctual {
    async fn take_turn(&self, _: Arc<Turn>, _: Wake) -> Result<String, Error> {
        let _ = self.0.send(Instant::now());
        Ok("Done.".to_owned())
    }
}

/// One database, and the turns that its hosts begin.
struct Cluster<'a> {
    server: &'a Server,
    name: &'a str,
    home: TempDir,
    runner: Punctual,
    begun: Receiver<Instant>,
}

impl<'a> Cluster<'a> {
    fn new(server: &'a Server, name: &'a str) -> Result<Self> {
        server.sql("postgres", &format!("CREATE DATABASE {name}"));
        let (sender, begun) = channel();
        Ok(Self { server, name, home: tempfile::tempdir()?, runner: Punctual(sender), begun })
    }

    /// With every agent, spread over that many tenants.
    fn host(&self, concurrent_turns: u32, tenants: usize) -> Result<Host> {
        let url = format!("postgres://turnbox@127.0.0.1:{}/{}", self.server.port, self.name);
        let mut limits = Limits::default();
        limits.concurrent_turns = concurrent_turns;
        let host = Host::builder()
            .home(self.home.path())
            .limits(limits)
            .postgres(Postgres::new(url))
            .build()?;
        for number in 0..AGENTS {
            let grant = Grant::new().agent(format!("a{number}"));
            owner(&host, number, tenants).add_agent(grant, self.runner.clone())?;
        }
        Ok(host)
    }

    fn next_turn(&self) -> Result<Instant> {
        Ok(self.begun.recv_timeout(Duration::from_secs(60))?)
    }

    /// Repeats each agent's first wake.
    fn add_wakes(&self, each: usize) {
        let sql = format!(
            "INSERT INTO all_wakes (tenant, id, body) SELECT '', round * {AGENTS} + id, body FROM all_wakes, generate_series(1, {each}) AS round;
             UPDATE all_queues SET pending = pending + {each}"
        );
        self.server.sql(self.name, &sql);
    }
}

fn owner(host: &Host, agent: usize, tenants: usize) -> Host {
    if tenants == 1 { host.clone() } else { host.tenant((agent % tenants).to_string()) }
}

async fn send(host: Host, agent: usize, tenants: usize) -> Result<()> {
    let message = Message::to(format!("a{}", agent % AGENTS), "Hello");
    Ok(owner(&host, agent % AGENTS, tenants).send(message).await.map(drop)?)
}

/// Dropping it stops them.
fn delivering(runtime: &Runtime, hosts: &[Host]) -> JoinSet<()> {
    let mut all = JoinSet::new();
    for host in hosts {
        let host = host.clone();
        all.spawn_on(async move { match host.deliver().await {} }, runtime.handle());
    }
    all
}

pub fn all(table: &mut Table) -> Result<()> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let (mut server, runtime) = (Server::new(&[], port, SETTINGS), Runtime::new()?);
    server.start();
    server.sql("postgres", "CREATE EXTENSION pg_stat_statements SCHEMA public");
    latency(table, &runtime, &Cluster::new(&server, "latency")?)?;
    work(table, &runtime, &Cluster::new(&server, "one")?, 1)?;
    work(table, &runtime, &Cluster::new(&server, "many")?, 20)?;
    backlog(table, &runtime, [&Cluster::new(&server, "long")?, &Cluster::new(&server, "short")?])
}

fn latency(table: &mut Table, runtime: &Runtime, cluster: &Cluster<'_>) -> Result<()> {
    let (sender, _hosts) =
        (cluster.host(1, 1)?, delivering(runtime, &[cluster.host(1, 1)?, cluster.host(1, 1)?]));
    let mut times = Vec::new();
    for number in 0..21 {
        // By then the hosts have given up their leases.
        std::thread::sleep(Duration::from_secs(3));
        let started = Instant::now();
        runtime.block_on(send(sender.clone(), number, 1))?;
        times.push(cluster.next_turn()? - started);
    }
    let time = median(times);
    let what = "From sending a message to the runner of an idle host, through PostgreSQL";
    table.row([what, &shown(time), "", "", "", "under 20 ms"], time < Duration::from_millis(20));
    Ok(())
}

fn backlog(table: &mut Table, runtime: &Runtime, clusters: [&Cluster<'_>; 2]) -> Result<()> {
    const TURNS: usize = 200;
    let [long, short] = clusters.map(|cluster| Result::<_>::Ok((cluster, cluster.host(1, 1)?)));
    let (long, short) = (long?, short?);
    for (_, host) in [&long, &short] {
        (0..AGENTS).try_for_each(|number| runtime.block_on(send(host.clone(), number, 1)))?;
    }
    long.0.add_wakes(999);
    long.0.server.sql("postgres", "CHECKPOINT");
    let between_turns = |(cluster, host): &(&Cluster<'_>, Host)| {
        (0..TURNS).try_for_each(|number| runtime.block_on(send(host.clone(), number, 1)))?;
        cluster.begun.try_iter().for_each(drop);
        let _host = delivering(runtime, std::slice::from_ref(host));
        let times = (0..TURNS).map(|_| cluster.next_turn()).collect::<Result<Vec<_>>>()?;
        Ok(median(times.windows(2).map(|pair| pair[1] - pair[0]).collect()))
    };
    let [ours, theirs] = in_turns([&mut || between_turns(&long), &mut || between_turns(&short)])?;
    let what = "A claim and its turn, with a million wakes due for 1,000 agents";
    table.compare(what, ours, "with a thousand", theirs, Within(1.2));
    Ok(())
}

/// What the server has used so far: seconds of processor time, statements, and bytes of log.
fn usage(server: &Server) -> Result<[f64; 3]> {
    let counts = "SELECT pid FROM pg_stat_activity UNION ALL SELECT sum(calls) FROM public.pg_stat_statements
        UNION ALL SELECT pg_current_wal_lsn() - '0/0'";
    let numbers = server.sql("postgres", counts);
    let mut numbers: Vec<&str> = numbers.lines().collect();
    let [log, statements] = [(); 2].map(|()| numbers.pop().context("no row"));
    let nanoseconds = |pid: &&str| {
        std::fs::read_to_string(format!("/proc/{pid}/schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse::<f64>()
            .ok()
    };
    Ok([
        numbers.iter().filter_map(nanoseconds).sum::<f64>() / 1e9,
        statements?.parse()?,
        log?.parse()?,
    ])
}

fn work(table: &mut Table, runtime: &Runtime, cluster: &Cluster<'_>, tenants: usize) -> Result<()> {
    const MESSAGES: usize = 5000;
    let hosts = (0..3).map(|_| cluster.host(1000, tenants)).collect::<Result<Vec<_>>>()?;
    let _hosts = delivering(runtime, &hosts);
    let answer = |count: usize| {
        let mut senders = JoinSet::new();
        for (first, host) in hosts.iter().cloned().enumerate() {
            let sending = async move {
                for number in (first..count).step_by(3) {
                    send(host.clone(), number, tenants).await?;
                }
                Result::<_>::Ok(())
            };
            senders.spawn_on(sending, runtime.handle());
        }
        runtime.block_on(senders.join_all()).into_iter().collect::<Result<()>>()?;
        (0..count).try_for_each(|_| cluster.next_turn().map(drop))
    };
    answer(AGENTS)?;
    let (before, started) = (usage(cluster.server)?, Instant::now());
    answer(MESSAGES)?;
    let (rate, after) = (MESSAGES as f64 / started.elapsed().as_secs_f64(), usage(cluster.server)?);
    let [seconds, statements, log] = [0, 1, 2].map(|it| (after[it] - before[it]) / MESSAGES as f64);
    let whose =
        if tenants == 1 { "for one tenant".to_owned() } else { format!("for {tenants} tenants") };
    let what = format!("Messages sent and answered by three hosts, {whose}");
    let each = format!(
        "{}, {statements:.0} statements, {:.1} KiB of log",
        shown(Duration::from_secs_f64(seconds)),
        log / 1024.0
    );
    table.row(
        [&what, &format!("{rate:.0} a second"), "the database's work for each", &each, "", "none"],
        true,
    );
    Ok(())
}
