//! Times a call in a fresh instance of a precompiled Extism plugin, and prints the median in µs.
//!
//! It has Extism's defaults, or with a second argument a pool of instances that is set up as turnbox's is.

use std::time::Instant;

use extism::{Error, Plugin, PluginBuilder};
use wasmtime::{Config, PoolingAllocationConfig};

const COUNT: usize = 2000;

fn median(builder: PluginBuilder<'_>) -> Result<f64, Error> {
    let (compiled, mut times) = (builder.with_cache_disabled().compile()?, Vec::new());
    for n in 0..COUNT + COUNT / 10 {
        let started = Instant::now();
        let sum: String =
            Plugin::new_from_compiled(&compiled)?.call("add", format!(r#"{{"a":{n},"b":1}}"#))?;
        times.push(started.elapsed().as_secs_f64() * 1e6);
        assert_eq!(sum, (n + 1).to_string());
    }
    let measured = &mut times[COUNT / 10..];
    measured.sort_by(f64::total_cmp);
    Ok(measured[COUNT / 2])
}

fn main() -> Result<(), Error> {
    let wasm = std::fs::read(std::env::args().nth(1).ok_or(Error::msg("give a .wasm"))?)?;
    let mut builder = PluginBuilder::new(&*wasm);
    if std::env::args().len() > 2 {
        let (mut pool, mut config) = (PoolingAllocationConfig::new(), Config::new());
        pool.linear_memory_keep_resident(8 << 20)
            .table_keep_resident(1 << 20)
            .pagemap_scan(wasmtime::Enabled::Auto);
        config.allocation_strategy(pool);
        builder = builder.with_wasmtime_config(config);
    }
    println!("{}", median(builder)?);
    Ok(())
}
