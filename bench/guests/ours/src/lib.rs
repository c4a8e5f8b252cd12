//! The trivial plugin that the benchmark calls.

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Terms {
    a: u64,
    b: u64,
}

fn add(terms: Terms) -> turnbox_guest::Result<u64> {
    Ok(terms.a + terms.b)
}

turnbox_guest::plugin! {
    capabilities: [],
    tools: [
        /// Adds two numbers.
        add,
    ],
}
