// The SDK's TypeScript declarations, as lists of members.

import { readFile } from "node:fs/promises";

import { parsers } from "prettier/plugins/typescript";

/** @typedef {any} Node One of ESTree's. */
/** @typedef {{ name: string, type: Node, isOptional: boolean, isMethod: boolean, description: string }} Member */

/** What only JavaScript has use for. */
const LEFT_OUT = ["arrayBuffer", "bodyUsed", "clone", "constructor", "href", "posix", "signal", "toNamespacedPath"];

/** @param {string} name */
export const snake = (name) => name.replace(/[A-Z]+/g, (capitals) => `_${capitals.toLowerCase()}`);

export class Declarations {
  /** @type {Member[]} */
  constants = [];
  /** @type {Map<string, Node>} Aliases, interfaces and classes. */
  named = new Map();
  /** @type {Map<Node, string>} */
  descriptions = new Map();

  /** @param {string[]} paths */
  static async read(paths) {
    const all = new Declarations();
    for (const path of paths) {
      const text = await readFile(path, "utf8");
      const tree = await parsers.typescript.parse(text, /** @type {any} */ ({ filepath: path }));
      all.#describe(tree, tree.comments, text);
      for (const exported of tree.body.find((/** @type {Node} */ it) => it.type === "TSModuleDeclaration").body.body) {
        const { declaration } = exported;
        const description = all.descriptions.get(exported) ?? "";
        all.descriptions.set(declaration, description);
        const id = declaration.declarations?.[0].id;
        if (!id) all.named.set(declaration.id.name, declaration);
        else all.constants.push({ ...all.#member({ ...id, key: id }), description });
      }
    }
    return all;
  }

  /**
   * Notes the comment that stands just before each node.
   *
   * @param {Node} node
   * @param {Node[]} comments
   * @param {string} text
   */
  #describe(node, comments, text) {
    const start = node.range?.[0];
    const comment = comments.findLast((it) => it.range[1] <= start);
    if (comment?.value.startsWith("*") && text.slice(comment.range[1], start).trim() === "") {
      this.descriptions.set(node, comment.value.replace(/^\s*\* ?/gm, "").trim());
    }
    for (const [key, child] of Object.entries(node)) {
      if (child && typeof child === "object" && !["comments", "range", "loc", "tokens"].includes(key)) {
        this.#describe(child, comments, text);
      }
    }
  }

  /**
   * @param {Node} node
   * @returns {Member}
   */
  #member(node) {
    const isMethod = node.type === "TSMethodSignature" || node.type === "MethodDefinition";
    return {
      name: node.key.name,
      type: isMethod ? (node.value ?? node) : node.typeAnnotation.typeAnnotation,
      isOptional: Boolean(node.optional),
      isMethod,
      description: this.descriptions.get(node) ?? "",
    };
  }

  /** @param {Node[]} nodes */
  #members(nodes) {
    const isKept = (/** @type {Member} */ { name, type, isMethod }) =>
      !LEFT_OUT.includes(name) &&
      type.type !== "TSUndefinedKeyword" &&
      // Python has `open` itself.
      !(isMethod && name === "open" && type.params[0]?.type === "RestElement");
    const named = nodes.filter((node) => node.key && !node.computed && !LEFT_OUT.includes(node.key.name));
    return named.map((node) => this.#member(node)).filter(isKept);
  }

  /**
   * The members of an object type. Undefined for any other type.
   *
   * @param {Node} type
   * @returns {Member[] | undefined}
   */
  membersOf(type) {
    const [first, second] = type.typeArguments?.params ?? [];
    switch (type.type) {
      case "TSTypeLiteral":
        return this.#members(type.members);
      case "TSIntersectionType":
        return type.types.flatMap((/** @type {Node} */ part) => this.membersOfAny(part));
      case "TSTypeAliasDeclaration":
        return this.membersOf(type.typeAnnotation);
      case "TSInterfaceDeclaration":
      case "ClassDeclaration": {
        const inherited = (type.extends ?? []).flatMap(
          (/** @type {Node} */ base) => this.#ofName(base.expression.name) ?? [],
        );
        return [...this.#members(type.body.body), ...inherited];
      }
      case "TSTypeReference":
        if (type.typeName.name !== "Omit") return this.#ofName(type.typeName.name);
        return this.membersOf(first)?.filter((member) => member.name !== second.literal.value);
      default:
        return undefined;
    }
  }

  /** @param {string} name */
  #ofName(name) {
    // This is the one type parameter that stands for options.
    const declared = this.named.get(name === "O" ? "CsvOptions" : name);
    return declared && this.membersOf(declared);
  }

  /**
   * The members of all the objects in a union. One that only some of them have is optional.
   *
   * @param {Node} type
   * @returns {Member[]}
   */
  membersOfAny(type) {
    if (type.type !== "TSUnionType") return this.membersOf(type) ?? [];
    /** @type {Member[][]} */
    const choices = type.types.map((/** @type {Node} */ it) => this.membersOf(it)).filter(Boolean);
    return [...Map.groupBy(choices.flat(), (member) => snake(member.name)).values()].map((all) => ({
      ...all[0],
      type: { type: "TSUnionType", types: all.map((member) => member.type) },
      isOptional: all.length < choices.length || all.some((member) => member.isOptional),
    }));
  }
}
