//! What [`plugin!`](crate::plugin!) expands to.

#![allow(missing_docs, reason = "only the macro uses these types")]

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Declares the crate as a plugin, with the name and version in its `Cargo.toml`.
///
/// `capabilities` are what all its tools ask for, of `"read"`, `"write"`, `"actions"`, `"web"` and
/// `"shell"`. `hosts` are where they send requests, and `secrets` what they send there. Each of `tools`
/// is a `fn(Input) -> Result<Output>` whose name is the tool's id, under a doc comment that describes it.
/// `Input` is a struct, or `()`. What follows a tool in braces, only that one asks for.
///
/// ```
/// # fn list(_: ()) -> turnbox_guest::Result<()> { Ok(()) }
/// # fn export(_: ()) -> turnbox_guest::Result<()> { Ok(()) }
/// turnbox_guest::plugin! {
///     capabilities: [],
///     hosts: ["GET api.example.com"],
///     secrets: ["example"],
///     tools: [
///         /// Lists the orders.
///         list,
///         /// Saves them in a file.
///         export { capabilities: ["write"] },
///     ],
/// }
/// ```
#[macro_export]
macro_rules! plugin {
    (
        $(capabilities: $capabilities:tt,)?
        $(hosts: $hosts:tt,)?
        $(secrets: $secrets:tt,)?
        tools: [$($(#[doc = $about:literal])+ $tool:ident $({ $($kind:ident: $own:tt),* $(,)? })?),+ $(,)?] $(,)?
    ) => {
        #[unsafe(no_mangle)]
        #[allow(clippy::needless_update)]
        fn turnbox_guest_plugin() -> $crate::Plugin {
            $crate::Plugin {
                name: env!("CARGO_PKG_NAME"),
                version: env!("CARGO_PKG_VERSION"),
                requests: $crate::Requests {
                    $(capabilities: &$capabilities,)? $(hosts: &$hosts,)? $(secrets: &$secrets,)?
                    ..Default::default()
                },
                tools: vec![$($crate::Tool {
                    requests: $crate::Requests { $($($kind: &$own,)*)? ..Default::default() },
                    ..$crate::Tool::new(stringify!($tool), concat!($($about),+), $tool)
                }),+],
            }
        }
    };
}

pub struct Plugin {
    pub name: &'static str,
    pub version: &'static str,
    pub requests: Requests,
    pub tools: Vec<Tool>,
}

#[derive(Default)]
pub struct Requests {
    pub capabilities: &'static [&'static str],
    pub hosts: &'static [&'static str],
    pub secrets: &'static [&'static str],
}

/// From JSON to JSON.
type Run = Box<dyn Fn(&str) -> Result<String>>;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// Of the input and the output. Only installation asks for them.
    pub schemas: fn() -> [String; 2],
    pub run: Run,
    pub requests: Requests,
}

impl Tool {
    pub fn new<I, O>(name: &'static str, description: &'static str, run: fn(I) -> Result<O>) -> Self
    where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let schemas = || {
            let settings = SchemaSettings::draft2020_12;
            let input =
                Some(schema_of::<I>(settings())).filter(|schema| schema != r#"{"type":"null"}"#);
            [input.unwrap_or("{}".to_owned()), schema_of::<O>(settings().for_serialize())]
        };
        let run = move |input: &str| {
            let input = parse(input)?;
            Ok(serde_json::to_string(&run(input)?)?)
        };
        Self { name, description, schemas, run: Box::new(run), requests: Requests::default() }
    }
}

fn parse<I: DeserializeOwned>(input: &str) -> Result<I> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(input)).or_else(
        |problem| {
            let message =
                format!("The input is wrong at `{}`: {}.", problem.path(), problem.inner());
            // A tool with no input takes `()`.
            serde_json::from_str("null")
                .ok()
                .filter(|_| size_of::<I>() == 0)
                .ok_or(Error::bad_request(message))
        },
    )
}

/// Without references where it can be, since some model providers refuse them.
fn schema_of<T: JsonSchema>(mut settings: SchemaSettings) -> String {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.as_value().to_string()
}
