//! The generated bindings, and the component's exports.

use self::generated::exports::turnbox::host::tools;
pub use self::generated::turnbox::host;
pub use self::generated::wasi::config::store as config;
use crate::{Error, Plugin, Requests, Tool, http};

#[allow(missing_docs)]
mod generated {
    wit_bindgen::generate!({ path: "wit", world: "plugin", generate_all });

    use super::Exports;
    export!(Exports);
}

unsafe extern "Rust" {
    /// `plugin!` defines this, in the author's crate.
    safe fn turnbox_guest_plugin() -> Plugin;
}

struct Exports;

/// A panic is a trap with no text, unless the text is logged first.
fn plugin() -> Plugin {
    std::panic::set_hook(Box::new(|panic| crate::log(panic)));
    turnbox_guest_plugin()
}

impl tools::Guest for Exports {
    fn describe() -> tools::Manifest {
        let Plugin { name, version, tools, .. } = plugin();
        let describe = |Tool { name, description, schemas, .. }| {
            let [input_schema, output_schema] = schemas();
            let (name, description) = (name.into(), description.into());
            tools::Tool { name, description, input_schema, output_schema: Some(output_schema) }
        };
        tools::Manifest {
            name: name.into(),
            version: version.into(),
            capabilities: Vec::new(),
            tools: tools.into_iter().map(describe).collect(),
        }
    }

    fn requests() -> Vec<tools::Request> {
        let request = |tool, Requests { capabilities, hosts, secrets }| tools::Request {
            tool,
            capabilities: owned(capabilities),
            hosts: owned(hosts),
            secrets: owned(secrets),
        };
        let Plugin { requests, tools, .. } = plugin();
        let own = tools.into_iter().map(|tool| request(Some(tool.name.into()), tool.requests));
        own.chain([request(None, requests)]).collect()
    }

    fn run(name: String, input: String) -> Result<String, host::types::Error> {
        let Plugin { requests, tools, .. } = plugin();
        let result = match tools.iter().find(|tool| tool.name == name) {
            Some(tool) => {
                enter_workspace([&requests, &tool.requests]);
                let result = (tool.run)(&input);
                // A last line with no ending is still in its buffer.
                let _ = std::io::Write::flush(&mut std::io::stdout());
                result
            }
            None => Err(Error::new("not_found", format!("This plugin has no tool `{name}`."))),
        };
        result.map_err(|error| host::types::Error {
            code: error.code().into(),
            message: error.message().into(),
        })
    }
}

/// WASI's C library starts at `/`. A tool that has no files is spared the calls.
fn enter_workspace(requests: [&Requests; 2]) {
    let mut capabilities = requests.iter().flat_map(|it| it.capabilities);
    if cfg!(target_os = "wasi") && capabilities.any(|it| matches!(*it, "read" | "write")) {
        let _ = std::env::set_current_dir("/workspace");
    }
}

pub fn fetch(request: http::Request) -> Result<http::Response, host::types::Error> {
    let http::Request { method, url, headers, body } = request;
    let host::http::Response { status, headers, body, .. } =
        host::http::fetch(&host::http::Request { method, url, headers, body })?;
    Ok(http::Response { status, headers, body })
}

pub fn from_host(host::types::Error { code, message }: host::types::Error) -> Error {
    Error::new(code, message)
}

impl From<host::workspace::Entry> for crate::workspace::Entry {
    fn from(
        host::workspace::Entry { name, path, is_folder, size, modified }: host::workspace::Entry,
    ) -> Self {
        Self { name, path, is_folder, size, modified }
    }
}

impl From<host::workspace::Hit> for crate::workspace::Hit {
    fn from(host::workspace::Hit { path, line, text }: host::workspace::Hit) -> Self {
        Self { path, line, text }
    }
}

pub fn text_of(file: host::workspace::File) -> String {
    match file.content {
        host::workspace::Content::Text(text) => text,
        host::workspace::Content::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
    }
}

/// Reads many files as text.
pub fn read_many(paths: &[&str]) -> Result<Vec<crate::Result<String>>, host::types::Error> {
    let files = host::workspace::read_many(&owned(paths), host::workspace::Form::Text)?;
    Ok(files.into_iter().map(|file| file.map(text_of).map_err(from_host)).collect())
}

pub fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().copied().map(Into::into).collect()
}

/// Starts an Action, and waits for it.
pub fn run_action(id: &str, input: &str) -> Result<String, host::types::Error> {
    match host::actions::start(id, input)? {
        host::actions::Progress::Ended(receipt) => receipt.output,
        host::actions::Progress::UnderWay(call) => host::actions::finish(call).output,
    }
}

pub fn run_command(command: &str) -> Result<crate::shell::Output, host::types::Error> {
    use host::shell::{Outcome, Request, finish, start};
    let request = Request { command: command.into(), cwd: None, timeout_sec: None, stdin: None };
    let Outcome { exit_code, stdout, stderr, .. } = finish(start(&request)?)?;
    Ok(crate::shell::Output { exit_code, stdout, stderr })
}

pub fn read_pages(
    path: &str,
    numbers: std::ops::RangeInclusive<u32>,
) -> Result<Vec<crate::document::Page>, host::types::Error> {
    use host::document::{Cursor, Page, read};
    let mut pages = Vec::<crate::document::Page>::new();
    let mut next = Some(Cursor { page: *numbers.start(), character: 0 });
    while let Some(start) = next {
        let passage = read(path, start, Some(*numbers.end()), None)?;
        for Page { number, text, problem } in passage.pages {
            match pages.last_mut().filter(|last| last.number == number) {
                Some(last) => last.text += &text,
                None => pages.push(crate::document::Page { number, text, problem }),
            }
        }
        next = passage.next;
    }
    Ok(pages)
}
