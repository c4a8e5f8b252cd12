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

/// Converts a WIT record to a JavaScript object with these properties.
macro_rules! record {
    ($type:ty, |$this:ident| { $($name:literal => $value:expr),* $(,)? }) => {
        impl<'js> rquickjs::IntoJs<'js> for $type {
            fn into_js(self, ctx: &rquickjs::Ctx<'js>) -> rquickjs::Result<rquickjs::Value<'js>> {
                let ($this, object) = (self, rquickjs::Object::new(ctx.clone())?);
                $(object.set($name, $value)?;)*
                Ok(object.into_value())
            }
        }
    };
}

mod actions;
mod collation;
mod convert;
mod shell;
mod system;
mod text;
mod url;
mod workspace;

use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::{Ctx, Object, Result};

pub use self::actions::has_calls;

pub const NAME: &str = "turnbox:native";

type Build = for<'js> fn(&Ctx<'js>) -> Result<Object<'js>>;

const EXPORTS: [(&str, Build); 8] = [
    ("actions", actions::object),
    ("collation", collation::object),
    ("shell", shell::object),
    ("system", system::object),
    ("text", text::object),
    ("turn", system::turn),
    ("url", url::object),
    ("workspace", workspace::object),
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
