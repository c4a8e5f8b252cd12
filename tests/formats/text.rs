//! YAML, TOML, XML, HTML and diffs.

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, InvalidDocument, TooLarge};

use super::{RANDOM, assert_gives, assert_refuses, python};
use crate::sandbox::Sandbox;

/// Seeded values, with no null in them.
const VALUES: &str = "
    const table = (depth) => Object.fromEntries(Array.from({ length: random(4) }, () => [`k${words()}`, value(depth)]));
    const value = (depth) => [words, () => random(99) / 4, () => random(2) === 0, () => [words(), words()], () => table(depth - 1)][random(depth > 0 ? 5 : 4)]();
    const values = Array.from({ length: 200 }, () => table(2));";

#[test]
fn yaml_has_the_core_schema_and_merges() {
    assert_gives(&[
        (
            r#"yaml.parse('\ufeff[NO, on, ~, true, 0x1F, 1e3, "1", !!str 2, 1_000, 2026-01-02, 12:30, 99999999999999999999]')"#,
            json!([
                "NO",
                "on",
                null,
                true,
                31,
                1000,
                "1",
                "2",
                "1_000",
                "2026-01-02",
                "12:30",
                "99999999999999999999"
            ]),
        ),
        (
            "yaml.parse('[.inf, 9007199254740993]').map(String)",
            json!(["Infinity", "9007199254740993"]),
        ),
        (
            r"yaml.parse('a: &a {x: 1, y: 1}\r\nb: &b {y: 2, z: 2}\r\nc: {z: 3, <<: [*a, *b], x: 3}').c",
            json!({ "z": 3, "x": 3, "y": 1 }),
        ),
        (
            r"[yaml.parseAll('a\n---\nb'), yaml.parse('# nothing'), yaml.parse('a\n---\n')]",
            json!([["a", "b"], null, "a"]),
        ),
        ("yaml.parse('a: !Ref b', { tags: true })", json!({ "a": { "!Ref": "b" } })),
        ("yaml.parse('json: \"[1]\"')", json!({ "json": "[1]" })),
    ]);
}

#[test]
fn bad_yaml_and_toml_name_their_place() {
    let bomb = "let text = 'a0: &a0 [x, x, x, x, x, x, x, x, x]\\n';
                for (let n = 1; n < 12; n++) text += `a${n}: &a${n} [${Array(9).fill(`*a${n - 1}`)}]\\n`;
                yaml.parse(text)";
    assert_refuses(&[
        (
            r"yaml.parse('a: 1\nb: 2\na: 3')",
            InvalidDocument,
            "line 3, column 1, at `a: 3`: this key",
        ),
        (r"yaml.parse('é: 1\nb:\n\t- c')", InvalidDocument, "line 3"),
        (r"yaml.parse('a\n---\nb')", BadRequest, "yaml.parseAll"),
        ("yaml.parse('a: !Ref b')", InvalidDocument, "{ tags: true }"),
        ("yaml.parse('&a [*a]')", InvalidDocument, "inside what it names"),
        ("yaml.parse('['.repeat(1e5))", InvalidDocument, "line 1"),
        (bomb, TooLarge, "aliases"),
        (
            "yaml.parse(`a: &a ${'x'.repeat(1e6)}\\nb: [${Array(1e4).fill('*a')}]`)",
            TooLarge,
            "aliases",
        ),
        (r"toml.parse('a = 1\r\na = 2')", InvalidDocument, "line 2, column 1"),
        ("toml.stringify({ a: { b: [null] } })", BadRequest, "`a.b.0` is null"),
    ]);
}

