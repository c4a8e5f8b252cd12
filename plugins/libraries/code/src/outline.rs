//! What a file declares, in order.
//!
//! This walks the tree. A query would be shorter, but compiling one takes longer than parsing a large file.

use library_kit::Result;
use serde::Serialize;
use tree_sitter::Node;

use crate::declarations::{CONTAINERS, Role, receiver, role};
use crate::fault::{self, Fault};
use crate::language::Language;

const MAX_DEPTH: usize = 100;
const MAX_CHARACTERS: usize = 160;

#[derive(Serialize)]
pub struct Symbol {
    name: String,
    kind: &'static str,
    start_line: usize,
    end_line: usize,
    signature: String,
}

/// The text that goes with a declaration.
#[derive(Clone, Copy)]
struct Extent<'t> {
    /// The declaration, or what wraps it.
    whole: Node<'t>,
    /// That of the comments and attributes above it.
    first_row: usize,
}

/// Where a node is.
#[derive(Clone, Copy, Default)]
struct Within<'a> {
    /// The names of what it is a member of, each with a dot.
    prefix: &'a str,
    has_methods: bool,
    /// Whether it is in a function that has no name, such as a test's. Variables there are not listed.
    is_local: bool,
    depth: usize,
}

struct Walk<'a> {
    language: Language,
    text: &'a str,
    symbols: Vec<Symbol>,
}

pub fn outline((language, text): (Language, &str)) -> Result<(Vec<Symbol>, Option<Fault>)> {
    let (tree, mut walk) = (language.parse(text)?, Walk { language, text, symbols: Vec::new() });
    walk.children(tree.root_node(), None, Within::default());
    let fault = fault::in_tree(&tree, text);
    // The host drops the whole instance, which is much quicker.
    std::mem::forget(tree);
    Ok((walk.symbols, fault))
}

/// A node that ends with a line feed has nothing on the next row.
fn last_row(node: Node<'_>) -> usize {
    let end = node.end_position();
    if end.column == 0 { end.row.saturating_sub(1).max(node.start_position().row) } else { end.row }
}

fn on_one_line(text: &str) -> String {
    let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    let line: String = words.take(MAX_CHARACTERS).collect();
    line.trim_end_matches([' ', '{', ':', ';']).to_owned()
}

impl Walk<'_> {
    /// `wrapped` is the extent of `parent`, if that wraps its declaration.
    fn children<'t>(&mut self, parent: Node<'t>, wrapped: Option<Extent<'t>>, within: Within<'_>) {
        let within = Within { depth: within.depth + 1, ..within };
        if within.depth > MAX_DEPTH {
            return;
        }
        let mut cursor = parent.walk();
        let children: Vec<_> =
            parent.named_children(&mut cursor).map(|it| (it, role(self.language, it))).collect();
        let is_declaration =
            |(_, role): &&(_, Role<'_>)| matches!(role, Role::Declares(..) | Role::Wraps);
        let wrapped = wrapped.filter(|_| children.iter().filter(is_declaration).count() == 1);
        // The first and last rows of the comments just above, and the last row of the code before them.
        let (mut lead, mut code_row) = (None::<(usize, usize)>, None);
        for (node, role) in children {
            let row = node.start_position().row;
            let first_row =
                lead.take().filter(|(_, last)| last + 1 >= row).map_or(row, |(first, _)| first);
            let extent = wrapped.unwrap_or(Extent { whole: node, first_row });
            match role {
                Role::Leads => {
                    lead = (code_row != Some(row)).then_some((first_row, last_row(node)));
                    continue;
                }
                Role::Declares(kind, name) => self.declare(node, kind, name, extent, within),
                Role::Wraps => self.children(node, Some(extent), within),
                Role::Hides => {}
                Role::Other => {
                    let is_function =
                        matches!(node.kind(), "arrow_function" | "function_expression");
                    self.children(
                        node,
                        None,
                        Within { is_local: within.is_local || is_function, ..within },
                    );
                }
            }
            code_row = Some(last_row(node));
        }
    }

    fn declare(
        &mut self,
        node: Node<'_>,
        kind: &'static str,
        name: Option<Node<'_>>,
        extent: Extent<'_>,
        within: Within<'_>,
    ) {
        if kind == "variable" && within.is_local {
            return;
        }
        let text =
            |node: Node<'_>| on_one_line(self.text.get(node.byte_range()).unwrap_or_default());
        let receiver = receiver(node).map(|it| text(it) + ".");
        let own = name.map_or("default".to_owned(), text);
        let name = format!(
            "{}{}",
            receiver.as_deref().unwrap_or(within.prefix),
            own.trim_matches(['"', '\''])
        );
        let is_method = kind == "function" && (within.has_methods || receiver.is_some());
        let prefix = format!("{name}.");
        self.symbols.push(Symbol {
            name,
            kind: if is_method { "method" } else { kind },
            start_line: extent.first_row + 1,
            end_line: last_row(extent.whole) + 1,
            signature: self.signature(node, extent.whole),
        });
        // In JavaScript an object's functions are its methods.
        let is_object = node.child_by_field_name("value").is_some_and(|it| it.kind() == "object");
        if CONTAINERS.contains(&kind) || is_object {
            let inside = Within {
                prefix: &prefix,
                has_methods: kind != "module",
                is_local: false,
                ..within
            };
            self.children(node, None, inside);
        }
    }

    /// From where it starts, after any decorators, up to its body or the end of that line.
    fn signature(&self, node: Node<'_>, whole: Node<'_>) -> String {
        let mut cursor = whole.walk();
        let first =
            whole.children(&mut cursor).find(|it| !matches!(role(self.language, *it), Role::Leads));
        let start = first.unwrap_or(whole).start_byte();
        let value = ["value", "right"].iter().find_map(|field| node.child_by_field_name(field));
        let body =
            [Some(node), value].into_iter().flatten().find_map(|it| it.child_by_field_name("body"));
        // In Python a comment can stand between the colon and the body.
        let head_end = body.map(|body| {
            let before = std::iter::successors(body.prev_sibling(), Node::prev_sibling)
                .find(|it| !it.is_extra());
            before.map_or(body.start_byte(), |it| it.end_byte())
        });
        let rest = self.text.get(start..head_end.unwrap_or(whole.end_byte())).unwrap_or_default();
        on_one_line(if body.is_some() { rest } else { rest.lines().next().unwrap_or_default() })
    }
}
