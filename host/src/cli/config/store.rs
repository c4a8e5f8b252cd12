//! The section `store`.

use std::path::Path;

use serde::Deserialize;

use super::Config;
use super::mounts::variables;
use super::units::Time;
use crate::cli::Exit;
use crate::host::HostBuilder;

/// It stands for `store.postgres` where there is no such section.
const VARIABLE: &str = "TURNBOX_POSTGRES";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "it is read only to be refused"))]
pub(super) struct Section {
    postgres: String,
    label: Option<String>,
    takeover: Option<Time>,
    connections: Option<usize>,
}

impl Section {
    /// Whoever has the URL can raise any agent's access, so no command or runner is given it.
    pub fn secret_variables(&self) -> impl Iterator<Item = String> {
        variables(&self.postgres).map(Into::into)
    }

    #[cfg(feature = "postgres")]
    fn apply(self, builder: HostBuilder) -> Result<HostBuilder, String> {
        use super::mounts::filled;
        let mut database = crate::store::Postgres::new(filled(&self.postgres)?);
        if let Some(label) = self.label {
            database = database.label(filled(&label)?);
        }
        database = self.takeover.into_iter().fold(database, |it, Time(time)| it.takeover(time));
        Ok(builder.postgres(
            self.connections.into_iter().fold(database, crate::store::Postgres::connections),
        ))
    }

    #[cfg(not(feature = "postgres"))]
    fn apply(self, _: HostBuilder) -> Result<HostBuilder, String> {
        Err("this turnbox was built without the feature `postgres`".to_owned())
    }
}

impl Config {
    pub(super) fn store(&self) -> Option<Section> {
        self.store.clone().or_else(|| {
            std::env::var_os(VARIABLE).filter(|url| !url.is_empty())?;
            let postgres = format!("${{{VARIABLE}}}");
            Some(Section { postgres, label: None, takeover: None, connections: None })
        })
    }

    /// `file` is where this configuration was read from.
    pub fn with_store(&self, builder: HostBuilder, file: &Path) -> Exit<HostBuilder> {
        let Some(section) = self.store() else { return Ok(builder) };
        section
            .apply(builder)
            .map_err(|why| usage!("{}: `store` cannot be used, since {why}.", file.display()))
    }
}
