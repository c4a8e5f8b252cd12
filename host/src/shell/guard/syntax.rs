//! A part of a parsed command.

use tree_sitter::Node;

#[derive(Clone, Copy)]
pub struct Part<'t> {
    pub node: Node<'t>,
    pub source: &'t str,
}

impl<'t> Part<'t> {
    pub fn text(self) -> &'t str {
        self.source.get(self.node.byte_range()).unwrap_or_default()
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.node.child_by_field_name(name).map(|node| Self { node, ..self })
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        let nodes: Vec<_> = self.node.named_children(&mut self.node.walk()).collect();
        nodes.into_iter().map(move |node| Self { node, ..self })
    }

    /// Whether this redirection sends standard output to a file.
    pub fn diverts_output(self) -> bool {
        let target = self.text().trim_start_matches(['1', '&']).strip_prefix('>');
        target.is_some_and(|target| !target.starts_with('&') && !target.contains("/dev/stdout"))
    }

    /// Whether a shell may find a command in it that the parser has not.
    pub fn may_hide_a_command(self) -> bool {
        let (text, kind) = (self.text(), self.node.kind());
        let is_quoted = |start: Self| {
            start.node.kind() == "heredoc_start" && start.text().contains(['\'', '"', '\\'])
        };
        match kind {
            "heredoc_redirect" => text.contains('`') && !self.children().any(is_quoted),
            "command_substitution" => text.starts_with('`') && text.contains("\\`"),
            // A backslash at the end of a line joins what the parser takes for two words.
            "command" => {
                text.split("\\\n").zip(text.split("\\\n").skip(1)).any(|(before, after)| {
                    !before.ends_with(char::is_whitespace)
                        && !after.starts_with(char::is_whitespace)
                })
            }
            _ => false,
        }
    }

    /// The members of a chain of `&&` and `||`, which the parser nests as deep as it is long.
    pub fn flattened(self) -> Vec<Self> {
        let (mut members, mut ahead) = (Vec::new(), vec![self]);
        while let Some(part) = ahead.pop() {
            if part.node.kind() == "list" {
                ahead.extend(part.children().rev())
            } else {
                members.push(part)
            }
        }
        members
    }
}

/// A function that, on no condition, starts itself in a pipeline or in the background.
pub fn is_fork_bomb(function: Part<'_>) -> bool {
    let name = function.field("name").map(Part::text);
    let is_itself = |part: Part<'_>| {
        part.node.kind() == "command" && part.field("name").map(Part::text) == name
    };
    let mut statements = function.field("body").into_iter().flat_map(Part::children);
    let first = statements.find(|statement| {
        !matches!(statement.node.kind(), "command" | "comment") || is_itself(*statement)
    });
    first.is_some_and(|statement| match statement.node.kind() {
        "pipeline" => statement.children().any(is_itself),
        _ => {
            is_itself(statement)
                && statement.source[statement.node.end_byte()..].trim_start().starts_with('&')
        }
    })
}
