//! The workspace's own modules. QuickJS links them, and `js/workspace-modules.js` finds and reads them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::context::EvalOptions;
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Function, IntoJs, Object, Result, Value};
use script_syntax::{Module, Position};

use crate::engine::Runtime;

thread_local! {
    /// Each that has been compiled and its source, by name, to place an error in it.
    static COMPILED: RefCell<BTreeMap<String, (Module, String)>> = const { RefCell::new(BTreeMap::new()) };
}

pub struct Workspace;

impl Resolver for Workspace {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        from: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        Runtime::of(ctx).module_name.call((specifier, from))
    }
}

impl Loader for Workspace {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<rquickjs::Module<'js>> {
        let code: String = Runtime::of(ctx).module_code.call((name,))?;
        rquickjs::Module::declare(ctx.clone(), name, code)
    }
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    object.set("compile", Function::new(ctx.clone(), compile)?)?;
    Ok(object)
}

/// Gives an ES module's code, or a CommonJS module's function.
fn compile<'js>(ctx: Ctx<'js>, name: String, source: String) -> Result<Value<'js>> {
    let module = Module::new(&name, &source).map_err(|error| {
        let Position { line, column } = Position::of(&source, error.offset);
        let message = format!("{}:{line}:{column}: {}", shown(&name), error.message);
        let issued = Runtime::of(&ctx).issue.call(("syntax_error", message));
        issued.map_or_else(|error| error, |error| ctx.throw(error))
    })?;
    let compiled = if module.is_common_js {
        let mut options = EvalOptions::default();
        options.strict = false;
        options.filename = Some(name.clone());
        ctx.eval_with_options(module.code.as_str(), options)
    } else {
        module.code.as_str().into_js(&ctx)
    };
    COMPILED.with_borrow_mut(|all| all.insert(name, (module, source)));
    compiled
}

/// A module's name is its path after `./`, which keeps it apart from the runtime's own.
fn shown(name: &str) -> &str {
    name.trim_start_matches("./")
}

/// Turns a place that QuickJS reports into `path:line:column`, if it is in one of these modules.
pub fn place(name: &str, line: u32, column: u32) -> Option<String> {
    COMPILED.with_borrow(|all| {
        let (module, source) = all.get(name)?;
        let offset = module.source_offset(line, column).min(source.len());
        let Position { line, column } = Position::of(source, offset);
        Some(format!("{}:{line}:{column}", shown(name)))
    })
}
