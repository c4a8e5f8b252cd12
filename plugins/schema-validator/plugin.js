// Checks the workspace's JSON files against a JSON Schema.

import { Validator } from "@cfworker/json-schema";
import { Failure, plugin, workspace } from "./turnbox.js";

/** @typedef {{ path: string, at: string, message: string }} Problem */

const MAX_PROBLEMS = 100;

/** The keywords whose errors only announce those further in. */
const SUMMARIES = ["properties", "items", "prefixItems", "$ref", "allOf"];

/** @type {[string, import("@cfworker/json-schema").SchemaDraft][]} */
const DRAFTS = [
  ["draft-04", "4"],
  ["draft-06", "7"],
  ["draft-07", "7"],
  ["2019-09", "2019-09"],
];

/**
 * @param {Validator} validator
 * @param {ReturnType<typeof workspace.readMany>[number]} file
 * @returns {Omit<Problem, "path">[]}
 */
function problemsOf(validator, file) {
  if (file.tag === "err") return [{ at: "", message: file.val.message }];
  let value;
  try {
    value = JSON.parse(String(file.val.content.val));
  } catch (error) {
    return [{ at: "", message: String(error) }];
  }
  const { errors } = validator.validate(value);
  const causes = errors.filter(({ keyword }) => !SUMMARIES.includes(keyword));
  return causes.map(({ instanceLocation, error }) => ({ at: decodeURI(instanceLocation.slice(1)), message: error }));
}

/** @param {{ schema: string | object, files: string }} input */
function validate({ schema, files }) {
  const definition = typeof schema === "string" ? JSON.parse(workspace.readJson(schema)) : schema;
  const draft = DRAFTS.find(([name]) => String(definition?.$schema).includes(name))?.[1] ?? "2020-12";
  const validator = new Validator(definition, draft, false);

  const paths = workspace.glob(files, undefined, []).filter((path) => path !== schema);
  if (paths.length === 0) throw new Failure("not_found", `No file matches ${files}. Check the glob.`);
  const problems = workspace
    .readMany(paths, "text")
    .flatMap((file, i) => problemsOf(validator, file).map((problem) => ({ path: paths[i], ...problem })));
  return {
    checked: paths.length,
    invalid: new Set(problems.map(({ path }) => path)).size,
    problems: problems.slice(0, MAX_PROBLEMS),
  };
}

const text = { type: "string" };

export const tools = plugin({
  name: "schema-validator",
  version: "0.1.0",
  capabilities: ["read"],
  tools: {
    validate_json: {
      description: "Checks JSON files against a JSON Schema, and says where each is wrong.",
      input: {
        properties: {
          schema: { type: ["string", "object"], description: "The schema, or the path of a file that holds it." },
          files: { ...text, description: "A path, or a glob such as config/**/*.json." },
        },
        required: ["schema", "files"],
        additionalProperties: false,
      },
      output: {
        type: "object",
        properties: {
          checked: { type: "integer" },
          invalid: { type: "integer" },
          problems: {
            type: "array",
            description: `The first ${MAX_PROBLEMS}. \`at\` is a JSON Pointer.`,
            items: {
              type: "object",
              properties: { path: text, at: text, message: text },
              required: ["path", "at", "message"],
            },
          },
        },
        required: ["checked", "invalid", "problems"],
      },
      run: validate,
    },
  },
});
