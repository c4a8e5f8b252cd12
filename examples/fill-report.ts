// Fills each {{name}} in a Word template from a YAML file, and keeps the template's layout.
//   turnbox run examples/fill-report.ts --input '{"template": "template.docx", "values": "q3.yaml", "to": "q3.docx"}'

import { documents, fs, yaml, zip } from "@arg/sdk";

const values = yaml.parse(await fs.readBytes(input.values));

/** Word may split a placeholder over several runs of text, so tags can stand anywhere inside one. */
const PLACEHOLDER = /\{(?:<[^>]*>)*\{((?:<[^>]*>|[^<{}])+)\}(?:<[^>]*>)*\}/g;

function fill(placeholder: string, inside: string): string {
  const name = inside.replace(/<[^>]*>/g, "").trim();
  if (!Object.hasOwn(values, name)) throw new Error(`${input.values} has no \`${name}\`.`);
  const text = values[name].toLocaleString().replace(/[&<>]/g, (mark: string) => `&#${mark.charCodeAt(0)};`);
  return text + (placeholder.match(/<[^>]*>/g) ?? []).join("");
}

const parts = zip.read(await fs.readBytes(input.template)).map(({ path, bytes }) => ({
  path,
  content: /^word\/\w+\.xml$/.test(path) ? new TextDecoder().decode(bytes).replace(PLACEHOLDER, fill) : bytes,
}));
await fs.write(input.to, zip.write(parts));

export default (await documents.read(input.to)).pages[0].text;
