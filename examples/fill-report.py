"""Fills each {{name}} in a Word template from a YAML file, and keeps the template's layout.

turnbox run examples/fill-report.py --input '{"template": "a.docx", "values": "q3.yaml", "to": "q3.docx"}'
"""

import re
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import yaml
from arg_sdk import documents

input: dict[str, str]
values = yaml.safe_load(Path(input["values"]).read_bytes())

# Word may split a placeholder over several runs of text, so tags can stand anywhere inside one.
TAG = "<[^>]*>"
PLACEHOLDER = re.compile(rf"\{{(?:{TAG})*\{{((?:{TAG}|[^<{{}}])+)\}}(?:{TAG})*\}}")


def fill(placeholder: re.Match[str]) -> str:
    name = re.sub(TAG, "", placeholder[1]).strip()
    if name not in values:
        raise KeyError(f"{input['values']} has no `{name}`.")
    text = f"{values[name]:,}" if isinstance(values[name], (int, float)) else str(values[name])
    return escape(text) + "".join(re.findall(TAG, placeholder[0]))


with ZipFile(input["template"]) as template:
    parts = {name: template.read(name) for name in template.namelist()}
for name, content in parts.items():
    if re.fullmatch(r"word/\w+\.xml", name):
        parts[name] = PLACEHOLDER.sub(fill, content.decode()).encode()
with ZipFile(input["to"], "w", ZIP_DEFLATED) as report:
    for name, content in parts.items():
        report.writestr(name, content)

documents.read(input["to"])["pages"][0]["text"]
