//! A web page as Markdown, without what a reader would skip.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};

const UNREAD: [&str; 13] = [
    "button", "canvas", "dialog", "head", "iframe", "input", "nav", "object", "script", "select",
    "style", "svg", "template",
];
/// The elements that pages hide, or mark as navigation.
const CONTAINERS: [&str; 8] = ["aside", "div", "footer", "header", "p", "section", "span", "ul"];
/// A `<main>` with less than this is a shell, and the content is elsewhere.
const LEAST_MAIN_BYTES: usize = 200;

fn is_skipped(node: &Node<'_>) -> bool {
    let has = |name, value: &str| {
        node.attr(name).is_some_and(|found| found.replace(' ', "").contains(value))
    };
    node.attr("hidden").is_some_and(|how| &*how != "until-found")
        || has("role", "navigation")
        || has("style", "display:none")
}

fn container(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    if is_skipped(element.node) { None } else { handlers.fallback(element) }
}

/// An image that is written into the page is kilobytes of noise, and one with no words says nothing.
fn image(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let words = element.node.attr("alt").filter(|words| !words.trim().is_empty())?;
    let is_inline = element.node.attr("src").is_none_or(|source| source.starts_with("data:"));
    if is_inline { Some(words.trim().into()) } else { handlers.fallback(element) }
}

/// Takes back the escapes that would only spoil a name or a URL that is copied. Code has none.
fn unescaped(markdown: &str) -> String {
    let parts = markdown.split('`').zip([false, true].into_iter().cycle());
    let plain = |(part, is_code): (&str, bool)| {
        if is_code { part.to_owned() } else { part.replace("\\&", "&").replace("\\_", "_") }
    };
    parts.map(plain).collect::<Vec<_>>().join("`")
}

pub fn markdown(html: &str) -> String {
    let converter = HtmlToMarkdown::builder()
        .options(Options {
            bullet_list_marker: BulletListMarker::Dash,
            ul_bullet_spacing: 1,
            ol_number_spacing: 1,
            ..Options::default()
        })
        // No script runs here, so a page's `<noscript>` is what it shows.
        .scripting_enabled(false)
        .skip_tags(UNREAD.into())
        .add_handler(CONTAINERS.into(), container)
        .add_handler(vec!["img"], image)
        .build();
    let Ok(tree) = converter.html_to_tree(html) else { return String::new() };
    let root = tree.root();
    let convert = |node: Node<'_>| converter.convert(node).ok();
    let is_main = |node: &Node<'_>| {
        node.tag_name() == Some("main") || node.attr("role").is_some_and(|role| &*role == "main")
    };
    let main = root.find(is_main).and_then(convert).filter(|text| text.len() >= LEAST_MAIN_BYTES);
    let body = unescaped(&main.or_else(|| convert(tree.root())).unwrap_or_default());

    let title = root
        .find(|node| node.tag_name() == Some("head"))
        .and_then(|head| head.find(|node| node.tag_name() == Some("title")));
    let title = title.and_then(|title| {
        Some(title.first_child()?.text()?.split_whitespace().collect::<Vec<_>>().join(" "))
    });
    match title.filter(|title| !title.is_empty() && !body.trim_start().starts_with("# ")) {
        Some(title) => format!("# {title}\n\n{}", body.trim()),
        None => body.trim().to_owned(),
    }
}
