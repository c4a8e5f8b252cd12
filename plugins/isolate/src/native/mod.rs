//! The module `turnbox:native`: what the JavaScript runtime cannot do for itself.
//! Its types are in `js/native.d.ts`.

/// Sets functions on an object, each under its name.
macro_rules! functions {
    ($ctx:expr, { $($name:literal => $function:expr),* $(,)? }) => {{
        let object = rquickjs::Object::new($ctx.clone())?;
        $(object.set($name, rquickjs::Function::new($ctx.clone(), $function)?.with_name($name)?)?;)*
        Ok(object)
    }};
}

mod call;
mod collation;
mod convert;
mod decode;
mod encode;
mod json;
mod system;
mod text;
mod url;

use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::{Ctx, Object, Result};

pub use self::decode::COMMON_KEYS;
pub use self::json::Json;
pub use self::system::{has_calls, pending_timers};

pub const NAME: &str = "turnbox:native";

type Build = for<'js> fn(&Ctx<'js>) -> Result<Object<'js>>;

const EXPORTS: [(&str, Build); 5] = [
    ("collation", collation::object),
    ("modules", crate::modules::object),
    ("system", system::object),
    ("text", text::object),
    ("url", url::object),
];

pub struct Native;

impl ModuleDef for Native {
    fn declare(declarations: &Declarations<'_>) -> Result<()> {
        EXPORTS.iter().try_for_each(|(name, _)| declarations.declare(*name).map(drop))
    }

    fn evaluate<'js>(ctx: &Ctx<'js>, exports: &Exports<'js>) -> Result<()> {
        EXPORTS.iter().try_for_each(|(name, build)| exports.export(*name, build(ctx)?).map(drop))
    }
}
