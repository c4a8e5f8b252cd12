//! What the operator is shown of a plugin before agreeing to it.

use std::collections::BTreeSet;

use turnbox_gate::Capability;

use crate::store::{Installed, Manifest, Requests, Source, Tool};

fn lines(Requests { capabilities, hosts, secrets }: &Requests, indent: &str) -> String {
    let capabilities = capabilities.iter().map(|it| match it {
        Capability::Web if !hosts.is_empty() => {
            "web: make requests, only to the hosts that it names".to_owned()
        }
        _ => format!("{it}: {}", it.meaning()),
    });
    let hosts = hosts.iter().map(|host| format!("host: {host}"));
    let secrets = secrets.iter().map(|name| format!("secret: {name}"));
    capabilities.chain(hosts).chain(secrets).map(|line| format!("\n{indent}{line}")).collect()
}

pub fn of(Installed { manifest, sha256, source }: &Installed) -> String {
    let mut text = format!("{} {}\n  SHA-256: {sha256}\n", manifest.name, manifest.version);
    if let Some(Source { reference, digest, key }) = source {
        let signed = if key.is_some() { "signed by your key" } else { "with no signature checked" };
        text += &format!("  From: {reference}, pinned at {digest}, {signed}\n");
    }
    text += "  Tools:\n";
    for Tool { name, description, .. } in &manifest.tools {
        // On one line, so that a description cannot pass for the list below.
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        text += &format!("    {name}: {description}\n");
    }
    let mut requests = lines(&manifest.requests, "    ");
    for Tool { name, requests: own, .. } in
        manifest.tools.iter().filter(|it| it.requests != Requests::default())
    {
        requests += &format!("\n    For {name}:{}", lines(own, "      "));
    }
    let requests = if requests.is_empty() { " nothing" } else { &requests };
    text + "  Requests, as far as each caller's grant allows:" + requests
}

/// Each thing that a tool may do, in words.
fn allowed(manifest: &Manifest, tool: &Tool) -> BTreeSet<String> {
    let both = || [&manifest.requests, &tool.requests].into_iter();
    let mut all: BTreeSet<_> =
        both().flat_map(|it| &it.capabilities).map(|it| format!("`{it}`")).collect();
    let hosts: Vec<_> =
        both().flat_map(|it| &it.hosts).map(|it| format!("The host `{it}`")).collect();
    if all.contains("`write`") {
        all.remove("`read`");
    }
    // With no hosts named it may read from any, which is more than from some.
    let reads_any = all.contains("`web`") && hosts.is_empty();
    all.extend(hosts.into_iter().chain(reads_any.then(|| "Reading from any host".to_owned())));
    all.extend(both().flat_map(|it| &it.secrets).map(|it| format!("The secret `{it}`")));
    all
}

/// A sentence for each thing that `new` asks for and `old` did not. A tool is compared with its namesake,
/// since a rule may allow it by name, and a new tool with all the old ones.
pub fn more(old: &Manifest, new: &Manifest) -> Vec<String> {
    let by_any: BTreeSet<_> = old.tools.iter().flat_map(|tool| allowed(old, tool)).collect();
    let mut sentences = BTreeSet::new();
    for tool in &new.tools {
        let before = old.tools.iter().find(|it| it.name == tool.name).map(|it| allowed(old, it));
        let before = before.as_ref().unwrap_or(&by_any);
        let is_less = |request: &&String| *request == "`read`" && before.contains("`write`");
        for request in allowed(new, tool).difference(before).filter(|it| !is_less(it)) {
            let whose =
                if by_any.contains(request) { format!(" of {}", tool.name) } else { String::new() };
            sentences.insert(format!("{request} is a new request{whose}."));
        }
    }
    sentences.into_iter().collect()
}

/// What an agent must have before the plugin's requests can be made.
pub fn next_step(manifest: &Manifest) -> Option<String> {
    let all = || manifest.tools.iter().map(|it| &it.requests).chain([&manifest.requests]);
    let host = all().flat_map(|it| &it.hosts).min_by_key(|it| it.contains("{{"))?;
    let secret = all().flat_map(|it| &it.secrets).next().map(|name| {
        format!(" It must also list each secret, as in `secrets: [{name}]`, which the section `secrets` defines.")
    });
    Some(format!(
        "An agent needs full access for its requests, or rules such as `http({host})`.{}",
        secret.unwrap_or_default()
    ))
}
