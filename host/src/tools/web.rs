//! The tools that read the web.

use std::sync::Arc;

use reqwest::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::workspace::{Content, Files, Label, Precondition};
use turnbox_gate::{Checked, Limits, Result, fail, need};

use super::chosen;
use super::write::Written;
use crate::actions::{Action, Changed, Impact, Listing, Scope, ToolCall};
use crate::web::{
    Destination, Excerpt, Fetcher, Findings, Openings, Outgoing, Purpose, Response, Searcher,
    Settings, excerpt,
};

const MAX_QUERY_CHARACTERS: usize = 400;

/// What lets this turn reach a private address.
pub(super) fn openings(scope: &Scope) -> Openings {
    Openings { rules: scope.authority.grant.rules.clone(), ports: scope.shell.server_ports() }
}

pub(crate) fn all(
    Settings { allows_private_urls, network, secrets, provider, service, stand_in }: Settings,
    limits: &Arc<Limits>,
) -> [Action; 4] {
    let network = Arc::new(network);
    let mut fetcher =
        Fetcher::new(allows_private_urls, network.clone(), secrets.into(), limits.clone());
    fetcher.stand_in = stand_in;
    let fetcher = Arc::new(fetcher);
    let [for_fetch, downloader, for_download] = [(); 3].map(|()| fetcher.clone());
    let searcher = Arc::new(Searcher::new(provider, service, network, limits.web_timeout));
    let address = searcher.address.clone();
    let search_listing = if searcher.has_provider() { Listing::Common } else { Listing::Unlisted };
    [
        super::fetch::action(fetcher.clone()),
        Action::aimed(
            ("web_fetch", need::UseWeb),
            "Fetches a public URL from the web: a page as Markdown, a PDF as its text, and other text or \
             JSON as it is. It gives 20,000 characters at a time; go on from `next_offset`. It runs no \
             JavaScript.",
            move |scope, input: Fetch| Ok((for_fetch.destination(Method::GET, &input.url, &openings(scope))?, input)),
            move |call, to, input| fetch(fetcher.clone(), call, to, input),
        )
        .also_called(&["fetch_url"]),
        Action::aimed(
            ("web_download", need::Download),
            "Downloads a public URL to a new file in the workspace, byte for byte: an image, an archive or data.",
            move |scope, input: Download| Ok((for_download.destination(Method::GET, &input.url, &openings(scope))?, input)),
            move |call, to, input| download(downloader.clone(), call, to, input),
        )
        .at_most(Impact::Adds)
        .listing(Listing::Found),
        Action::aimed(
            ("web_search", need::UseWeb),
            "Searches the web, and gives pages' titles, URLs and snippets. Read one with web_fetch.",
            move |_, input| Ok((address.clone(), input)),
            move |call, _, input| search(searcher.clone(), call, input),
        )
        .listing(search_listing),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fetch {
    /// It starts with https:// or http://.
    url: String,
    /// The character to start at, from 0.
    offset: Option<usize>,
    /// If the page states none, or a wrong one.
    encoding: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Fetched {
    /// Where the redirects led. Relative links start from here.
    url: String,
    /// The HTTP status. An error page is given like any other.
    status: u16,
    /// What the server sent, such as `text/html`.
    content_type: String,
    /// Up to 20,000 characters, from `offset`.
    text: String,
    /// Null at the end.
    next_offset: Option<usize>,
    /// That some of the page could not be decoded, if so.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

async fn fetch(
    fetcher: Arc<Fetcher>,
    ToolCall { scope, permit, .. }: ToolCall<need::UseWeb>,
    to: Checked<need::UseWeb, Destination>,
    Fetch { url, offset, encoding }: Fetch,
) -> Result<Fetched> {
    let stated = Label(encoding.clone()).codec()?;
    let (key, offset) =
        ((permit.grant().agent_key().into_owned(), url, encoding), offset.unwrap_or(0));
    let response = match fetcher.kept(&key).filter(|_| offset > 0) {
        // It may have been fetched under other rules, or by a caller with other hosts.
        Some(response)
            if response.is_redirected
                && (!permit.grant().rules.is_empty() || permit.plugin().is_some()) =>
        {
            fetcher
                .onward(&permit, Method::GET, response.url.clone(), &openings(&scope))
                .await
                .map(|_| response)?
        }
        Some(response) => response,
        None => {
            let outgoing = Outgoing { purpose: Purpose::Reading, ..Outgoing::default() };
            Arc::new(fetcher.request(to, outgoing, &openings(&scope)).await?)
        }
    };
    let Excerpt { content_type, text, next_offset, warning } =
        excerpt(&scope.documents, &response, offset, stated).await?;
    // Over MCP, a page that fits here may still be given in parts.
    let may_go_on = next_offset.is_some() || text.len() > 8 << 10;
    if may_go_on && (offset == 0 || fetcher.kept(&key).is_none()) {
        fetcher.keep(key, response.clone());
    }
    let (url, status) = (response.url.to_string(), response.status);
    Ok(Fetched { url, status, content_type, text, next_offset, warning })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Download {
    /// It starts with https:// or http://.
    url: String,
    /// Where to put it. Nothing may be there yet.
    path: String,
}

#[derive(Serialize, JsonSchema)]
struct Downloaded {
    #[serde(flatten)]
    file: Written,
    /// In bytes.
    size: usize,
    /// What the server sent, such as `image/png`.
    content_type: String,
}

async fn download(
    fetcher: Arc<Fetcher>,
    ToolCall { scope, permit, files }: ToolCall<need::Download>,
    to: Checked<need::Download, Destination>,
    Download { url, path }: Download,
) -> Result<Changed<Downloaded>> {
    let files = Files::required(files.as_ref())?;
    let to_write = permit.extend(need::WriteFiles, &path)?;
    let is_gzip = |name: &&str| {
        let name = name.rsplit('/').next().unwrap_or_default().to_lowercase();
        name.split('.').skip(1).any(|ending| matches!(ending, "gz" | "tgz" | "svgz"))
    };
    let names = [&*path, url.split(['?', '#']).next().unwrap_or_default()];
    let purpose = if names.iter().any(is_gzip) { Purpose::SavingGzip } else { Purpose::Saving };
    let Response { status, content_type, bytes, .. } =
        fetcher.request(to, Outgoing { purpose, ..Outgoing::default() }, &openings(&scope)).await?;
    if status == 202 {
        fail!(
            Busy,
            "The server answered with status 202: the file is not ready, so nothing was saved. Try again later."
        );
    }
    if !matches!(status, 200 | 203) {
        fail!(
            Unavailable,
            "The server answered with status {status}, so nothing was saved. web_fetch shows what it said."
        );
    }
    let size = bytes.len();
    Changed::by(&scope, files, to_write.review(), move |writer| {
        let file = writer
            .write(&path, Content::Bytes(bytes), &Label::default(), &Precondition::Absent, None)?
            .into();
        Ok(Downloaded { file, size, content_type })
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Up to 400 characters.
    query: String,
    /// The most results to give: 10 by default, and 20 at most.
    limit: Option<u32>,
}

async fn search(
    searcher: Arc<Searcher>,
    call: ToolCall<need::UseWeb>,
    Search { query, limit }: Search,
) -> Result<Findings> {
    if query.trim().is_empty() || query.chars().count() > MAX_QUERY_CHARACTERS {
        fail!(BadRequest, "`query` must have 1 to {MAX_QUERY_CHARACTERS} characters.");
    }
    searcher.search(&call.permit, query, chosen("limit", limit, 10, 20)?).await
}
