#!/usr/bin/env node
// `npx turnbox`.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { findBinary } from "./binary.ts";

function fail(error: Error): never {
  console.error(`turnbox: ${error.message}`);
  process.exit(1);
}

try {
  const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    // On Windows the console tells the child itself, and `kill` would give it no time to end its commands.
    process.on(signal, () => process.platform === "win32" || child.kill(signal));
  }
  child.on("error", fail);
  child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
} catch (error) {
  fail(error as Error);
}
