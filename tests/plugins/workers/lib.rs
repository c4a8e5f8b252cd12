// The same tools as in each other language here.

use serde::Deserialize;
use turnbox_guest::{Picture, Result, config, document, http, shell, store};

turnbox_guest::plugin! {
    capabilities: ["read"],
    tools: [
        /// Gives the status, and the name in the response.
        fetch { hosts: ["GET {{config:url}}"], secrets: ["key"] },
        /// Counts its calls.
        count,
        /// Copies a file to `copy`, by way of /tmp.
        copy { capabilities: ["write"] },
        /// Runs a command.
        command { capabilities: ["shell"] },
        /// Crashes.
        crash,
        /// Gives a document's last page.
        last_page,
    ],
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Input {
    text: String,
}

fn fetch(Input { text }: Input) -> Result<(u16, String)> {
    let response = http::Request::get(text).header("X-Key", "{{secret:key}}").send()?;
    let name = response.json::<serde_json::Value>()?["name"].as_str().map(Into::into);
    Ok((response.status, name.unwrap_or_default()))
}

fn count((): ()) -> Result<(u32, Option<String>)> {
    let started = std::time::Instant::now();
    let count = store::get("count")?.unwrap_or(0) + 1;
    store::set("count", &count)?;
    assert!(started.elapsed().as_secs() < 60);
    print!("counted {count}");
    Ok((count, config("greeting")))
}

fn copy(Input { text }: Input) -> Result<Picture> {
    std::fs::write("/tmp/between", std::fs::read(text)?)?;
    let bytes = std::fs::read("/tmp/between")?;
    std::fs::write("copy", &bytes)?;
    Ok(Picture::new("image/png", bytes))
}

fn command(Input { text }: Input) -> Result<String> {
    Ok(shell::run(&text)?.stdout)
}

fn crash((): ()) -> Result<()> {
    panic!("gave up")
}

fn last_page(Input { text }: Input) -> Result<Option<String>> {
    Ok(document::pages(&text, 1..=13)?.pop().map(|page| page.text))
}
