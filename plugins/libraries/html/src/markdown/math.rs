//! Formulas, as TeX.

use htmd::Element;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;

use super::{has, is_skipped, one_line};

const MAX_DEPTH: usize = 100;
/// Stands between the scripts that follow a base and those that come before it.
const PRESCRIPTS: &str = "\\prescripts";

fn is_zero(length: &str) -> bool {
    length.trim_end_matches(char::is_alphabetic).parse() == Ok(0.0)
}

pub fn delimited(tex: &str) -> HandlerResult {
    format!("${}$", one_line(tex)).into()
}

/// MathML often carries the TeX that it was made from.
pub fn convert(_: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let math = element.node;
    let source =
        math.find(|node| node.tag_name() == Some("annotation") && has(node, "encoding", "tex"));
    let source =
        source.map(|node| tex(&node, 0)).or_else(|| Some(math.attr("alttext")?.to_string()));
    Some(delimited(&source.unwrap_or_else(|| tex(math, 0))))
}

/// MathJax 2 keeps its source in a script. Any other is not for reading.
pub fn script(_: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    has(element.node, "type", "math/tex").then(|| delimited(&tex(element.node, 0)))
}

/// Whether this only draws a formula whose source stands beside it.
pub fn is_drawing(node: &Node<'_>) -> bool {
    let follows_source =
        || node.prev_sibling().is_some_and(|before| has(&before, "class", "katex-mathml"));
    let precedes_source =
        || node.next_sibling().is_some_and(|after| has(&after, "type", "math/tex"));
    (has(node, "class", "katex-html") && follows_source())
        || has(node, "class", "mathjax_preview")
        || (has(node, "class", "mathjax") && precedes_source())
}

/// Whether this picture of a formula follows its MathML, as on Wikipedia.
pub fn has_source_beside(image: &Node<'_>) -> bool {
    let is_math = |node: &Node<'_>| node.tag_name() == Some("math");
    let before = image.prev_sibling().filter(|before| !is_skipped(before));
    has(image, "class", "fallback")
        && before.is_some_and(|it| is_math(&it) || it.find(is_math).is_some())
}

fn tex(node: &Node<'_>, depth: usize) -> String {
    if let Some(text) = node.text() {
        return text.trim().replace(['\u{2061}', '\u{2062}'], " ");
    }
    let children = std::iter::successors(node.first_child(), Node::next_sibling);
    let is_shown = |child: &Node<'_>| {
        depth < MAX_DEPTH && !child.tag_name().is_some_and(|tag| tag.starts_with("annotation"))
    };
    let is_part = |child: &Node<'_>| {
        child.tag_name().is_some() || child.text().is_some_and(|text| !text.trim().is_empty())
    };
    let parts: Vec<_> =
        children.filter(is_shown).filter(is_part).map(|child| tex(&child, depth + 1)).collect();
    let grouped = |part: &String| {
        if part.chars().count() == 1 { part.clone() } else { format!("{{{part}}}") }
    };
    match (node.tag_name().unwrap_or_default(), &parts[..]) {
        ("mfrac", [over, under])
            if node.attr("linethickness").is_some_and(|width| is_zero(&width)) =>
        {
            format!("{{{over} \\atop {under}}}")
        }
        ("mfrac", [over, under]) => format!("\\frac{{{over}}}{{{under}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
        ("mroot", [base, index]) => format!("\\sqrt[{index}]{{{base}}}"),
        ("msup" | "mover", [base, over]) => format!("{}^{{{over}}}", grouped(base)),
        ("msub" | "munder", [base, under]) => format!("{}_{{{under}}}", grouped(base)),
        ("msubsup" | "munderover", [base, under, over]) => {
            format!("{}_{{{under}}}^{{{over}}}", grouped(base))
        }
        ("mfenced", _) => {
            let [open, between, close] =
                [("open", "("), ("separators", ", "), ("close", ")")].map(|(name, usual)| {
                    node.attr(name).map_or(usual.to_owned(), |own| own.to_string())
                });
            format!("{open}{}{close}", parts.join(&between))
        }
        ("mprescripts", _) => PRESCRIPTS.to_owned(),
        ("mmultiscripts", [base, scripts @ ..]) => {
            let mut sides = scripts.split(|part| part == PRESCRIPTS).map(|side| {
                let each =
                    side.iter().zip(['_', '^'].iter().cycle()).filter(|(it, _)| !it.is_empty());
                each.map(|(part, mark)| format!("{mark}{{{part}}}")).collect::<String>()
            });
            let (after, before) = (sides.next().unwrap_or_default(), sides.next());
            format!(
                "{}{}{after}",
                before.map(|it| format!("{{}}{it}")).unwrap_or_default(),
                grouped(base)
            )
        }
        ("mtable", _) => format!("\\begin{{matrix}}{}\\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr", _) => parts.join(" & "),
        ("mtext", _) => format!("\\text{{{}}}", parts.concat()),
        ("mphantom", _) => String::new(),
        _ => parts.concat(),
    }
}
