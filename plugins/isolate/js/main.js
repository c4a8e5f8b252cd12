// The JavaScript runtime. `src/run.rs` calls these exports.

import "./globals/index.js";
import "./helpers.js";

export { parseExactly } from "../../../sdk-guest/js/json.js";
export { checkHandled, describe, describeUncompiled, issue, rejected } from "./faults.js";
export { trackMatches } from "./globals/regexp.js";
export { turn } from "./loop.js";
export { resolveImport } from "./modules.js";
export { serialize } from "./result.js";
export { importModule, moduleCode, moduleName } from "./workspace-modules.js";
