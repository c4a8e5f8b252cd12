//! Work whose cost could grow faster than its size, at one size and at ten times that.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use turnbox::{Access, Grant, Host};

use crate::measure::Target::Within;
use crate::measure::{Table, in_turns, output, runtime};
use crate::process::turnbox;

/// Room for noise, where ten times the size should take ten times as long.
const LINEAR: f64 = 1.5;

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work().map(|()| started.elapsed())
}

pub fn patch(table: &mut Table) -> Result<()> {
    for (hunks, shown) in [(300, "300"), (3000, "3,000")] {
        let folder = tempfile::tempdir()?;
        let path = |name| folder.path().join(name);
        let source = |word: &str| -> String {
            let line = |n| match n % 16 {
                0 => format!("fn function_{n}() {{\n"),
                8 => format!("    {word}({n});\n"),
                _ => format!("    step({n});\n"),
            };
            (0..hunks * 16).map(line).collect()
        };
        let git =
            |words: &str| output(Command::new("git").args(words.split(' ')).current_dir(&folder));
        let (old, new) = (source("before"), source("after"));
        fs::write(path("a.rs"), &old)?;
        git("init -q").and(git("add a.rs"))?;
        fs::write(path("a.rs"), &new)?;
        let diff = git("diff")?;
        let bare = diff
            .split_inclusive('\n')
            .map(|line| if line.starts_with("@@") { "@@\n" } else { line });
        fs::write(path("bare"), json!({ "patch": bare.collect::<String>() }).to_string())?;
        fs::write(path("headed"), json!({ "patch": diff }).to_string())?;
        fs::write(path("diff"), diff)?;
        fs::write(path("config"), "agents: {default: {checkpoints: false}}")?;

        let apply = |command: &mut Command, input| {
            fs::write(path("a.rs"), &old)?;
            command.current_dir(&folder).stdin(File::open(path(input))?).stdout(Stdio::null());
            let time = timed(|| Ok(command.status().map(drop)?))?;
            ensure!(fs::read_to_string(path("a.rs"))? == new, "{command:?} did not apply it");
            Ok(time)
        };
        let ours = |input| {
            apply(
                Command::new(turnbox()?).args(["call", "apply_patch", "-", "--config", "config"]),
                input,
            )
        };
        let [headed, bare, git] =
            in_turns([&mut || ours("headed"), &mut || ours("bare"), &mut || {
                apply(Command::new("git").arg("apply"), "diff")
            }])?;
        table.compare(
            &format!("Patch of {shown} hunks with headings"),
            headed,
            "`git apply`",
            git,
            Within(2.0),
        );
        table.compare(
            &format!("Patch of {shown} bare `@@` hunks"),
            bare,
            "`git apply`, with headings",
            git,
            Within(2.0),
        );
    }
    Ok(())
}

pub fn input(table: &mut Table) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let built = "input = Array.from({ length: input }, (_, id) => JSON.parse(`{\"id\":${id},\
        \"name\":\"Customer ${id}\",\"city\":\"Springfield\",\"total\":12.5,\"tags\":[\"new\"]}`)); input.length";
    // Gives the input's size, and the peak memory of a server whose script is sent it, or builds it.
    let send = |count: usize, is_sent: bool| -> Result<(f64, f64)> {
        let record = |id| json!({ "id": id, "name": format!("Customer {id}"), "city": "Springfield", "total": 12.5, "tags": ["new"] });
        let arguments = match is_sent {
            true => {
                json!({ "code": "input.length", "input": (0..count).map(record).collect::<Value>() })
            }
            false => json!({ "code": built, "input": count }),
        };
        let client = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } });
        let messages = [
            json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client }),
            json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
            json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "run_code", "arguments": arguments } }),
        ];
        let mut server = Command::new("time");
        server
            .args(["--format=%M", "--output=peak"])
            .arg(turnbox()?)
            .arg("mcp")
            .current_dir(&folder);
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (requests, answers) =
            server.stdin.as_mut().zip(server.stdout.take()).context("no pipes")?;
        let text: String = messages.iter().map(|message| message.to_string() + "\n").collect();
        requests.write_all(text.as_bytes())?;
        let answer = BufReader::new(answers).lines().nth(1).context("no answer")??;
        ensure!(answer.contains(&format!("\"value\":{count},")), "{answer}");
        server.wait()?;
        let peak: f64 = fs::read_to_string(folder.path().join("peak"))?.trim().parse()?;
        Ok((text.len() as f64 / 1e6, peak * 1024.0 / 1e6))
    };
    send(0, true)?;
    for count in [15_000, 150_000] {
        // The script's own objects count against its limit, and are not the host's.
        let ((size, peak), (_, idle)) = (send(count, true)?, send(count, false)?);
        let what = format!("Memory for {size:.1} MB of JSON input");
        let times = (peak - idle) / size;
        let [peak, idle] = [peak, idle].map(|megabytes| format!("{megabytes:.0} MB"));
        table.row(
            [
                &what,
                &peak,
                "a script that builds the same records",
                &idle,
                &format!("{times:.1}x its size more"),
                "under 10x",
            ],
            times < 10.0,
        );
    }
    Ok(())
}

