//! The tools that give a picture: a file's own, or a PDF's page.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::Image;
use turnbox_gate::{Result, need};

use super::documents::bytes;
use crate::actions::{Action, Listing, ToolCall};
use crate::document::{Drawing, Fitted, is_pdf};

pub(super) fn all() -> [Action; 2] {
    [
        Action::tool(("view_image", need::ReadFiles),
            "Shows you a picture (PNG, JPEG, GIF, WebP, BMP, TIFF or SVG), or a page of a PDF, such as a scan or a chart.",
            view,
        ),
        Action::tool(("workspace_document_render", need::ReadFiles), "Draws a page of a PDF as a PNG.", render)
            .behind(&["documents.render"])
            .listing(Listing::Unlisted),
    ]
    .map(Action::in_order)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct View {
    /// Relative to the workspace.
    path: String,
    /// Of a PDF or a TIFF, from 1, which is the default.
    page: Option<u32>,
    /// For an encrypted PDF.
    password: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Viewed {
    /// The one picture, scaled down if it is large.
    images: [Image; 1],
    /// In pixels, before it was scaled.
    width: u32,
    /// Likewise.
    height: u32,
    /// Of a PDF, or a TIFF of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    page_count: Option<u32>,
    /// What is missing from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

async fn view(
    call: ToolCall<need::ReadFiles>,
    View { path, page, password }: View,
) -> Result<Viewed> {
    let (mut file, mut page) = (bytes(&call, &path).await?, page.unwrap_or(1));
    let (mut of_pdf, mut warning) = (None, None);
    if is_pdf(&file) {
        let opening = call.documents.open(&path, &file, password.as_deref());
        let drawing = opening.await?.draw(page, None).await?;
        (file, page, of_pdf, warning) = (drawing.png, 1, Some(drawing.page_count), drawing.warning);
    }
    let Fitted { image, width, height, page_count } =
        call.documents.fit_image(&path, &file, page).await?;
    let page_count = of_pdf.or(page_count);
    Ok(Viewed { images: [image], width, height, page_count, warning })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Render {
    /// Relative to the workspace.
    path: String,
    /// From 1, which is the default.
    page: Option<u32>,
    /// In pixels. By default the longer side has 1,568.
    width: Option<u32>,
    /// For an encrypted file.
    password: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Rendered {
    /// In base64.
    png: String,
}

async fn render(
    call: ToolCall<need::ReadFiles>,
    Render { path, page, width, password }: Render,
) -> Result<Rendered> {
    let file = bytes(&call, &path).await?;
    let mut document = call.documents.open(&path, &file, password.as_deref()).await?;
    let Drawing { png, warning, .. } = document.draw(page.unwrap_or(1), width).await?;
    if let Some(warning) = warning {
        call.files()?.warn(&warning);
    }
    Ok(Rendered { png: STANDARD.encode(png) })
}
