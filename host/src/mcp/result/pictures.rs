//! The pictures in an output, which a model can see only as content of their own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rmcp::model::ContentBlock;
use serde_json::{Map, Value};

use crate::{Host, Image};

/// The field that has an object's picture in base64, if it is one: a script's or a plugin's
/// `{media_type, data}`, or MCP's image or resource.
fn data_field(object: &Map<String, Value>) -> Option<&'static str> {
    let media_type = object.get("media_type").or(object.get("mimeType"))?.as_str()?;
    let field =
        ["data", "blob"].into_iter().find(|name| object.get(*name).is_some_and(Value::is_string));
    field.filter(|_| media_type.starts_with("image/"))
}

fn find<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Object(object) => match data_field(object) {
            Some(field) => found.extend(object.get_mut(field)),
            None => object.values_mut().for_each(|inner| find(inner, found)),
        },
        Value::Array(items) => items.iter_mut().for_each(|item| find(item, found)),
        _ => {}
    }
}

/// Takes each picture out of `output`, and leaves a word in its place.
pub(in crate::mcp) async fn take_pictures(host: &Host, output: &mut Value) -> Vec<ContentBlock> {
    let (mut found, mut blocks) = (Vec::new(), Vec::new());
    find(output, &mut found);
    for data in found {
        let Some(bytes) = data.as_str().and_then(|text| STANDARD.decode(text).ok()) else {
            continue;
        };
        if blocks.len() == Image::MAX_COUNT {
            *data = format!(
                "Not shown: a result can have {} pictures. Ask for fewer.",
                Image::MAX_COUNT
            )
            .into();
            continue;
        }
        *data = match host.fit_image(&bytes).await {
            Ok(Image { media_type, data, .. }) => {
                blocks.push(ContentBlock::image(data, media_type));
                format!("Shown as picture {} of this result.", blocks.len()).into()
            }
            Err(error) => format!("Not shown. {}", error.message).into(),
        };
    }
    blocks
}
