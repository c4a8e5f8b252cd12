//! The layers that are switched off when a file is opened.

use std::collections::HashSet;

use crate::node::Node;

pub struct Layers(HashSet<usize>);

impl Layers {
    pub fn of(catalogue: Node<'_>) -> Self {
        let (all, usual) =
            (catalogue.get("OCProperties").get("OCGs"), catalogue.get("OCProperties").get("D"));
        let set = |list: Node<'_>| list.items().map(Node::identity).collect::<HashSet<_>>();
        Self(if usual.get("BaseState").name() == b"OFF" {
            &set(all) - &set(usual.get("ON"))
        } else {
            set(usual.get("OFF"))
        })
    }

    /// `condition` is a layer, or a set of them of which any will do.
    pub fn hide(&self, condition: Node<'_>) -> bool {
        let (members, is_off) = (condition.get("OCGs").or(condition), |layer: Node<'_>| {
            layer.exists() && self.0.contains(&layer.identity())
        });
        matches!(condition.get("P").name(), b"" | b"AnyOn")
            && (is_off(members) || members.item(0).exists() && members.items().all(is_off))
    }
}
