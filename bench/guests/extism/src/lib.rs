//! The same trivial plugin, for Extism.

#![allow(missing_docs, reason = "`plugin_fn` drops doc comments")]

use extism_pdk::{FnResult, Json, plugin_fn};

#[derive(serde::Deserialize)]
struct Terms {
    a: u64,
    b: u64,
}

#[plugin_fn]
pub fn add(Json(terms): Json<Terms>) -> FnResult<Json<u64>> {
    Ok(Json(terms.a + terms.b))
}
