//! Markdown as HTML, in which nothing can run unless the caller says that it may.

use library_kit::Result;
use pulldown_cmark::{CowStr, Event, Options, Parser, Tag, TagEnd, html};

const SAFE_SCHEMES: [&str; 4] = ["http", "https", "mailto", "tel"];

/// An address that would run code leads nowhere.
fn defused(address: CowStr<'_>) -> CowStr<'_> {
    let scheme = address.split(['/', '?', '#']).next().and_then(|start| start.split_once(':'));
    let is_safe = |scheme: &str| SAFE_SCHEMES.iter().any(|safe| scheme.eq_ignore_ascii_case(safe));
    if scheme.is_none_or(|(scheme, _)| is_safe(scheme)) { address } else { "".into() }
}

fn as_text(event: Event<'_>) -> Event<'_> {
    match event {
        Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => Event::HardBreak,
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url: defused(dest_url), title, id })
        }
        other => other,
    }
}

pub fn convert((markdown, keeps_html): (&str, bool)) -> Result<String> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(markdown.trim_start_matches('\u{feff}'), options);
    let mut page = String::new();
    html::push_html(&mut page, events.map(|it| if keeps_html { it } else { as_text(it) }));
    Ok(page)
}
