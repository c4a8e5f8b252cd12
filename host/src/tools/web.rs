//! The tools that read the web.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chosen;
use super::write::Written;
use crate::actions::{Action, Changed, Impact, ScopedCall, Tier};
use crate::error::{Result, fail};
use crate::gate::{Effect, Operation};
use crate::limits::Limits;
use crate::web::{Excerpt, Fetcher, Response, SearchResult, Searcher, Settings, excerpt};
use crate::workspace::{Content, Files, Precondition};

const MAX_QUERY_CHARACTERS: usize = 400;

pub(crate) fn all(
    Settings { allows_private_urls, provider, service }: Settings,
    limits: &Arc<Limits>,
) -> [Action; 3] {
    let fetcher = Arc::new(Fetcher::new(allows_private_urls, limits.clone()));
    let downloader = fetcher.clone();
    let searcher = Arc::new(Searcher::new(provider, service, limits.web_timeout));
    [
        Action::scoped(
            ("web_fetch", Operation::Act(Effect::Web)),
            "Fetches a public URL from the web: a page as Markdown, a PDF as its text, and other text or \
             JSON as it is. It gives 20,000 characters at a time; go on from `next_offset`. It runs no \
             JavaScript.",
            move |call, input| fetch(fetcher.clone(), call, input),
        )
        .also_called(&["fetch_url"]),
        Action::scoped(
            ("web_download", Operation::Download),
            "Downloads a public URL to a new file in the workspace, byte for byte: an image, an archive or data.",
            move |call, input| download(downloader.clone(), call, input),
        )
        .at_most(Impact::Adds)
        .tier(Tier::Found),
        Action::scoped(
            ("web_search", Operation::Act(Effect::Web)),
            "Searches the web, and gives pages' titles, URLs and snippets. Read one with web_fetch.",
            move |_, input| search(searcher.clone(), input),
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fetch {
    /// It starts with https:// or http://.
    url: String,
    /// The character to start at, from 0.
    offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Fetched {
    /// Where the redirects led. Relative links start from here.
    url: String,
    /// The HTTP status. An error page is given like any other.
    status: u16,
    /// What the server sent, such as `text/html`.
    content_type: String,
    text: String,
    /// Null at the end.
    next_offset: Option<usize>,
}

async fn fetch(
    fetcher: Arc<Fetcher>,
    ScopedCall { scope, permit, .. }: ScopedCall,
    Fetch { url, offset }: Fetch,
) -> Result<Fetched> {
    let (key, offset) = ((permit.agent().to_owned(), url), offset.unwrap_or(0));
    let response = match fetcher.kept(&key).filter(|_| offset > 0) {
        Some(response) => response,
        None => Arc::new(fetcher.get(&key.1).await?),
    };
    let Excerpt { content_type, text, next_offset } =
        excerpt(&scope.documents, &response, offset).await?;
    if next_offset.is_some() && (offset == 0 || fetcher.kept(&key).is_none()) {
        fetcher.keep(key, response.clone());
    }
    Ok(Fetched {
        url: response.url.to_string(),
        status: response.status,
        content_type,
        text,
        next_offset,
    })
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
    ScopedCall { permit, files, .. }: ScopedCall,
    Download { url, path }: Download,
) -> Result<Changed<Downloaded>> {
    let Response { status, content_type, bytes, .. } = fetcher.get(&url).await?;
    if !(200..300).contains(&status) {
        fail!(
            Unavailable,
            "The server answered with status {status}, so nothing was saved. web_fetch shows what it said."
        );
    }
    let (files, size) = (Files::required(files.as_ref())?, bytes.len());
    Changed::by(files, permit.to_write(&path)?, move |writer| {
        let file = writer.write(&path, Content::Bytes(bytes), &Precondition::Absent)?.into();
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

#[derive(Serialize, JsonSchema)]
struct Results {
    /// The best first.
    results: Vec<SearchResult>,
}

async fn search(searcher: Arc<Searcher>, Search { query, limit }: Search) -> Result<Results> {
    if query.trim().is_empty() || query.chars().count() > MAX_QUERY_CHARACTERS {
        fail!(BadRequest, "`query` must have 1 to {MAX_QUERY_CHARACTERS} characters.");
    }
    Ok(Results { results: searcher.search(query, chosen("limit", limit, 10, 20)?).await? })
}
