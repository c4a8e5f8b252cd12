//! The SDK's modules, as its declarations describe them, for a model that searches.

use std::sync::LazyLock;

use turnbox_core::run::PYTHON_STUB;
use turnbox_gate::Language;

pub(crate) const DECLARATIONS: &str =
    concat!(shared!("sdk-guest/js/api.d.ts"), "\n", shared!("sdk-guest/js/formats.d.ts"));

pub(crate) struct SdkModule {
    pub name: &'static str,
    /// With those of the types that it names.
    declarations: String,
    /// The same for Python, if the host has that.
    in_python: Option<String>,
    /// What a search looks in: its comment, and its members' names.
    pub summary: String,
}

impl SdkModule {
    pub fn declarations_in(&self, language: Language) -> &str {
        self.in_python
            .as_ref()
            .filter(|_| language == Language::Python)
            .unwrap_or(&self.declarations)
    }
}

/// The stub's definitions stand two empty lines apart, and each starts with its name.
fn in_python(stub: &'static str, modules: &[&str]) -> String {
    let name = |text: &'static str| words(text).find(|word| !["class", "def"].contains(word));
    let all: Vec<_> =
        stub.split("\n\n\n").skip(1).filter_map(|text| Some((name(text)?, text))).collect();
    let own = all.iter().filter(|(name, _)| modules.iter().any(|it| name.eq_ignore_ascii_case(it)));
    let mut needed: Vec<_> = own.collect();
    for index in 0.. {
        let Some((_, text)) = needed.get(index) else { break };
        for word in
            words(text).filter(|word| word.starts_with(char::is_uppercase) && *word != "ErrorCode")
        {
            let is_new = needed.iter().all(|(name, _)| *name != word);
            needed.extend(
                all.iter()
                    .find(|(name, text)| is_new && *name == word && !text.starts_with("class _")),
            );
        }
    }
    let import = format!("# In run_code: from arg_sdk import {}\n", modules.join(", "));
    needed
        .iter()
        .fold(import, |all, (_, text)| all + text + "\n")
        .replace("builtins.", "")
        .replace("\n        ...", "")
        .replace("\n\n", "\n")
}

/// One `export` of the declarations, with the comment above it.
struct Export {
    kind: &'static str,
    name: &'static str,
    text: String,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The files are as Prettier leaves them, so an export starts two spaces in.
fn exports() -> Vec<Export> {
    let (mut all, mut comment) = (Vec::<Export>::new(), String::new());
    for line in DECLARATIONS.lines().filter_map(|line| line.strip_prefix("  ")) {
        match (line.strip_prefix("export ").map(words), all.last_mut()) {
            (Some(mut words), _) => {
                let (kind, name) = words.next().zip(words.next()).unwrap_or_default();
                all.push(Export { kind, name, text: std::mem::take(&mut comment) + line + "\n" });
            }
            (_, _) if line.starts_with("/**") || line.starts_with(" *") => {
                comment += &format!("{line}\n")
            }
            (_, Some(last)) => last.text += &format!("{line}\n"),
            (_, None) => {}
        }
    }
    all
}

/// Those that are `needed`, and the types that they name.
fn with_types<'a>(mut needed: Vec<&'a Export>, all: &'a [Export]) -> String {
    for index in 0.. {
        let Some(&export) = needed.get(index) else { break };
        let code = export.text.lines().filter(|line| !line.trim_start().starts_with(['/', '*']));
        for word in code.flat_map(words) {
            // The codes are many, and an error says its own.
            let is_new = word != "ErrorCode" && needed.iter().all(|it| it.name != word);
            needed.extend(all.iter().find(|it| is_new && it.kind != "const" && it.name == word));
        }
    }
    needed.iter().map(|export| &*export.text).collect()
}

fn module(own: &Export, all: &[Export]) -> SdkModule {
    let comment = own.text.split("export const").next().unwrap_or_default();
    let members = own
        .text
        .lines()
        .filter_map(|line| line.strip_prefix("  "))
        .filter(|it| it.starts_with(char::is_lowercase));
    let members: Vec<_> = members.filter_map(|line| words(line).next()).collect();
    let import = format!("// In run_code: import {{ {} }} from \"@arg/sdk\";\n", own.name);
    SdkModule {
        name: own.name,
        declarations: import + &with_types(vec![own], all),
        in_python: PYTHON_STUB.map(|stub| in_python(stub, &[own.name])),
        summary: format!("{comment} {}", members.join(" ")),
    }
}

pub(crate) static MODULES: LazyLock<Vec<SdkModule>> = LazyLock::new(|| {
    let all = exports();
    let offered = all.iter().filter(|it| it.kind == "const" && !it.text.contains(": Unsupported"));
    offered.map(|export| module(export, &all)).collect()
});

/// The declarations of several modules, with each type once.
pub(crate) fn declarations_of(modules: &[&str], language: Language) -> String {
    if let Some(stub) = PYTHON_STUB.filter(|_| language == Language::Python) {
        return in_python(stub, modules);
    }
    let all = exports();
    let is_wanted = |it: &&Export| modules.contains(&it.name) || it.name == "ErrorCode";
    let declared = with_types(all.iter().filter(is_wanted).collect(), &all);
    format!("declare module \"@arg/sdk\" {{\n{declared}}}\n")
}

/// By a name such as `csv`, `csv.parse`, `@arg/sdk/csv` or `arg_sdk.csv`.
pub(crate) fn find(name: &str) -> Option<&'static SdkModule> {
    let name =
        name.trim_start_matches("@arg/sdk/").trim_start_matches("arg_sdk.").split('.').next()?;
    MODULES.iter().find(|module| module.name == name)
}
