use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Anywhere in a tool's output, this is shown to the model.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Picture {
    media_type: String,
    /// Its file, in base64.
    data: String,
}

impl Picture {
    /// `media_type` is such as `image/png` or `image/svg+xml`.
    pub fn new(media_type: &str, file: impl AsRef<[u8]>) -> Self {
        Self { media_type: media_type.to_owned(), data: STANDARD.encode(file) }
    }
}
