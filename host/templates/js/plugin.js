// A turnbox plugin. After a build, bindings/ has the types of everything that the host offers.
// Packages from npm are bundled in, as long as they need nothing of Node's.

import { plugin, workspace } from "./turnbox.js";

export const tools = plugin({
  name: "my-plugin",
  version: "0.1.0",
  capabilities: ["read"],
  tools: {
    my_plugin_count: {
      description: "Counts the words in a text file.",
      input: {
        properties: { path: { type: "string", description: "The file, relative to the workspace." } },
        required: ["path"],
        additionalProperties: false,
      },
      output: { type: "object", properties: { words: { type: "integer" } }, required: ["words"] },
      /** @param {{ path: string }} input */
      run: ({ path }) => ({ words: workspace.read(path).match(/\S+/g)?.length ?? 0 }),
    },
  },
});
