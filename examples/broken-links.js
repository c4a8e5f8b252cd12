// Lists the links in Markdown files that lead to no file. It only reads.
//   turnbox run examples/broken-links.js --access read-only

import { fs, path } from "@arg/sdk";

const [files, folders, hits] = await Promise.all([
  fs.glob("**/*"),
  fs.glob("**/*/"),
  fs.search("](", { include: "*.md" }),
]);
const known = new Set([".", ...files, ...folders]);

/**
 * @param {string} page
 * @param {string} href
 */
function isBroken(page, href) {
  const url = new URL(href, `file:///${page}`);
  return url.protocol === "file:" && !known.has(path.relative("/", decodeURIComponent(url.pathname)) || ".");
}

export default hits.flatMap(({ path: page, line, text }) =>
  Array.from(text.matchAll(/\]\(([^)\s]+)/g), ([, href]) => href)
    .filter((href) => isBroken(page, href))
    .map((href) => `${page}:${line}: ${href}`),
);
