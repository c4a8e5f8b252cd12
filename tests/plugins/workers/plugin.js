// The same tools as in each other language here.

import { config, picture, plugin, runCommand, store, workspace } from "./turnbox.js";

export const tools = plugin({
  name: "my-words",
  version: "0.1.0",
  capabilities: ["read"],
  tools: {
    fetch: {
      description: "Gives the status, and the name in the response.",
      hosts: ["GET {{config:url}}"],
      secrets: ["key"],
      async run({ text }) {
        const response = await fetch(text, { headers: { "X-Key": "{{secret:key}}" } });
        return [response.status, (await response.json()).name];
      },
    },
    count: {
      description: "Counts its calls.",
      run() {
        store.set("count", (store.get("count") ?? 0) + 1);
        console.log("counted", store.get("count"));
        return [store.get("count"), config("greeting")];
      },
    },
    copy: {
      description: "Copies a file to `copy`.",
      capabilities: ["write"],
      run({ text }) {
        const val = workspace.readBytes(text);
        workspace.write("copy", { tag: "bytes", val }, { tag: "any" });
        return picture(val);
      },
    },
    command: { description: "Runs a command.", capabilities: ["shell"], run: ({ text }) => runCommand(text).stdout },
    crash: {
      description: "Crashes.",
      run: function crash() {
        throw new Error("gave up");
      },
    },
  },
});
