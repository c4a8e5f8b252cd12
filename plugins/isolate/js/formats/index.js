// The SDK's formats. Each function runs in a library beside the isolate, and costs no call.

export { gzip, tar, zip } from "./archives.js";
export { csv } from "./csv.js";
export { html } from "./html.js";
export { image } from "./image.js";
export { sqlite } from "./sqlite.js";
export { diff, toml, xml, yaml } from "./text.js";
export { xlsx } from "./xlsx.js";
