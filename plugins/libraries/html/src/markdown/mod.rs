//! A web page as Markdown, without what a reader would skip.

mod math;
mod table;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};

const UNREAD: &str = "canvas dialog head iframe nav object select style template";
/// The elements that pages hide, or mark as navigation.
const CONTAINERS: &str = "article aside details div dl figure footer form h1 h2 h3 h4 header i label li main ol p section span ul";
/// A `<main>` with less than this is a shell, and the content is elsewhere.
const LEAST_MAIN_BYTES: usize = 200;

fn has(node: &Node<'_>, name: &str, part: &str) -> bool {
    node.attr(name).is_some_and(|value| value.replace(' ', "").to_lowercase().contains(part))
}

fn is_skipped(node: &Node<'_>) -> bool {
    // React streams a page's content hidden, under such ids, for a script to show.
    let is_streamed = node.attr("id").is_some_and(|id| id.starts_with("S:"));
    let is_hidden =
        node.attr("hidden").is_some() && !has(node, "hidden", "until-found") && !is_streamed;
    // A reader would click through the tabs.
    let is_tab = has(node, "role", "tabpanel")
        || ["tab-pane", "tabpanel", "tab-content", "tabcontent", "tabitem"]
            .iter()
            .any(|name| has(node, "class", name));
    ((is_hidden || has(node, "style", "display:none")) && !is_tab)
        || has(node, "role", "navigation")
        || math::is_drawing(node)
}

/// What an icon is called, as the tick in a table of features is.
fn label(node: &Node<'_>) -> Option<String> {
    // Icon fonts use characters that have no meaning of their own.
    let is_legible = |c: char| !c.is_whitespace() && !('\u{e000}'..='\u{f8ff}').contains(&c);
    let has_words = |node: &Node<'_>| node.text().is_some_and(|text| text.contains(is_legible));
    let given = node.attr("aria-label").or(node.attr("title")).map(|name| one_line(&name));
    let name = match node.tag_name() {
        Some("svg") => given.or_else(|| {
            Some(one_line(&node.find(|it| it.tag_name() == Some("title"))?.first_child()?.text()?))
        }),
        _ => given.filter(|_| {
            node.find(|inner| has_words(inner) || inner.tag_name() == Some("img")).is_none()
        }),
    };
    // A tooltip shows even on what a screen reader passes over.
    let is_decoration = has(node, "aria-hidden", "true") && node.attr("title").is_none();
    name.filter(|name| !name.is_empty() && !is_decoration && !is_skipped(node))
}

fn icon(_: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    label(element.node).map(Into::into)
}

/// htmd fences only the `<code>` in a `<pre>`.
fn preformatted(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let block = container(handlers, element)?;
    if block.content.trim_start().starts_with("```") && block.content.trim_end().ends_with("```") {
        return Some(block);
    }
    let text = plain_text(element.node);
    let text = Some(text.trim_matches('\n')).filter(|text| !text.is_empty())?;
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    Some(format!("\n\n{fence}\n{text}\n{fence}\n\n").into())
}

fn plain_text(outer: &Node<'_>) -> String {
    let (mut text, mut ahead) = (String::new(), Vec::from_iter(outer.first_child()));
    while let Some(node) = ahead.pop() {
        ahead.extend(node.next_sibling());
        match node.tag_name() {
            None => text.extend(node.text().as_deref()),
            Some("button" | "script" | "style") => {}
            Some(_) if is_skipped(&node) => {}
            Some(tag) => {
                text.extend(
                    (tag == "br" || (tag == "div" && !text.ends_with('\n'))).then_some('\n'),
                );
                ahead.extend(node.first_child());
            }
        }
    }
    text
}

