// `formats.js JOB FILE`: sums a column as a Node script would.

import { createReadStream, readFileSync } from "node:fs";

const [job, file] = process.argv.slice(2);
let sum = 0;

if (job === "csv") {
  const { default: papa } = await import("papaparse");
  /** @param {{ data: Record<string, string>[] }} batch */
  const chunk = ({ data }) => data.forEach((row) => (sum += Number(row.amount)));
  await new Promise((complete) => papa.parse(createReadStream(file, "utf8"), { header: true, chunk, complete }));
} else {
  const { load } = await import("js-yaml");
  for (const { replicas } of /** @type {{ replicas: number }[]} */ (load(readFileSync(file, "utf8")))) sum += replicas;
}
console.log(Math.round(sum));
