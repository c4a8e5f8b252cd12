//! `turnbox rpc`.

use serde_json::{Value, json};
use turnbox_core::store::Folders;
use turnbox_gate::{Access, ErrorCode, Grant, Limits, Result, error};

use super::flags::TurnArgs;
use super::serve::interruption;
use super::setup::{self, Setup};
use super::{Exit, Stop, audit};
use crate::host::Host;
use crate::rpc::{self, Fields, Granting, Settings, overlaid};

pub async fn serve() -> Exit {
    Ok(rpc::serve(open, interruption()?).await?)
}

/// Like the library, it reads no configuration that it is not given.
fn open(Settings { home, config, limits, keep_runs, .. }: Settings) -> Result<(Host, Granting)> {
    let home = home.or_else(setup::given_home);
    let folders = Folders::new(home.clone(), None)?;
    let (mut builder, configured, granting): (_, _, Granting) = match config {
        None => {
            (Host::builder(), Limits::default(), Box::new(|fields| overlaid(&json!({}), fields)))
        }
        Some(file) => {
            let flags = TurnArgs { config: Some(file), ..TurnArgs::default() };
            let mut setup = Setup::new(&flags).map_err(wrong)?;
            setup.folders = folders.clone();
            let builder = setup.builder().map_err(wrong)?;
            (
                builder,
                setup.limits.clone(),
                Box::new(move |fields| configured_grant(&setup, fields)),
            )
        }
    };
    builder = home.into_iter().fold(builder, |builder, home| builder.home(home));
    let host = builder.limits(overlaid(&configured, limits)?).keep_runs(keep_runs).build()?;
    audit::record_to(folders.audit());
    Ok((host, granting))
}

fn wrong(stop: Stop) -> turnbox_gate::Error {
    match stop {
        Stop::Failed(error) => error,
        Stop::Usage(why) => ErrorCode::BadRequest.because(why),
        Stop::Reported | Stop::Status(_) => error!(BadRequest, "The configuration cannot be read."),
    }
}

/// The agent's settings, under what the client gave. The rules of both hold.
fn configured_grant(setup: &Setup, mut fields: Fields) -> Result<Grant> {
    let mut setup = setup.for_agent(fields.get("agent").and_then(Value::as_str))?;
    setup.flags.no_workspace = setup.agent.workspace.is_none();
    let mut configured = json!(setup.grant()?);
    configured["access"] = json!(setup.agent.access);
    if fields.get("from_nothing") == Some(&true.into()) {
        configured["access"] = json!(setup.agent.access.filter(|it| *it == Access::ReadOnly));
        configured["allow"] = json!([]);
    }
    for stance in ["allow", "ask", "deny"] {
        if let Some(Value::Array(rules)) = fields.get_mut(stance) {
            rules.extend(configured[stance].as_array().into_iter().flatten().cloned());
        }
    }
    overlaid(&configured, fields)
}
