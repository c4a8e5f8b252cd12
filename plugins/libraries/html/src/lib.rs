//! The library that reads HTML, and turns it into Markdown and back.

mod from_markdown;
mod grid;
mod markdown;
mod select;

use library_kit::library;

library! {
    "html.select" => select::select,
    "html.tables" => select::tables,
    "html.toMarkdown" => |(html,): (&str,)| Ok(markdown::markdown(html)),
    "html.fromMarkdown" => from_markdown::convert,
}
