//! `turnbox plugin test`: a project's cases, each in a host and a workspace of its own, with no network.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use turnbox_core::run::Lifetime;
use turnbox_gate::{Access, ErrorCode, Grant, Limits, Result, error, fail};

use super::project::{inaccessible, write};
use super::{build, obtain};
use crate::cli::flags::TurnArgs;
use crate::cli::setup::Setup;
use crate::cli::{Exit, Stop, config, input, terminal};
use crate::host::{Host, HostBuilder};
use crate::schema::tidy_numbers;

const CASES: &str = "cases.yaml";
const MAX_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    config: BTreeMap<String, String>,
    access: Option<Access>,
    #[serde(default)]
    http: Vec<Exchange>,
    /// Calls that are made first, and must succeed.
    #[serde(default)]
    before: Vec<Call>,
    tool: String,
    input: Option<Value>,
    #[serde(default, deserialize_with = "even_if_null")]
    output: Option<Value>,
    error: Option<ErrorCode>,
    /// Words of the error's message.
    says: Option<String>,
    /// Files' texts afterwards, or null for one that must not be there.
    #[serde(default)]
    leaves: BTreeMap<String, Option<String>>,
}

fn even_if_null<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(given).map(Some)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    tool: String,
    input: Option<Value>,
}

/// A request that must be made, and its answer. A body is text, or else JSON.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Exchange {
    /// Its method and its URL.
    request: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<Value>,
    status: Option<u16>,
    #[serde(default)]
    response_headers: BTreeMap<String, String>,
    response: Option<Value>,
}

/// The requests that are yet to be made, and what was wrong with any that were.
#[derive(Default)]
struct Server {
    expected: Vec<Exchange>,
    faults: Vec<String>,
}

impl Server {
    fn answer(&mut self, request: &reqwest::Request) -> Result<http::Response<Vec<u8>>> {
        let line = format!("{} {}", request.method(), request.url());
        let Some(index) = self.expected.iter().position(|it| it.request == line) else {
            self.faults
                .push(format!("It made the request `{line}`, which the case does not have."));
            fail!(Unavailable, "The case has no answer for that request.");
        };
        let Exchange { headers, body, status, response_headers, response, .. } =
            self.expected.remove(index);
        for (name, _) in headers
            .iter()
            .filter(|(name, value)| request.headers().get(*name).is_none_or(|it| it != *value))
        {
            let sent = request.headers().get(name).map(|it| String::from_utf8_lossy(it.as_bytes()));
            self.faults.push(format!("In `{line}`, the header `{name}` was {}.", json!(sent)));
        }
        let sent = String::from_utf8_lossy(
            request.body().and_then(|it| it.as_bytes()).unwrap_or_default(),
        );
        if body.is_some_and(|body| {
            body != *sent && !serde_json::from_str(&sent).is_ok_and(|it| is_same(&it, &body))
        }) {
            self.faults.push(format!("In `{line}`, the body was {sent}"));
        }
        let head = http::Response::builder().status(status.unwrap_or(200));
        let head = response_headers.iter().fold(head, |it, (name, value)| it.header(name, value));
        let text = response.map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into));
        head.body(text.unwrap_or_default().into())
            .map_err(|cause| error!(BadRequest, "The case's response is wrong: {cause}."))
    }
}

pub async fn test(project: &Path, filter: Option<&str>, is_debug: bool, flags: &TurnArgs) -> Exit {
    let (file, limits) = (project.join(CASES), Setup::new(flags)?.limits);
    if !file.exists() {
        return Err(usage!(
            "There is no {}. A project from `turnbox plugin new` has one to start from.",
            file.display()
        ));
    }
    let text = input::text(Some(&file), MAX_BYTES)?
        .ok_or_else(|| usage!("{CASES} is over 16 MiB. Split it."))?;
    let cases: Option<Vec<Case>> = serde_saphyr::from_str(&text)
        .map_err(|problem| Stop::Usage(config::explain(&file, &text, &problem)))?;
    let mut cases = cases.unwrap_or_default();
    cases.iter().try_for_each(Case::check)?;
    cases.retain(|case| filter.is_none_or(|words| case.name.contains(words)));
    if cases.is_empty() {
        return Err(usage!(
            "{} has no case{}.",
            file.display(),
            if filter.is_some() { " with that in its name" } else { "" }
        ));
    }

    let (built, mut rows) = (obtain::local(&build::make(project, is_debug)?)?, Vec::new());
    let (wasm, home) = (built.wasm.clone(), temporary_folder()?);
    let manifest =
        built.examine(&builder(home.path(), &limits, is_debug).build()?).await?.plugin.manifest;
    let mut named =
        cases.iter().flat_map(|case| case.before.iter().map(|it| &it.tool).chain([&case.tool]));
    let tools = Vec::from_iter(manifest.tools.iter().map(|tool| &*tool.name));
    if let Some(unknown) = named.find(|name| !tools.contains(&name.as_str())) {
        return Err(usage!(
            "{CASES} names the tool `{unknown}`, and the plugin has {}.",
            tools.join(", ")
        ));
    }
    let requests = manifest.tools.iter().map(|tool| &tool.requests).chain([&manifest.requests]);
    let secrets: Vec<_> = requests.flat_map(|it| it.secrets.clone()).collect();
    for case in &cases {
        let top = temporary_folder()?;
        let mut host = builder(&top.path().join("home"), &limits, is_debug);
        host.plugin_configs.insert(manifest.name.clone(), case.config.clone().into());
        let faults = case.run(host, &top.path().join("workspace"), &wasm, &secrets).await?;
        if !flags.json {
            let details: String = faults
                .iter()
                .flat_map(|it| it.lines())
                .map(|line| format!("\n       {line}"))
                .collect();
            terminal::result(&format!(
                "{} {}{details}",
                if faults.is_empty() { "ok    " } else { "FAILED" },
                case.name
            ))?;
        }
        rows.push(json!({ "name": case.name, "ok": faults.is_empty(), "faults": faults }));
    }
    let passed = rows.iter().filter(|row| row["ok"] == true).count();
    terminal::either(
        flags.json,
        &json!({ "cases": rows }),
        &format!("{passed} of {} passed.", rows.len()),
    )?;
    if passed == rows.len() { Ok(()) } else { Err(Stop::Reported) }
}

