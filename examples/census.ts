// Counts the lines of each kind of source file, writes them to census.md, and reports the totals.
//   turnbox run examples/census.ts

import { fs, path } from "@arg/sdk";

const LANGUAGES: Record<string, string> = {
  ".c": "C",
  ".go": "Go",
  ".js": "JavaScript",
  ".py": "Python",
  ".rs": "Rust",
  ".ts": "TypeScript",
  ".wit": "WIT",
};

const paths = await fs.glob(`**/*{${Object.keys(LANGUAGES).join(",")}}`);
const files = (await fs.readMany(paths)).flatMap((file) =>
  file.error ? [] : { language: LANGUAGES[path.extname(file.path)], lines: file.content.trimEnd().split("\n").length },
);
const rows = [...Map.groupBy(files, (file) => file.language)]
  .map(([language, own]) => ({ language, files: own.length, lines: own.reduce((sum, file) => sum + file.lines, 0) }))
  .sort((a, b) => b.lines - a.lines);

const table = rows.map((row) => `| ${row.language} | ${row.files} | ${row.lines.toLocaleString("en-US")} |\n`);
await fs.write("census.md", `| Language | Files | Lines |\n|---|---|---|\n${table.join("")}`);
console.table(rows);

export default `Counted ${files.length} files into census.md.`;
