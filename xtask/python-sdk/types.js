// TypeScript's types, names and descriptions, as Python's.

import { snake } from "./declarations.js";

/** @import { Declarations, Member, Node } from "./declarations.js" */

const KEYWORDS = ["continue", "from"];
const PATHS = ["cwd", "from", "parts", "path", "paths", "to"];
/** Numbers are whole, apart from these. */
const FRACTIONS = /(Ms|Sec|_ms|Time|Cell)$/;

/** @type {Record<string, string>} */
const SIMPLE = {
  TSBooleanKeyword: "bool",
  TSNeverKeyword: "NoReturn",
  TSNullKeyword: "None",
  TSStringKeyword: "str",
  TSVoidKeyword: "None",
};

/** @type {Record<string, string>} Those that Python has in another shape. */
const OWN = {
  ActionId: "str",
  Bytes: "builtins.bytes",
  Content: "Any",
  CsvRow: "Any",
  Data: "str | builtins.bytes",
  E: "str",
  Encoding: "str",
  Headers: "Mapping[str, str]",
  HeadersInit: "Mapping[str, str]",
  Id: "str",
  ParsedPath: "dict[str, str]",
  Partial: "Mapping[str, str]",
  RegExp: "re.Pattern[str]",
  Rows: "Iterable[Any]",
  StopWatching: "Callable[[], None]",
  Uint8Array: "builtins.bytes",
};

/** @param {string} name */
export const title = (name) => name.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());

/** @param {string} name */
export const methodName = (name) => (KEYWORDS.includes(name) ? `${name}_` : snake(name));

/** @param {string} name Of a parameter. */
export const identifier = (name) => (name === "bytes" ? "data" : methodName(name));

/**
 * @param {string} description
 * @returns {string[]}
 */
export function docstring(description) {
  const text = description
    .replace(/ ?An integer over 2\^53 is a BigInt\.| For its text, use .*/g, "")
    .replace("Text, bytes or URLSearchParams. A plain object or an array", "Text or bytes. A dict or a list")
    .replace("`for (const row of csv.rows(await fs.stream(path)))`", "`for row in csv.rows(fs.stream(path))`")
    .replace("await tools.NAME(input)", "tools.NAME(**input)")
    .replace("while the script runs", "while the script sleeps")
    .replace("Give it back as the options", "Give it back with `**`")
    .replace(/\b[a-z]+[A-Z]\w*/g, snake)
    .replace(/\b[Nn]ull\b/g, "None")
    .replace(/\b(reject|throw)(s?)\b/g, "raise$2")
    .replace("Resolves", "Returns")
    .replace("RegExp", "compiled pattern")
    .replaceAll("\\", "\\\\")
    .trim();
  if (!text) return [];
  const lines = text.split("\n");
  if (lines.length === 1) return [`"""${text}${text.endsWith('"') ? " " : ""}"""`];
  return [`"""${lines[0]}`, ...lines.slice(1), '"""'];
}

export class Types {
  /** @type {Map<string, string>} By name. */
  #definitions = new Map();

  /**
   * @param {Declarations} declarations
   * @param {(member: Member, context: string) => string[]} declareMethod
   */
  constructor(declarations, declareMethod) {
    this.declarations = declarations;
    this.declareMethod = declareMethod;
  }

  definitions() {
    return this.#definitions.values();
  }

  /** @param {string} type */
  optional(type) {
    return type === "Any" || type.endsWith("| None") ? type : `${type} | None`;
  }

  /**
   * @param {Node} type
   * @param {string} name For an object type that has none.
   */
  ofResult(type, name) {
    return this.#of(type, name, false);
  }

