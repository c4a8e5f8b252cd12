// Builds the package from a clone, as npm does for `npm install git+URL`. It needs Rust.

import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const profile = process.env.TURNBOX_PROFILE ?? "release";

execFileSync(
  "cargo",
  ["install", "--locked", "--force", "--no-track", "--profile", profile, "--path", "host", "--root", here],
  {
    stdio: ["ignore", "inherit", "inherit"],
  },
);