pub fn remove(table: &mut Table) -> Result<()> {
    let (folder, runtime, host) = (tempfile::tempdir()?, runtime()?, Host::builder().build()?);
    let remove = |depth| {
        fs::create_dir_all(folder.path().join("d/".repeat(depth)))?;
        let grant =
            Grant::new().workspace(folder.path()).access(Access::Approval).checkpoints(false);
        let code = r#"import { fs } from "@arg/sdk"; await fs.remove("d", { recursive: true })"#;
        timed(|| {
            let outcome = runtime.block_on(host.begin_turn(grant)?.run_code(code));
            ensure!(outcome.ok && !folder.path().join("d").exists(), "{:?}", outcome.error);
            Ok(())
        })
    };
    let [small, large] = in_turns([&mut || remove(100), &mut || remove(1000)])?;
    table.compare("Removing 1,000 nested folders", large, "ten of 100", small * 10, Within(LINEAR));
    Ok(())
}

/// A PDF with fifty lines on each page.
fn pdf(pages: usize) -> Vec<u8> {
    let kids: Vec<_> = (0..pages).map(|page| format!("{} 0 R", 3 + page * 2)).collect();
    let shared = "/MediaBox [0 0 612 792] /Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>";
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Count {pages} /Kids [{}] {shared} >>", kids.join(" ")),
    ];
    for page in 0..pages {
        let line = format!("(This is one of the fifty lines that stand on page {page}.) '\n");
        let content = format!("BT /F 10 Tf 72 720 Td 12 TL\n{}ET", line.repeat(50));
        objects.push(format!("<< /Type /Page /Parent 2 0 R /Contents {} 0 R >>", 4 + page * 2));
        objects.push(format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, size) = ("%PDF-1.4\n".to_owned(), objects.len() + 1);
    let mut index = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!(
        "{file}{index}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n",
        file.len()
    )
    .into()
}

pub fn paging(table: &mut Table) -> Result<()> {
    let (listener, runtime) = (TcpListener::bind("127.0.0.1:0")?, runtime()?);
    let url = format!("http://{}/", listener.local_addr()?);
    let host = Host::builder().allow_private_urls(true).build()?;
    let fetches = std::cell::Cell::new(0);
    let read = |pages: usize| {
        // Each is a new address and a new file, so that no cache has it.
        let number = fetches.replace(fetches.get() + 1);
        let body = [pdf(pages), format!("%{number}\n").into()].concat();
        let listener = listener.try_clone()?;
        std::thread::spawn(move || -> Result<()> {
            let mut client = listener.accept()?.0;
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            write!(
                client,
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            )?;
            Ok(client.write_all(&body)?)
        });
        let (turn, mut offset, mut text) =
            (host.begin_turn(Grant::new())?, json!(0), String::new());
        timed(|| {
            while !offset.is_null() {
                let input = json!({ "url": format!("{url}{number}"), "offset": offset });
                let mut page = runtime.block_on(turn.call("web_fetch", input))?;
                text += page["text"].as_str().unwrap_or_default();
                offset = page["next_offset"].take();
            }
            ensure!(text.matches("fifty lines").count() == pages * 50, "some text is missing");
            Ok(())
        })
    };
    let [small, large] = in_turns([&mut || read(200), &mut || read(2000)])?;
    table.compare(
        "Paging through a fetched PDF of 2,000 pages",
        large,
        "ten of 200",
        small * 10,
        Within(LINEAR),
    );
    Ok(())
}
