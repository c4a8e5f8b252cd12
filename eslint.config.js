import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", "host/console", "host/packaged", "**/dist", "**/bindings", "**/.venv"] },
  js.configs.recommended,
  {
    files: ["bench/**", "clients/**", "sdk-guest/node/**", "tests/**", "xtask/**"],
    languageOptions: { globals: globals.node },
  },
  {
    files: ["examples/**", "plugins/**", "sdk-guest/**", "tests/**"],
    languageOptions: {
      globals: { ...globals["shared-node-browser"], Buffer: "readonly", input: "readonly" },
    },
    // The isolate's runtime is where these globals are defined.
    rules: { "no-redeclare": ["error", { builtinGlobals: false }] },
  },
];
