//! Which nodes of each grammar declare something, and under what name.

use tree_sitter::Node;

use crate::language::Language;

/// What a node is to an outline.
pub enum Role<'t> {
    /// It declares something of this kind. With no name it is a module's default export.
    Declares(&'static str, Option<Node<'t>>),
    /// It belongs with the declaration inside it, as `export` does.
    Wraps,
    /// It belongs with the declaration after it, as a comment does.
    Leads,
    /// Nothing in it is listed.
    Hides,
    Other,
}

/// The kinds whose members are listed too.
pub const CONTAINERS: [&str; 7] =
    ["class", "enum", "impl", "interface", "module", "record", "trait"];

pub fn role(language: Language, node: Node<'_>) -> Role<'_> {
    match (language, node.kind()) {
        (_, "comment" | "line_comment" | "block_comment" | "attribute_item" | "decorator") => {
            Role::Leads
        }
        (Language::C, _) => c(node),
        (Language::Go, _) => go(node),
        (Language::Java, _) => java(node),
        (Language::JavaScript | Language::Tsx | Language::TypeScript, _) => javascript(node),
        (Language::Python, _) => python(node),
        (Language::Rust, _) => rust(node),
    }
}

/// The type that a Go method is of.
pub fn receiver(node: Node<'_>) -> Option<Node<'_>> {
    let parameter = node.child_by_field_name("receiver")?.named_child(0)?;
    Some(base_type(parameter.child_by_field_name("type")?))
}

fn by_field<'t>(kind: &'static str, node: Node<'t>, field: &str) -> Role<'t> {
    node.child_by_field_name(field).map_or(Role::Other, |name| Role::Declares(kind, Some(name)))
}

/// `Vec` of `&mut std::Vec<T>`.
fn base_type(node: Node<'_>) -> Node<'_> {
    let inner = match node.kind() {
        "generic_type" | "reference_type" => node.child_by_field_name("type"),
        "scoped_type_identifier" => node.child_by_field_name("name"),
        "pointer_type" => node.child_by_field_name("type").or_else(|| node.named_child(0)),
        _ => None,
    };
    inner.map_or(node, base_type)
}

fn rust(node: Node<'_>) -> Role<'_> {
    let kind = match node.kind() {
        "function_item" | "function_signature_item" => "function",
        "struct_item" | "union_item" => "struct",
        "enum_item" => "enum",
        "trait_item" => "trait",
        "type_item" | "associated_type" => "type",
        "mod_item" => "module",
        "const_item" | "static_item" => "variable",
        "macro_definition" => "macro",
        "impl_item" => {
            return Role::Declares("impl", node.child_by_field_name("type").map(base_type));
        }
        "macro_invocation" | "use_declaration" | "enum_variant_list" => return Role::Hides,
        _ => return Role::Other,
    };
    by_field(kind, node, "name")
}

fn python(node: Node<'_>) -> Role<'_> {
    let is_to_a_name =
        || node.child_by_field_name("left").is_some_and(|it| it.kind() == "identifier");
    match node.kind() {
        "function_definition" => by_field("function", node, "name"),
        "class_definition" => by_field("class", node, "name"),
        "type_alias_statement" => by_field("type", node, "left"),
        "assignment" if is_to_a_name() => by_field("variable", node, "left"),
        "decorated_definition" | "expression_statement" => Role::Wraps,
        "call" | "assignment" => Role::Hides,
        _ => Role::Other,
    }
}

fn javascript(node: Node<'_>) -> Role<'_> {
    let value = |field| match node.child_by_field_name(field).map(|it| it.kind()) {
        Some("arrow_function" | "function_expression" | "generator_function") => Some("function"),
        Some("class") => Some("class"),
        _ => None,
    };
    let is_plain = || node.child_by_field_name("name").is_some_and(|it| it.kind() == "identifier");
    let kind = match node.kind() {
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            "function"
        }
        "method_definition" | "method_signature" | "abstract_method_signature" => "function",
        "class_declaration" | "abstract_class_declaration" => "class",
        "interface_declaration" => "interface",
        "type_alias_declaration" => "type",
        "enum_declaration" => "enum",
        "internal_module" | "module" => "module",
        "variable_declarator" if is_plain() => value("value").unwrap_or("variable"),
        "public_field_definition" => value("value").unwrap_or("variable"),
        "field_definition" => {
            return by_field(value("value").unwrap_or("variable"), node, "property");
        }
        "assignment_expression" => {
            return value("right").map_or(Role::Other, |it| by_field(it, node, "left"));
        }
        "pair" => return value("value").map_or(Role::Other, |it| by_field(it, node, "key")),
        "export_statement" => {
            return value("value").map_or(Role::Wraps, |it| Role::Declares(it, None));
        }
        "lexical_declaration" | "variable_declaration" => return Role::Wraps,
        "ambient_declaration" | "expression_statement" => return Role::Wraps,
        _ => return Role::Other,
    };
    by_field(kind, node, "name")
}

fn go(node: Node<'_>) -> Role<'_> {
    let kind = match node.kind() {
        "function_declaration" | "method_declaration" | "method_elem" => "function",
        "type_spec" | "type_alias" => match node.child_by_field_name("type").map(|it| it.kind()) {
            Some("struct_type") => "struct",
            Some("interface_type") => "interface",
            _ => "type",
        },
        "const_spec" | "var_spec" => "variable",
        "type_declaration" | "const_declaration" | "var_declaration" => return Role::Wraps,
        _ => return Role::Other,
    };
    by_field(kind, node, "name")
}

fn java(node: Node<'_>) -> Role<'_> {
    let kind = match node.kind() {
        "class_declaration" => "class",
        "interface_declaration" | "annotation_type_declaration" => "interface",
        "enum_declaration" => "enum",
        "record_declaration" => "record",
        "method_declaration" | "annotation_type_element_declaration" => "function",
        "constructor_declaration" | "compact_constructor_declaration" => "function",
        "variable_declarator" => "variable",
        "field_declaration" | "constant_declaration" => return Role::Wraps,
        "block" | "enum_constant" => return Role::Hides,
        _ => return Role::Other,
    };
    by_field(kind, node, "name")
}

fn c(node: Node<'_>) -> Role<'_> {
    let has_body = || node.child_by_field_name("body").is_some();
    let kind = match node.kind() {
        "struct_specifier" | "union_specifier" if has_body() => {
            return by_field("struct", node, "name");
        }
        "enum_specifier" if has_body() => return by_field("enum", node, "name"),
        "preproc_def" | "preproc_function_def" => return by_field("macro", node, "name"),
        "function_definition" => "function",
        "type_definition" => "type",
        "declaration" => "variable",
        "compound_statement" => return Role::Hides,
        _ => return Role::Other,
    };
    // The name is the innermost declarator.
    let declarators: Vec<_> = std::iter::successors(Some(node), |outer| match outer.kind() {
        "parenthesized_declarator" | "attributed_declarator" => outer.named_child(0),
        _ => outer.child_by_field_name("declarator"),
    })
    .collect();
    match declarators[..] {
        [.., outer, name] if kind == "variable" && outer.kind() == "function_declarator" => {
            Role::Declares("prototype", Some(name))
        }
        [_, .., name] => Role::Declares(kind, Some(name)),
        _ => Role::Other,
    }
}
