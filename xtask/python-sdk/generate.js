// Prints `arg_sdk/__init__.py`, or with `--stub` its declarations alone. Both are made from those of
// the JavaScript SDK.
//
// Each method keeps its name and its description, in snake case. Its options become keyword arguments,
// and it hands them all to the function of the same name in `arg_sdk/_bodies`.

import { Declarations, snake } from "./declarations.js";
import { Types, docstring, identifier, methodName, title } from "./types.js";

/** @import { Member, Node } from "./declarations.js" */

const declarations = await Declarations.read(["sdk-guest/js/api.d.ts", "sdk-guest/js/formats.d.ts"]);
const types = new Types(declarations, (member, context) => method(member, context, undefined));

const isStub = process.argv[2] === "--stub";

const STUB_START = `
class SdkError(Exception):
    """Why a call failed. Left uncaught, one from the host gives the run its code."""

    code: ErrorCode
    message: str

    def __init__(self, code: ErrorCode, message: str) -> None: ...
`;

/** @param {string} value */
const assigned = (value) => (isStub ? "" : ` = ${value}`);

const START = `\
# Generated from the SDK's declarations. Do not edit it.
"""What a script can reach.

Each method of \`fs\`, \`actions\`, \`auth\` and \`code\` is one call of the run's budget, and raises an
\`SdkError\`. The formats, such as \`csv\` and \`xlsx\`, cost no call.
"""

from __future__ import annotations

import builtins
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, NoReturn, NotRequired, Protocol, TypeAlias, TypedDict

${isStub ? STUB_START : "from . import _bodies\nfrom ._host import SdkError as SdkError"}

StrPath: TypeAlias = str | os.PathLike[str]
`;

/**
 * A last parameter that is an object of options stands for its members.
 *
 * @param {Node} parameter
 * @returns {{ members: Member[], hasFirst: boolean } | undefined}
 */
function optionsOf(parameter) {
  const type = parameter.typeAnnotation?.typeAnnotation;
  const members = type ? declarations.membersOfAny(type) : [];
  if (members.length === 0 || (parameter.name !== "options" && !members.every((it) => it.isOptional))) return undefined;
  // With a name of its own, it may be given in place of the object: it is then the first member.
  const hasFirst = parameter.name !== "options";
  return hasFirst && type.type !== "TSUnionType" ? undefined : { members, hasFirst };
}

/**
 * @param {Member} member
 * @param {string} context What the names of its types start with.
 * @param {string | undefined} body The function that it calls. With none, it is only declared.
 * @returns {string[]}
 */
function method({ name, type: signature, description }, context, body, isFunction = false) {
  /** @type {string[][]} */
  const [declared, handed, described] = [isFunction ? [] : ["self"], [], []];
  const own = context + title(name);
  /** @type {(name: string, type: Node, isOptional: boolean) => void} */
  const add = (given, type, isOptional) => {
    const [named, annotation] = [identifier(given), types.ofInput(type, own + title(given), given)];
    declared.push(isOptional ? `${named}: ${types.optional(annotation)} = None` : `${named}: ${annotation}`);
    handed.push(`${named}=${named}`);
  };

  for (const parameter of signature.params) {
    const type = parameter.typeAnnotation.typeAnnotation;
    const options = parameter === signature.params.at(-1) ? optionsOf(parameter) : undefined;
    if (parameter.type === "RestElement") {
      declared.push(`*${parameter.argument.name}: ${types.ofInput(type.elementType, own, "path")}`);
      handed.push(`*${parameter.argument.name}`);
    } else if (options) {
      const taken = signature.params.map((/** @type {Node} */ it) => it.name);
      const members = options.members.filter((it) => it.name === parameter.name || !taken.includes(it.name));
      const isRequired = (/** @type {Member} */ it) => !it.isOptional && !parameter.optional;
      const positional = options.hasFirst ? members.slice(0, 1) : members.filter(isRequired);
      for (const it of positional) add(it.name, it.type, !isRequired(it));
      const keywords = members.filter((it) => !positional.includes(it));
      if (keywords.length > 0) declared.push("*");
      for (const it of keywords) add(it.name, it.type, true);
      for (const it of members) if (it.description) described.push(`${identifier(it.name)}: ${it.description}`);
    } else add(parameter.name, type, parameter.optional);
  }

  const result = types.ofResult(signature.returnType.typeAnnotation, `${own}Result`);
  const call = `${body}(${handed.join(", ")})`;
  return [
    `def ${methodName(name)}(${declared.join(", ")}) -> ${result}:`,
    ...docstring([description, described.join("\n")].filter(Boolean).join("\n\n")).map((line) => `    ${line}`),
    `    ${body === undefined || isStub ? "..." : ["None", "NoReturn"].includes(result) ? call : `return ${call}`}`,
  ];
}

/**
 * @param {Member} constant
 * @returns {string[]}
 */
function namespace(constant) {
  const { name, type, description } = constant;
  if (type.type === "TSFunctionType") return method(constant, "", `_bodies.${name}`, true);
  const members = name === "tools" || type.typeName?.name === "Unsupported" ? [] : declarations.membersOf(type);
  if (!members?.length) return [`${name}: Any${assigned(`_bodies.${name}`)}`, ...docstring(description)];

  const lines = members.flatMap((member) => {
    const body = `_bodies.${name}.${methodName(member.name)}`;
    if (member.isMethod) return ["", ...method(member, title(name), body)];
    return ["", `${snake(member.name)}: str${assigned(body)}`];
  });
  const indented = [...docstring(description), ...lines].map((line) => line && `    ${line}`);
  return [`class _${title(name)}:`, ...indented, "", "", `${name}: _${title(name)}${assigned(`_${title(name)}()`)}`];
}

const namespaces = declarations.constants.map((constant) => namespace(constant).join("\n"));
process.stdout.write(`${[START.trimEnd(), ...types.definitions(), ...namespaces].join("\n\n\n")}\n`);
