use super::Answer;
use super::plugin::turnbox::host::document::{self as wit, Host};
use crate::document::{Cursor, Document, Heading, Occurrence, Page, Problem};
use crate::error::Result;
use crate::run::state::Run;
use crate::workspace::Files;

impl From<wit::Cursor> for Cursor {
    fn from(wit::Cursor { page, character }: wit::Cursor) -> Self {
        Self { page, character }
    }
}

impl From<Cursor> for wit::Cursor {
    fn from(Cursor { page, character }: Cursor) -> Self {
        Self { page, character }
    }
}

impl From<Page> for wit::Page {
    fn from(Page { page, text, problem }: Page) -> Self {
        let named = Problem::ALL.into_iter().find(|(known, _)| Some(*known) == problem);
        Self {
            number: page,
            text: (*text).to_owned(),
            problem: named.map(|(_, name)| name.to_owned()),
        }
    }
}

impl Run {
    async fn in_document<T>(
        &mut self,
        name: &'static str,
        (path, password): (String, Option<String>),
        body: impl AsyncFnOnce(&mut Document<'_>) -> Result<T>,
    ) -> Answer<T> {
        let documents = self.scope.documents.clone();
        let work = async move |files: &Files, permit, path: String| {
            let bytes = files.bytes(permit, &path).await?;
            body(&mut documents.open(&path, &bytes, password.as_deref()).await?).await
        };
        self.with_files(name, path, work).await
    }
}

impl Host for Run {
    async fn inspect(&mut self, path: String, password: Option<String>) -> Answer<wit::Overview> {
        let inspected = self.in_document("documents.inspect", (path, password), async |document| {
            document.inspect().await
        });
        let heading = |Heading { title, level, page }| wit::Heading { title, level, page };
        Ok(inspected.await?.map(|overview| wit::Overview {
            page_count: overview.page_count,
            image_only: overview.image_only,
            encrypted: overview.encrypted,
            metadata: overview.metadata.into_iter().collect(),
            outline: overview.outline.into_iter().map(heading).collect(),
        }))
    }

    async fn read(
        &mut self,
        path: String,
        start: wit::Cursor,
        end_page: Option<u32>,
        password: Option<String>,
    ) -> Answer<wit::Passage> {
        let read = self.in_document("documents.read", (path, password), async |document| {
            document.read(start.into(), end_page).await
        });
        Ok(read.await?.map(|passage| wit::Passage {
            pages: passage.pages.into_iter().map(Into::into).collect(),
            next: passage.next.map(Into::into),
        }))
    }

    async fn search(
        &mut self,
        path: String,
        query: String,
        start: wit::Cursor,
        limit: u32,
        password: Option<String>,
    ) -> Answer<wit::Findings> {
        let found = self.in_document("documents.search", (path, password), async |document| {
            document.search(&query, start.into(), limit).await
        });
        Ok(found.await?.map(|findings| wit::Findings {
            matches: findings
                .matches
                .into_iter()
                .map(|Occurrence { page, text }| wit::Occurrence { page, text })
                .collect(),
            next: findings.next.map(Into::into),
        }))
    }
}