/// `2.0` is `2`, as it is in an input.
fn is_same(one: &Value, other: &Value) -> bool {
    let [mut one, mut other] = [one.clone(), other.clone()];
    [&mut one, &mut other].into_iter().for_each(tidy_numbers);
    one == other
}

fn temporary_folder() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|cause| inaccessible(&std::env::temp_dir(), &cause))
}

fn builder(home: &Path, limits: &Limits, is_debug: bool) -> HostBuilder {
    // No request leaves, so any address may stand for a server.
    let mut builder = Host::builder().home(home).limits(limits.clone()).allow_private_urls(true);
    (builder.lifetime, builder.is_debugging) = (Lifetime::OneRun, is_debug);
    builder.log_sink = Some(terminal::note);
    builder
}

impl Case {
    fn check(&self) -> Exit {
        let name = &self.name;
        if self.output.is_some() == self.error.is_some()
            || (self.says.is_some() && self.error.is_none())
        {
            return Err(usage!(
                "The case `{name}` needs either an `output`, or an `error` with perhaps what it `says`."
            ));
        }
        let is_outside = |path: &&String| {
            Path::new(path)
                .components()
                .any(|it| !matches!(it, Component::Normal(_) | Component::CurDir))
        };
        match self.files.keys().chain(self.leaves.keys()).find(is_outside) {
            Some(path) => Err(usage!(
                "In the case `{name}`, {path} is outside the workspace. Give a relative path, with no `..`."
            )),
            None => Ok(()),
        }
    }

    /// Gives what is not as the case has it.
    async fn run(
        &self,
        mut host: HostBuilder,
        workspace: &Path,
        wasm: &[u8],
        secrets: &[String],
    ) -> Result<Vec<String>> {
        std::fs::create_dir(workspace).map_err(|cause| inaccessible(workspace, &cause))?;
        self.files
            .iter()
            .try_for_each(|(path, text)| write(&workspace.join(path), text.as_bytes()))?;
        let server =
            Arc::new(Mutex::new(Server { expected: self.http.clone(), ..Server::default() }));
        let answering = server.clone();
        host.web.stand_in = Some(Box::new(move |request| answering.lock().answer(request)));
        let urls = self
            .http
            .iter()
            .filter_map(|it| reqwest::Url::parse(it.request.split_once(' ')?.1).ok());
        let origins: Vec<_> = urls.map(|url| url.origin().ascii_serialization()).collect();
        for name in secrets.iter().filter(|_| !origins.is_empty()) {
            host = host.secret(name, format!("test-{name}"), &origins);
        }
        let host = host.build()?;
        host.0.plugins.put_on_trial(
            host.examine_plugin(super::BUILT, wasm.into(), None).await?,
            &host.0.catalogue,
        )?;
        let grant = Grant::new().workspace(workspace).access(self.access.unwrap_or(Access::Full));
        let turn = host.begin_turn(grant.secrets(secrets).checkpoints(false))?;
        let (call, mut faults) = (
            |tool, input: &Option<Value>| turn.call(tool, input.clone().unwrap_or(json!({}))),
            Vec::new(),
        );
        for Call { tool, input } in &self.before {
            faults.extend(
                call(tool, input)
                    .await
                    .err()
                    .map(|error| format!("Before it, {tool} failed: {error}")),
            );
        }
        faults.extend(match (call(&self.tool, &self.input).await, &self.output) {
            (Ok(output), Some(wanted)) => {
                (!is_same(&output, wanted)).then(|| format!("It gave {output}\nand not {wanted}"))
            }
            (Ok(output), None) => Some(format!("It did not fail, and gave {output}")),
            (Err(error), _) => {
                let has_words =
                    self.says.as_ref().is_none_or(|words| error.message.contains(words));
                (Some(error.code) != self.error || !has_words)
                    .then(|| format!("It failed with {error}"))
            }
        });
        crate::cli::setup::end(turn).await;
        for (path, wanted) in &self.leaves {
            let left = std::fs::read(workspace.join(path))
                .ok()
                .map(|it| String::from_utf8_lossy(&it).into_owned());
            faults.extend(
                (left != *wanted).then(|| {
                    format!("It left {path} as {}, and not {}", json!(left), json!(wanted))
                }),
            );
        }
        let Server { expected, faults: of_requests } = std::mem::take(&mut *server.lock());
        let unmade =
            expected.iter().map(|it| format!("It never made the request `{}`.", it.request));
        Ok(of_requests.into_iter().chain(unmade).chain(faults).collect())
    }
}
