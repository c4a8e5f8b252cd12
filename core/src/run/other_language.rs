//! Telling a script that failed that it was sent as the wrong language.

use turnbox_gate::{ErrorCode, Language, hint};

use crate::dispatch::ScriptError;

fn is_python(line: &str) -> bool {
    let starts = |words: &[&str]| words.iter().any(|word| line.starts_with(word));
    let is_block = starts(&[
        "def ",
        "async def ",
        "class ",
        "for ",
        "if ",
        "elif ",
        "while ",
        "with ",
        "try",
        "except",
    ]);
    let is_import = starts(&["import ", "from "])
        && line.contains("import ")
        && !line.contains(['"', '\'', '{']);
    (is_block && line.ends_with(':')) || is_import || starts(&["```py", "# "])
}

fn is_javascript(line: &str) -> bool {
    let starts = [
        "const ",
        "let ",
        "var ",
        "function ",
        "async function ",
        "export ",
        "import {",
        "// ",
        "console.log(",
        "```js",
        "```javascript",
        "```ts",
        "```typescript",
    ];
    starts.iter().any(|start| line.starts_with(start)) || line.contains(") => ")
}

/// Adds to the message of a failure that the other language would explain.
pub(super) fn explain(error: &mut ScriptError, code: &str, language: Language) {
    let is_unknown =
        |name: &str| error.message.contains(name) && error.message.contains("is not defined");
    let count =
        |is_it: fn(&str) -> bool| code.lines().map(str::trim).filter(|line| is_it(line)).count();
    let is_unread = error.code == ErrorCode::SyntaxError;
    let (meant, taken) = match language {
        Language::Python
            if is_unknown("'console'")
                || (is_unread && count(is_javascript) > count(is_python)) =>
        {
            ("JavaScript", "Python")
        }
        Language::JavaScript
            if (is_unread && count(is_python) > count(is_javascript))
                || (count(is_javascript) == 0
                    && ["print", "len", "open", "range", "sum", "True", "False", "None"]
                        .iter()
                        .any(|name| is_unknown(&format!(": {name} ")))) =>
        {
            ("Python", "JavaScript")
        }
        _ => return,
    };
    let name = meant.to_lowercase();
    let flag = hint!(", or `--language {name}`");
    error.message += &format!(
        "\nThis looks like {meant}, and was run as {taken}. Give `language: \"{name}\"`{flag}."
    );
}