/// Menus and tabs are often worked by check boxes, and those say nothing.
fn check_box(_: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let (node, is_listed) =
        (element.node, |it: Node<'_>| matches!(it.tag_name(), Some("td" | "li")));
    let is_read = node.attr("disabled").is_some() || node.parent().is_some_and(is_listed);
    (has(node, "type", "checkbox") && is_read)
        .then(|| if node.attr("checked").is_some() { "[x] " } else { "[ ] " }.into())
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn container(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    match element.tag {
        _ if is_skipped(element.node) => None,
        tag if matches!(tag, "i" | "span") || has(element.node, "role", "img") => {
            icon(handlers, element).or_else(|| handlers.fallback(element))
        }
        _ => handlers.fallback(element),
    }
}

/// An image that is written into the page is kilobytes of noise, and one with no words says nothing.
fn image(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let words = element.node.attr("alt").filter(|words| !words.trim().is_empty())?;
    if ["math", "tex"].iter().any(|name| {
        element
            .node
            .attr("class")
            .is_some_and(|all| all.split([' ', '-']).any(|word| word == *name))
    }) {
        return (!math::has_source_beside(element.node)).then(|| math::delimited(&words));
    }
    let is_inline = element.node.attr("src").is_none_or(|source| source.starts_with("data:"));
    if is_inline { Some(words.trim().into()) } else { container(handlers, element) }
}

fn link(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let content = (!is_skipped(element.node))
        .then(|| handlers.walk_children_content(element.node, element.context))?;
    let is_anchor = element.node.attr("href").is_none_or(|target| target.starts_with('#'));
    let content =
        label(element.node).filter(|_| content.trim().is_empty() && !is_anchor).unwrap_or(content);
    let leads_somewhere =
        |target: &str| !["data:", "javascript:", "#"].iter().any(|start| target.starts_with(start));
    let target = element
        .node
        .attr("href")
        .map(|target| target.trim().to_owned())
        .filter(|target| leads_somewhere(target));
    let Some(target) = target.filter(|_| !content.trim().is_empty() && !element.context.literal)
    else {
        return Some(content.into());
    };
    let (before, after) = (
        &content[..content.len() - content.trim_start().len()],
        &content[content.trim_end().len()..],
    );
    let target = target.replace(' ', "%20").replace('(', "%28").replace(')', "%29");
    Some(format!("{before}[{}]({target}){after}", one_line(&content)).into())
}

/// Without its mark, 10<sup>6</sup> would be 106, and an old price would stand beside the new.
fn marked(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let content = handlers.walk_children_content(element.node, element.context);
    let (open, close) = match element.tag {
        _ if content.trim().is_empty() => ("", ""),
        "sup" => ("^(", ")"),
        "sub" => ("_(", ")"),
        _ => ("~~", "~~"),
    };
    Some(format!("{open}{content}{close}").into())
}

/// In a heading it is the heading's text, as in an accordion. Elsewhere it is a control.
fn button(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let is_heading = |node: Node<'_>| {
        matches!(node.tag_name(), Some("h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "dt" | "th"))
    };
    let is_read = element.node.attr("aria-expanded").is_some()
        || element.node.parent().is_some_and(is_heading);
    if element.node.attr("role").is_some_and(|role| &*role == "tab") {
        return Some(
            format!("{} ", handlers.walk_children_content(element.node, element.context)).into(),
        );
    }
    is_read.then(|| handlers.walk_children(element.node, element.context))
}

/// Takes back the escapes that would only spoil a name or a number that is copied. Code has none.
fn unescaped(markdown: &str) -> String {
    let (mut plain, mut fence) = (String::with_capacity(markdown.len()), None);
    for line in markdown.split_inclusive('\n') {
        let ticks =
            line.trim_start_matches([' ', '>']).bytes().take_while(|&byte| byte == b'`').count();
        if fence.take_if(|opened| ticks >= *opened).is_none() && fence.is_none() && ticks >= 3 {
            fence = Some(ticks);
        }
        let (mut characters, mut is_code) = (line.chars().peekable(), false);
        while let Some(character) = characters.next() {
            match (character == '\\' && !is_code && fence.is_none())
                .then(|| characters.next())
                .flatten()
            {
                Some(escaped @ ('&' | '_' | '$')) => plain.push(escaped),
                Some(escaped) => plain.extend([character, escaped]),
                None => plain.push(character),
            }
            is_code ^= character == '`';
        }
    }
    plain
}

/// XHTML may write `<script/>`, after which an HTML parser takes all the rest for script.
fn with_scripts_closed(html: &str) -> String {
    let close = |rest: &str| match rest.split_once('>') {
        Some((attributes, after)) if attributes.ends_with('/') => {
            format!("<script{attributes}></script>{after}")
        }
        _ => format!("<script{rest}"),
    };
    let mut parts = html.split("<script");
    parts.next().map(str::to_owned).into_iter().chain(parts.map(close)).collect()
}

/// What a page's head says that its reader needs.
fn preface(root: &Node<'_>, has_heading: bool) -> Option<String> {
    let head = root.find(|node| node.tag_name() == Some("head"))?;
    let find = |tag| head.find(|node| node.tag_name() == Some(tag));
    let title = find("title")
        .and_then(|title| Some(one_line(&title.first_child()?.text()?)))
        .filter(|title| !title.is_empty() && !has_heading);
    let base = find("base").and_then(|base| Some(one_line(&base.attr("href")?)));
    let refresh = head
        .find(|node| has(node, "http-equiv", "refresh"))
        .and_then(|meta| Some(one_line(meta.attr("content")?.split_once('=')?.1)));
    let lines = [
        title.map(|title| format!("# {title}\n\n")),
        base.map(|base| format!("(Relative links start from {base})\n\n")),
        refresh.map(|target| format!("(This page leads on to {target})\n\n")),
    ];
    Some(lines.into_iter().flatten().collect())
}

pub fn markdown(html: &str) -> String {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        // No script runs here, so a page's `<noscript>` is what it shows.
        .scripting_enabled(false)
        .skip_tags(UNREAD.split(' ').collect())
        .add_handler(CONTAINERS.split(' ').collect(), container)
        .add_handler(vec!["a"], link)
        .add_handler(vec!["button"], button)
        .add_handler(vec!["del", "s", "sub", "sup"], marked)
        .add_handler(vec!["img"], image)
        .add_handler(vec!["input"], check_box)
        .add_handler(vec!["math"], math::convert)
        .add_handler(vec!["pre"], preformatted)
        .add_handler(vec!["script"], math::script)
        .add_handler(vec!["svg"], icon)
        .add_handler(vec!["table"], table::convert)
        .build();
    let Ok(tree) = converter.html_to_tree(&with_scripts_closed(html)) else { return String::new() };
    let convert = |node: Node<'_>| converter.convert(node).ok();
    let is_main = |node: &Node<'_>| {
        (node.tag_name() == Some("main") || has(node, "role", "main")) && !is_skipped(node)
    };
    let main =
        tree.root().find(is_main).and_then(convert).filter(|text| text.len() >= LEAST_MAIN_BYTES);
    let body = unescaped(main.or_else(|| convert(tree.root())).unwrap_or_default().trim());
    (preface(&tree.root(), body.starts_with("# ")).unwrap_or_default() + &body)
        .trim_end()
        .to_owned()
}
