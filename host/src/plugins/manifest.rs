//! Checks what a plugin says of itself.

use serde_json::{Value, json};
use turnbox_gate::{Error, Result, clipped, error, fail, is_plain_name, size};

use crate::run::{Description, RequestDescription, ToolDescription};
use crate::schema::CheckedSchema;
use crate::store::{Manifest, Requests, Tool};

pub(super) const MAX_TOOLS: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 4 << 10;
const MAX_SCHEMA_BYTES: usize = 64 << 10;

pub(super) fn check(
    Description { name, version, capabilities, tools }: Description,
    further: Vec<RequestDescription>,
) -> Result<Manifest> {
    check_name("a plugin's", &name)?;
    if !(1..=64).contains(&version.len()) || !version.bytes().all(|byte| byte.is_ascii_graphic()) {
        fail!(
            PluginError,
            "{:?} cannot be a plugin's version. Use up to 64 ASCII characters, such as 0.1.0.",
            clipped(&version, 80)
        );
    }
    let mut requests = Requests::default();
    requests.add(&capabilities, &[], &[])?;
    if !(1..=MAX_TOOLS).contains(&tools.len()) {
        fail!(
            PluginError,
            "A plugin has 1 to {MAX_TOOLS} tools, and `{name}` has {}.",
            tools.len()
        );
    }
    let mut tools = tools.into_iter().map(tool).collect::<Result<Vec<_>>>()?;
    for (index, Tool { name, .. }) in tools.iter().enumerate() {
        if tools[..index].iter().any(|earlier| earlier.name == *name) {
            fail!(PluginError, "The plugin has two tools called `{name}`. Rename one.");
        }
    }
    for RequestDescription { tool, capabilities, hosts, secrets } in further {
        let whose = match tool {
            None => &mut requests,
            Some(name) => match tools.iter_mut().find(|tool| tool.name == name) {
                Some(tool) => &mut tool.requests,
                None => fail!(
                    PluginError,
                    "The plugin has requests for {:?}, which is not among its tools. Correct that.",
                    clipped(&name, 80)
                ),
            },
        };
        whose.add(&capabilities, &hosts, &secrets)?;
    }
    Ok(Manifest { name, version, requests, tools })
}

pub(super) fn check_name(whose: &str, name: &str) -> Result<()> {
    if !is_plain_name(name) {
        fail!(
            PluginError,
            "{:?} cannot be {whose} name. Use 1 to 64 letters, digits, `_`, `-` and `.`.",
            clipped(name, 80)
        );
    }
    Ok(())
}

pub(super) fn tool(
    ToolDescription { name, description, input_schema, output_schema }: ToolDescription,
) -> Result<Tool> {
    check_name("a tool's", &name)?;
    let description = description.trim().to_owned();
    if !(1..=MAX_DESCRIPTION_BYTES).contains(&description.len()) {
        fail!(
            PluginError,
            "The tool `{name}` needs a description, of up to {}: a model chooses tools by it.",
            size(MAX_DESCRIPTION_BYTES)
        );
    }
    let parse = |which: &str, text: &str| {
        let parsed = if text.len() > MAX_SCHEMA_BYTES {
            Err(format!("it is over {}", size(MAX_SCHEMA_BYTES)))
        } else {
            serde_json::from_str::<Value>(text).map_err(|cause| format!("it is not JSON: {cause}"))
        };
        let checked =
            parsed.and_then(|schema| CheckedSchema::new(schema.clone().into()).map(|_| schema));
        checked.map_err(|problem| unusable(which, &name, &problem))
    };
    let mut input_schema = parse("input", &input_schema)?;
    let kind =
        input_schema.as_object_mut().map(|schema| schema.entry("type").or_insert("object".into()));
    if kind.is_none_or(|kind| kind != "object") {
        let problem = "a tool's input is an object with named fields";
        return Err(unusable("input", &name, problem));
    }
    let output_schema = output_schema.map_or(Ok(json!({})), |text| parse("output", &text))?;
    Ok(Tool {
        name,
        description,
        input_schema,
        output_schema,
        requests: Requests::default(),
        export: None,
    })
}

pub(super) fn unusable(which: &str, tool: &str, problem: &str) -> Error {
    error!(
        PluginError,
        "The {which} schema of the tool `{tool}` cannot be used: {}. Correct it, and build the \
         plugin again.",
        clipped(problem, 500)
    )
}

#[cfg(test)]
mod tests {
    use turnbox_gate::Capability;

    use super::*;

    fn described(change: impl FnOnce(&mut Description)) -> Result<Manifest> {
        let tool = ToolDescription {
            name: "t".into(),
            description: "Does it.".into(),
            input_schema: "{}".into(),
            output_schema: None,
        };
        let capabilities = ["write", "read", "write"].map(Into::into).into();
        let mut description =
            Description { name: "p".into(), version: "1".into(), capabilities, tools: vec![tool] };
        change(&mut description);
        check(description, Vec::new())
    }

    #[test]
    fn a_manifest_is_tidied() {
        let manifest = described(|_| ()).unwrap();
        assert_eq!(manifest.requests.capabilities, [Capability::Read, Capability::Write]);
        assert_eq!(manifest.tools[0].input_schema, json!({ "type": "object" }));
    }

    #[test]
    fn each_fault_is_named() {
        type Change = fn(&mut Description);
        let faults: [(Change, &str); 11] = [
            (|plugin| plugin.name = "../up".into(), "a plugin's name"),
            (|plugin| plugin.version = "1\n  read".into(), "version"),
            (|plugin| plugin.capabilities.push("wirte".into()), "Did you mean `write`?"),
            (|plugin| plugin.tools.clear(), "1 to 100 tools"),
            (|plugin| plugin.tools.push(plugin.tools[0].clone()), "two tools"),
            (|plugin| plugin.tools[0].name = "a b".into(), "a tool's name"),
            (|plugin| plugin.tools[0].description = " ".into(), "needs a description"),
            (|plugin| plugin.tools[0].input_schema = "{".into(), "not JSON"),
            (|plugin| plugin.tools[0].input_schema = r#"{"type":"string"}"#.into(), "an object"),
            (|plugin| plugin.tools[0].input_schema = r#"{"required":1}"#.into(), "input schema"),
            (|plugin| plugin.tools[0].output_schema = Some("[]".into()), "output schema"),
        ];
        for (fault, words) in faults {
            let message = described(fault).unwrap_err().message;
            assert!(message.contains(words), "{message}");
        }
    }
}
