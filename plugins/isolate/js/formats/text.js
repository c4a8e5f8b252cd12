// The formats that are text: YAML, TOML, XML and diffs.

import { system } from "turnbox:native";
import { array, flag, object, optionalString, options, string } from "../../../../sdk-guest/js/arguments.js";
import { json } from "../../../../sdk-guest/js/json.js";
import { optionalCount, textOrBytes } from "./input.js";
import { functions } from "./functions.js";
import { issue } from "../faults.js";

/** @type {(source: unknown, given: unknown) => any[]} */
const parseAll = (source, given) =>
  system.compute("formats", "yaml.parse", textOrBytes(source, "text"), flag(options(given, "tags").tags, "tags"));

/** @type {typeof import("@arg/sdk").yaml} */
export const yaml = functions("yaml", {
  parse(source, given) {
    const documents = parseAll(source, given).filter((document) => document !== null);
    if (documents.length <= 1) return documents[0] ?? null;
    const message = `The YAML has ${documents.length} documents, with --- between them. Use yaml.parseAll.`;
    throw issue("bad_request", message);
  },
  parseAll,
  stringify: (value) => system.compute("formats", "yaml.stringify", json(value, "value")),
});

/** @type {typeof import("@arg/sdk").toml} */
export const toml = functions("toml", {
  parse: (source) => system.compute("formats", "toml.parse", textOrBytes(source, "text")),
  stringify: (value) => system.compute("formats", "toml.stringify", json(object(value, "value"), "value")),
});

/**
 * @param {unknown} given
 * @returns {import("@arg/sdk").XmlElement}
 */
function element(given) {
  if (typeof given === "string") return { name: "#text", attributes: {}, children: [], text: given.toWellFormed() };
  const { name, attributes, children, text } = options(
    object(given, "element"),
    "name",
    "attributes",
    "children",
    "text",
  );
  const present = Object.entries(object(attributes ?? {}, "attributes")).filter(([, value]) => value != null);
  return {
    name: string(name, "name"),
    attributes: Object.fromEntries(present.map(([key, value]) => [key, String(value).toWellFormed()])),
    children: array(children ?? [], "children").map(element),
    text: String(text ?? "").toWellFormed(),
  };
}

/** @type {typeof import("@arg/sdk").xml} */
export const xml = functions("xml", {
  parse: (source) => system.compute("formats", "xml.parse", textOrBytes(source, "text"), typeof source === "string"),
  stringify: (root) => system.compute("formats", "xml.stringify", element(root)),
});

/** @type {typeof import("@arg/sdk").diff} */
export const diff = functions("diff", {
  unified(before, after, given) {
    const { path, context } = options(given, "path", "context");
    const [name, lines] = [optionalString(path, "path") ?? "file", optionalCount(context, "context") ?? 3];
    return system.compute("formats", "diff.unified", string(before, "before"), string(after, "after"), name, lines);
  },
});
