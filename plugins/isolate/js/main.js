// The JavaScript runtime. `src/run.rs` calls these exports.

import "./globals/index.js";
import "./helpers.js";

export { checkHandled, describe, describeUncompiled, issue, rejected } from "./faults.js";
export { receiptOf, turn } from "./loop.js";
export { resolveImport } from "./modules.js";
export { serialize } from "./result.js";
