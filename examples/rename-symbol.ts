// Renames an identifier in every matching file, as one change that `turnbox undo` can reverse.
//   turnbox run examples/rename-symbol.ts --input '{"from": "getUser", "to": "findUser", "glob": "src/**"}' --dry-run

import { fs } from "@arg/sdk";

interface Options {
  from: string;
  to: string;
  glob?: string;
}

export default async function rename({ from, to, glob = "**/*" }: Options): Promise<Record<string, number>> {
  const hits = await fs.search(from, { include: glob, caseSensitive: true });
  const files = await fs.readMany([...new Set(hits.map((hit) => hit.path))]);
  const word = new RegExp(`(?<![\\w$])${RegExp.escape(from)}(?![\\w$])`, "g");

  const edits = files.flatMap((file) => {
    if (file.error) throw new Error(file.error.message);
    const count = file.content.match(word)?.length;
    // With `baseRevision`, a file that has changed since it was read stops the whole change.
    return count ? { ...file, content: file.content.replace(word, () => to), baseRevision: file.revision, count } : [];
  });
  await fs.writeMany(edits);
  return Object.fromEntries(edits.map((edit) => [edit.path, edit.count]));
}