  /**
   * @param {Node} type
   * @param {string} name
   * @param {string} parameter
   */
  ofInput(type, name, parameter) {
    const written = this.#of(type, name, true);
    return PATHS.includes(parameter) ? written.replace(/^(Iterable\[)?str\b/, "$1StrPath") : written;
  }

  /**
   * @param {Node} type
   * @param {string} name
   * @param {boolean} isInput
   * @returns {string}
   */
  #of(type, name, isInput) {
    const of = (/** @type {Node} */ part) => this.#of(part, name, isInput);
    const [first, second] = type.typeArguments?.params ?? [];
    switch (type.type) {
      case "TSNumberKeyword":
        return FRACTIONS.test(name) ? "float" : "int";
      case "TSLiteralType":
        return `Literal[${type.literal.value === true ? "True" : JSON.stringify(type.literal.value)}]`;
      case "TSArrayType":
        return `${isInput ? "Iterable" : "builtins.list"}[${of(type.elementType)}]`;
      case "TSTypeOperator":
        return of(type.typeAnnotation);
      case "TSFunctionType":
        return `Callable[[${type.params.map((/** @type {Node} */ it) => of(it.typeAnnotation.typeAnnotation))}], object]`;
      case "TSUnionType":
        return this.#union(type, name, isInput);
      case "TSTypeLiteral":
      case "TSIntersectionType":
        return this.#object(name, this.declarations.membersOf(type) ?? [], "", isInput);
      case "TSTypeReference":
        break;
      default:
        return SIMPLE[type.type] ?? "Any";
    }
    const referred = type.typeName.name;
    const declared = this.declarations.named.get(referred);
    if (referred in OWN) return OWN[referred];
    if (referred === "Promise") return of(first);
    if (referred === "Iterable") return `Iterable[${of(first)}]`;
    if (referred === "IteratorObject") return `Iterator[${of(first)}]`;
    if (referred === "Record") return `${isInput ? "Mapping" : "dict"}[str, ${of(second)}]`;
    const members = this.declarations.membersOf(type);
    if (members)
      return this.#object(declared ? referred : name, members, this.declarations.descriptions.get(declared), isInput);
    if (!declared) return "Any";
    const meaning = this.#of(declared.typeAnnotation, referred, isInput);
    if (meaning === "Any") return meaning;
    this.#definitions.set(referred, `${referred}: TypeAlias = ${meaning}`);
    return referred;
  }

  /**
   * The objects in it are one type, so that a script can read any of their keys.
   *
   * @param {Node} type
   * @param {string} name
   * @param {boolean} isInput
   */
  #union(type, name, isInput) {
    /** @type {Node[]} */
    const choices = type.types.flatMap((/** @type {Node} */ it) => (it.type === "TSUnionType" ? it.types : [it]));
    const objects = choices.filter((it) => this.declarations.membersOf(it));
    if (objects.length === 1 && this.declarations.membersOf(objects[0])?.length === 0) choices.pop();
    const isMerged = new Set(objects.map((it) => it.typeName?.name ?? it)).size > 1;
    const each = choices.filter((it) => !isMerged || !objects.includes(it)).map((it) => this.#of(it, name, isInput));
    if (isMerged) each.unshift(this.#object(name, this.declarations.membersOfAny(type), "", isInput));
    if (each.includes("Any")) return "Any";
    return [...new Set(each)]
      .join(" | ")
      .replaceAll("] | Literal[", ", ")
      .replace(/^None \| (.*)/, "$1 | None");
  }

  /**
   * What a script gives is any mapping, since a type checker takes few dicts for a TypedDict.
   *
   * @param {string} name
   * @param {Member[]} members
   * @param {string | undefined} description
   * @param {boolean} isInput
   */
  #object(name, members, description = "", isInput) {
    if (isInput && name !== "WatchEvent") {
      const keys = members.map((it) => snake(it.name) + (it.isOptional ? "?" : "")).join(", ");
      return `Annotated[Mapping[str, Any], "{${keys}}"]`;
    }
    if (this.#definitions.has(name)) return name;
    this.#definitions.set(name, "");
    const isProtocol = members.some((member) => member.isMethod);
    const lines = members.flatMap((member) => {
      if (member.isMethod) return ["", ...this.declareMethod(member, name)];
      const type = this.ofResult(member.type, name + title(member.name));
      const field = `${snake(member.name)}: ${member.isOptional ? `NotRequired[${type}]` : type}`;
      return [field, ...docstring(member.description)];
    });
    if (name === "FileStream") lines.push("", "def __iter__(self) -> Iterator[builtins.bytes]: ...");
    const body = [...docstring(description), ...lines].map((line) => line && `    ${line}`);
    this.#definitions.delete(name);
    const rest = [`(${isProtocol ? "Protocol" : "TypedDict"}):`, ...body].join("\n");
    const twin = this.#definitions.entries().find(([other, text]) => text === `class ${other}${rest}`);
    if (!twin) this.#definitions.set(name, `class ${name}${rest}`);
    return twin?.[0] ?? name;
  }
}
