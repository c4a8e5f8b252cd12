// Finds the `turnbox` command that came with this package.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { TurnboxError } from "./types.ts";

const FILE = process.platform === "win32" ? "bin/turnbox.exe" : "bin/turnbox";
const PACKAGE = `@turnbox/${process.platform}-${process.arch}`;

/** Never one from the PATH, which could be another version, or in a workspace. */
export function findBinary(): string {
  if (process.env.TURNBOX_BINARY) return process.env.TURNBOX_BINARY;
  // An install from git builds its own.
  const built = fileURLToPath(new URL(`../${FILE}`, import.meta.url));
  if (existsSync(built)) return built;
  try {
    return createRequire(import.meta.url).resolve(`${PACKAGE}/${FILE}`);
  } catch {
    throw new TurnboxError(
      "unavailable",
      `The package ${PACKAGE}, which has the turnbox command, is not installed. Install it, and do not omit ` +
        "optional dependencies. If there is none for this system, build turnbox and set TURNBOX_BINARY to its path.",
    );
  }
}
