//! XML as a tree, whose memory is counted.
//!
//! Names are matched without their namespaces, so Strict and Transitional OOXML read alike.

use std::ops::Deref;
use std::str::FromStr;

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;

use crate::Result;
use crate::room::{OVERHEAD, Room};
use crate::xml::{Token, Xml};

/// An element or a run of text. A look-up that finds nothing gives an empty node, so look-ups chain.
#[derive(Default)]
pub(crate) struct Node {
    /// The name, then each attribute's name and value, all ended by NUL. Or the text.
    content: String,
    /// It is 0 for text.
    name_bytes: usize,
    children: Vec<Node>,
}

static MISSING: Node = Node { content: String::new(), name_bytes: 0, children: Vec::new() };

impl Node {
    /// An element, as yet without its children.
    pub(crate) fn new(tag: &BytesStart<'_>) -> Self {
        let name = tag.local_name().into_inner();
        let mut content = String::with_capacity(tag.len() + 1);
        content.extend([name, "\0"]);
        for attribute in tag.attributes().with_checks(false).map_while(Result::ok) {
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            content.extend([attribute.key.0, "\0", value.as_ref().unwrap_or(&attribute.value)]);
            content.push('\0');
        }
        Self { content, name_bytes: name.len(), children: Vec::new() }
    }

    pub(crate) fn name(&self) -> &str {
        &self.content[..self.name_bytes]
    }

    pub(crate) fn exists(&self) -> bool {
        self.name_bytes > 0
    }

    /// The text, if this is a run of text.
    pub(crate) fn as_text(&self) -> &str {
        if self.exists() { "" } else { &self.content }
    }

    /// All the text inside it.
    pub(crate) fn text(&self) -> String {
        self.descendants().map(Self::as_text).collect()
    }

    /// The values of the attributes with this name, each with whether it has a prefix.
    pub(crate) fn attributes(&self, name: &str) -> impl Iterator<Item = (&str, bool)> {
        let mut fields = self.content.split('\0').skip(1);
        std::iter::from_fn(move || fields.next().zip(fields.next())).filter_map(
            move |(key, value)| match key.strip_suffix(name)? {
                "" => Some((value, false)),
                prefix => prefix.ends_with(':').then_some((value, true)),
            },
        )
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes(name).next().map(|(value, _)| value)
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.attribute(name)?.trim().parse().ok()
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        self.attribute(name).map(|value| matches!(value, "1" | "true" | "on"))
    }

    /// Its `r:id`, which may stand beside a plain `id`.
    pub(crate) fn relationship(&self) -> &str {
        self.attributes("id").find(|(_, has_prefix)| *has_prefix).map_or("", |(value, _)| value)
    }

    pub(crate) fn children(&self) -> &[Self] {
        &self.children
    }

    /// Its children with this name.
    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name() == name)
    }

    /// Its first child with this name.
    pub(crate) fn get(&self, name: &str) -> &Self {
        self.all(name).next().unwrap_or(&MISSING)
    }

    /// Its first descendant with this name.
    pub(crate) fn find(&self, name: &str) -> &Self {
        self.find_all(name).next().unwrap_or(&MISSING)
    }

    pub(crate) fn find_all(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self.children.iter()];
        std::iter::from_fn(move || {
            loop {
                if let Some(node) = pending.last_mut()?.next() {
                    pending.push(node.children.iter());
                    return Some(node);
                }
                pending.pop();
            }
        })
    }
}

/// An element with all its content, which gives its room back when it is dropped.
pub(crate) struct Tree<'a> {
    root: Node,
    room: &'a Room,
    bytes: usize,
}

impl<'a> Tree<'a> {
    pub(crate) fn empty(room: &'a Room) -> Self {
        Self { root: Node::default(), room, bytes: 0 }
    }

    /// Reads the content of the element that has just opened.
    pub(crate) fn read(mut root: Node, xml: &mut Xml<'_>, room: &'a Room) -> Result<Self> {
        let mut tree = Self::empty(room);
        tree.fill(&mut root, xml)?;
        tree.root = root;
        Ok(tree)
    }

    fn fill(&mut self, parent: &mut Node, xml: &mut Xml<'_>) -> Result<()> {
        loop {
            let mut node = match xml.next()? {
                Some(Token::Open(tag)) => Node::new(&tag),
                Some(Token::Text(text)) => Node { content: text.into_owned(), ..Node::default() },
                Some(Token::Close) | None => break,
            };
            let bytes = node.content.capacity() + 3 * size_of::<Node>() + OVERHEAD;
            self.room.take(bytes)?;
            self.bytes += bytes;
            if node.exists() {
                self.fill(&mut node, xml)?;
            }
            if node.name() == "AlternateContent" {
                // Its branches show the same thing, and the first is the richest.
                let first = node.children.into_iter().find(Node::exists);
                parent.children.extend(first.unwrap_or_default().children);
            } else {
                parent.children.reserve_exact(usize::from(parent.children.is_empty()));
                parent.children.push(node);
            }
        }
        parent.children.shrink_to_fit();
        Ok(())
    }
}

impl Deref for Tree<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.root
    }
}

impl Drop for Tree<'_> {
    fn drop(&mut self) {
        self.room.give_back(self.bytes);
    }
}
