//! The resources that a server's results have linked to, which are all that may be read of it.

use std::collections::VecDeque;

use parking_lot::Mutex;
use rmcp::model::ContentBlock;

const MAX_LINKS: usize = 10_000;
const MAX_URI_BYTES: usize = 8192;

/// Agents and URIs, the newest first.
#[derive(Default)]
pub(super) struct Links(Mutex<VecDeque<(String, String)>>);

impl Links {
    pub fn note(&self, agent: &str, content: &[ContentBlock]) {
        let mut links = self.0.lock();
        for block in content {
            if let ContentBlock::ResourceLink(link) = block
                && link.uri.len() <= MAX_URI_BYTES
            {
                links.truncate(MAX_LINKS - 1);
                links.push_front((agent.to_owned(), link.uri.clone()));
            }
        }
    }

    pub fn has(&self, agent: &str, uri: &str) -> bool {
        self.0.lock().iter().any(|(own, linked)| own == agent && linked == uri)
    }
}