#[test]
fn toml_keeps_its_order_and_gives_dates_as_text() {
    assert_gives(&[(
        r#"JSON.stringify(toml.parse('\ufeffz = 1979-05-27T07:32:00Z\n[[a]]\nb.c = 1.5'))"#,
        json!(r#"{"z":"1979-05-27T07:32:00Z","a":[{"b":{"c":1.5}}]}"#),
    )]);
}

#[test]
fn values_survive_yaml_and_toml() {
    let sandbox = Sandbox::new();
    for format in ["yaml", "toml"] {
        let [all, back] = [
            "values".to_owned(),
            format!("values.map((it) => {format}.parse({format}.stringify(it)))"),
        ]
        .map(|code| sandbox.value(&format!("{RANDOM}{VALUES} return {code}")));
        assert_eq!(back, all, "{format}");
    }
}

#[test]
fn xml_keeps_prefixes_and_the_order_of_mixed_text() {
    let text =
        "<x:a xmlns:x=\"u\" q=\"&quot;&#10;\">\n  <p>Hi <b>you</b> &amp; me</p>\n  <e/>\n</x:a>\n";
    assert_gives(&[
        (
            &format!(
                "xml.stringify(xml.parse({}))",
                json!(format!("\u{feff}<!DOCTYPE a SYSTEM 'a.dtd'><!-- c -->{text}"))
            ),
            json!(format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{text}")),
        ),
        (
            &format!("const a = xml.parse({}); [a.text, a.children[0].text]", json!(text)),
            json!(["", "Hi you & me"]),
        ),
        ("xml.parse('<a><![CDATA[<b>]]></a>').text", json!("<b>")),
        (
            "xml.parse(Buffer.from('<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>é</a>', 'latin1')).text",
            json!("é"),
        ),
    ]);
}

#[test]
fn xml_loads_and_expands_no_entity() {
    assert_refuses(&[
        (
            r#"xml.parse('<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><a>&e;</a>')"#,
            InvalidDocument,
            "the entity &e;",
        ),
        (r#"xml.parse('<!DOCTYPE a [<!ENTITY e "x">]><a b="&e;"/>')"#, InvalidDocument, "entity"),
        (r"xml.parse('<a>\n<b></a>')", InvalidDocument, "line 2, column 4"),
        ("xml.parse('<a><b/>')", InvalidDocument, "ends inside <a>"),
        ("xml.parse('<a>'.repeat(1e5))", InvalidDocument, "nested over 500 deep"),
        ("xml.stringify({ name: 'a><b' })", BadRequest, "cannot be a name"),
    ]);
}

#[test]
fn html_is_read_as_a_browser_reads_it() {
    let table =
        "<table><tr><th>a<th colspan=2>b<tr><td rowspan=2>1<td>2<br>two<td>3<tr><td>4</table>";
    assert_gives(&[
        (
            "html.select('<p id=a>One\\n <b>two</b><script>no</script><p>', '#a')",
            json!([{ "name": "p", "text": "One two", "html": "<p id=\"a\">One\n <b>two</b><script>no</script></p>", "attributes": { "id": "a" } }]),
        ),
        (
            &format!("html.tables('{table}')"),
            json!([[["a", "b", ""], ["1", "2 two", "3"], ["1", "4", ""]]]),
        ),
        (&format!("html.select(html.select('{table}', 'tr')[2].html, 'td')[0].text"), json!("4")),
        ("html.toMarkdown('<h1>A</h1><ul><li><a href=/b>b</a></ul>')", json!("# A\n\n- [b](/b)")),
    ]);
    assert_refuses(&[("html.select('', 'a:contains(b)')", BadRequest, "no CSS selector")]);
}

#[test]
fn nothing_in_markdown_becomes_code_in_its_page() {
    assert_gives(&[
        (
            "html.fromMarkdown('[a](JavaScript:x) [b](https://e.test/a:b) <img onerror=x>')",
            json!(
                "<p><a href=\"\">a</a> <a href=\"https://e.test/a:b\">b</a> &lt;img onerror=x&gt;</p>\n"
            ),
        ),
        ("html.fromMarkdown('<script>x</script>').includes('<script')", json!(false)),
        ("html.fromMarkdown('<b>x</b>', { html: true })", json!("<p><b>x</b></p>\n")),
    ]);
}

#[test]
fn a_diff_applies() {
    let code = r#"const text = () => Array.from({ length: 1 + random(12) }, words).join("\n");
        for (let round = 0; round < 25; round++) {
            const [before, after] = [text(), text()];
            await fs.write("a b.txt", Buffer.from(before));
            await fs.applyPatch(diff.unified(before, after, { path: "a b.txt" }));
            same(await fs.read("a b.txt"), after);
        }
        diff.unified("same", "same")"#;
    assert_eq!(Sandbox::new().value(&format!("{RANDOM}{code}")), "");
}

#[test]
#[ignore = "needs Python and PyYAML"]
fn python_reads_what_is_written() {
    let sandbox = Sandbox::new();
    let code =
        "const all = { values, old: ['no', 'on', '1:30', '2026-01-02', '1_000', '0777', '1e3'] };
        await fs.write('f.yaml', yaml.stringify(all));
        await fs.write('f.toml', toml.stringify(all));
        const [text, title] = [words() + '\\r', words() + '\\t'];
        await fs.write('f.xml', xml.stringify({ name: 'a', attributes: { title }, text }));
        [all, all, text, title]";
    let written = sandbox.value(&format!("{RANDOM}{VALUES}{code}"));
    let read = "import tomllib, yaml, xml.etree.ElementTree as tree\na = tree.parse('f.xml').getroot()\n\
                result = [yaml.safe_load(open('f.yaml', 'rb')), tomllib.load(open('f.toml', 'rb')), a.text, a.get('title')]";
    assert_eq!(python(&sandbox, read), written);
}

#[test]
fn spaces_inside_xml_text_and_long_row_spans_are_kept() {
    assert_gives(&[
        ("xml.parse('<p>Say <s><b>Hello</b> <i>world</i></s></p>').text", json!("Say Hello world")),
        (
            "html.tables('<table><tr><td rowspan=0>a<td>b' + '<tr><td>c'.repeat(200))[0].at(-1)",
            json!(["a", "c"]),
        ),
    ]);
}
