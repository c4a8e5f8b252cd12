//! Joins the thousands of data segments in a snapshot into one.
//!
//! wasmtime maps them as one image either way, but does a little work for each segment in every
//! instance: a tenth of a short run.

use std::convert::Infallible;

use anyhow::{Result, anyhow};
use wasm_encoder::reencode::{Error, Reencode, ReencodeComponent};
use wasm_encoder::{Component, ConstExpr, DataSection};
use wasmparser::{DataKind, DataSectionReader, Operator, Parser};

pub fn data_segments(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut component = Component::new();
    Merger
        .parse_component(&mut component, Parser::new(0), wasm)
        .map_err(|error| anyhow!("{error}"))?;
    Ok(component.finish())
}

struct Merger;

impl ReencodeComponent for Merger {}

impl Reencode for Merger {
    type Error = Infallible;

    fn data_count(&mut self, count: u32) -> Result<u32, Error> {
        Ok(count.min(1))
    }

    fn parse_data_section(
        &mut self,
        merged: &mut DataSection,
        section: DataSectionReader<'_>,
    ) -> Result<(), Error> {
        let (mut memory, mut start) = (Vec::new(), usize::MAX);
        for segment in section {
            let segment = segment?;
            // Wizer leaves the module's own segments behind, passive and empty.
            let DataKind::Active { offset_expr, .. } = segment.kind else { continue };
            let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
                return Err(Error::InvalidConstExpr);
            };
            let range = value as usize..value as usize + segment.data.len();
            start = start.min(range.start);
            memory.resize(memory.len().max(range.end), 0);
            memory[range].copy_from_slice(segment.data);
        }
        if !memory.is_empty() {
            merged.active(0, &ConstExpr::i32_const(start as i32), memory.into_iter().skip(start));
        }
        Ok(())
    }
}
