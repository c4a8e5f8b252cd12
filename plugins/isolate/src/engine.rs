//! The one QuickJS context of this instance, and the modules evaluated in it.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use rquickjs::loader::{BuiltinResolver, ImportAttributes, Loader};
use rquickjs::runtime::UserDataGuard;
use rquickjs::{Atom, CatchResultExt, Context, Ctx, Function, JsLifetime, Module, Value};

use crate::modules::Workspace;
use crate::native::{self, Native};

/// How much of the linear stack QuickJS may use before it throws a `RangeError`. It must be below
/// the linker's stack size, or QuickJS silently checks nothing.
const STACK_BYTES: usize = (4 << 20) - (128 << 10);

/// A collection visits every object, and so dirties every page of the snapshot. Runs that
/// allocate less than this never pay for one.
const FIRST_COLLECTION_BYTES: usize = 2 << 20;

thread_local! {
    static CONTEXT: OnceCell<Context> = const { OnceCell::new() };
    static HAS_SEEN_REJECTION: Cell<bool> = const { Cell::new(false) };
    static IS_SNAPSHOT: Cell<bool> = const { Cell::new(false) };
}

/// What `main.js` exports.
pub struct Runtime<'js> {
    pub turn: Function<'js>,
    pub resolve_import: Function<'js>,
    pub import_module: Function<'js>,
    pub module_name: Function<'js>,
    pub module_code: Function<'js>,
    pub serialize: Function<'js>,
    pub parse_exactly: Function<'js>,
    pub track_matches: Function<'js>,
    pub describe: Function<'js>,
    pub uncompiled: Function<'js>,
    pub issue: Function<'js>,
    pub check_handled: Function<'js>,
    rejected: Function<'js>,
    /// The atoms of [`native::COMMON_KEYS`].
    pub keys: Vec<Atom<'js>>,
}

#[allow(unsafe_code)]
// SAFETY: `Changed` is this same type with only its `'js` lifetime replaced.
unsafe impl<'js> JsLifetime<'js> for Runtime<'js> {
    type Changed<'to> = Runtime<'to>;
}

impl<'js> Runtime<'js> {
    pub fn of<'a>(ctx: &'a Ctx<'js>) -> UserDataGuard<'a, Self> {
        ctx.userdata().expect("`prepare` stored the runtime")
    }
}

struct Sources(BTreeMap<String, String>);

impl Loader for Sources {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        if name == native::NAME {
            return Module::declare_def::<Native, _>(ctx.clone(), name);
        }
        let source = self.0.remove(name).ok_or_else(|| rquickjs::Error::new_loading(name))?;
        Module::declare(ctx.clone(), name, source)
    }
}

/// Creates the context and evaluates the first of `modules`.
pub fn start(modules: Vec<(String, String)>) -> Result<(), String> {
    let main = modules.first().ok_or("no modules were given")?.0.clone();
    let names = modules.iter().map(|(name, _)| name.as_str()).chain([native::NAME]);
    let resolver = names.fold(BuiltinResolver::default(), BuiltinResolver::with_module);

    let engine = rquickjs::Runtime::new().map_err(|error| error.to_string())?;
    engine.set_max_stack_size(STACK_BYTES);
    engine.set_loader(resolver, Sources(modules.into_iter().collect()));
    let context = Context::full(&engine).map_err(|error| error.to_string())?;
    context.with(|ctx| evaluate(&ctx, &main).catch(&ctx).map_err(|error| error.to_string()))?;

    // From here on only the SDK and the workspace's modules resolve, so `eval` cannot import the runtime's own.
    engine.set_loader(Workspace, Workspace);
    engine.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));
    CONTEXT.with(|slot| slot.set(context)).map_err(|_| "`prepare` has already run".to_owned())
}

fn evaluate(ctx: &Ctx<'_>, main: &str) -> rquickjs::Result<()> {
    let exports: rquickjs::Object = Module::import(ctx, main)?.finish()?;
    let keys = native::COMMON_KEYS.iter().map(|key| Atom::from_str(ctx.clone(), key));
    let runtime = Runtime {
        turn: exports.get("turn")?,
        resolve_import: exports.get("resolveImport")?,
        import_module: exports.get("importModule")?,
        module_name: exports.get("moduleName")?,
        module_code: exports.get("moduleCode")?,
        serialize: exports.get("serialize")?,
        parse_exactly: exports.get("parseExactly")?,
        track_matches: exports.get("trackMatches")?,
        describe: exports.get("describe")?,
        check_handled: exports.get("checkHandled")?,
        uncompiled: exports.get("describeUncompiled")?,
        issue: exports.get("issue")?,
        rejected: exports.get("rejected")?,
        keys: keys.collect::<rquickjs::Result<_>>()?,
    };
    ctx.store_userdata(runtime).map_err(|_| rquickjs::Error::Unknown)?;
    Ok(())
}

fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, handled: bool) {
    HAS_SEEN_REJECTION.set(true);
    // This fails only at the stack's limit, where the script is about to hear of it anyway.
    if Runtime::of(&ctx).rejected.call::<_, ()>((promise, reason, handled)).is_err() {
        ctx.catch();
    }
}

/// Leaves the heap as every run should find it.
pub fn settle() {
    CONTEXT.with(|slot| {
        let context = slot.get().expect("`start` has run");
        context.runtime().run_gc();
        context.with(|ctx| crate::heap::tidy(&ctx));
        let used = context.runtime().memory_usage().malloc_size as usize;
        context.runtime().set_gc_threshold(used + FIRST_COLLECTION_BYTES);
    });
    IS_SNAPSHOT.set(true);
}

/// Whether any promise has been rejected with no handler, even one that has had one since.
pub fn has_seen_rejection() -> bool {
    HAS_SEEN_REJECTION.get()
}

/// Whether a host is there to call. While the snapshot is being made, none is.
pub fn has_host() -> bool {
    IS_SNAPSHOT.get()
}

pub fn with<T>(body: impl FnOnce(Ctx<'_>) -> T) -> T {
    CONTEXT.with(|slot| slot.get().expect("`prepare` has run").with(body))
}
