// Counts the errors of each day in logs/, gzipped or not, draws them as errors.png, and shows that to the model.
//   turnbox run examples/log-chart.ts

import { fs, gzip, image, xml } from "@arg/sdk";

const errors = new Map<string, number>();
for (const file of await fs.readMany(await fs.glob("logs/**/*.{log,gz}"), { encoding: "bytes" })) {
  if (file.error) throw new Error(file.error.message);
  const text = new TextDecoder().decode(file.path.endsWith(".gz") ? gzip.decompress(file.content) : file.content);
  for (const [, day] of text.matchAll(/^(\d{4}-\d\d-\d\d).*\bERROR\b/gm)) errors.set(day, (errors.get(day) ?? 0) + 1);
}

const days = [...errors].sort();
const most = Math.max(...errors.values());
const bars = days.flatMap(([day, count], row) => {
  const [y, width] = [10 + row * 24, (400 * count) / most];
  return [
    { name: "text", attributes: { x: 10, y: y + 14 }, text: day },
    { name: "rect", attributes: { x: 100, y, width, height: 18, fill: "firebrick" } },
    { name: "text", attributes: { x: 106 + width, y: y + 14 }, text: count.toLocaleString() },
  ];
});
const chart = image.fromSvg(
  xml.stringify({
    name: "svg",
    attributes: { xmlns: "http://www.w3.org/2000/svg", width: 580, height: 14 + days.length * 24 },
    children: [{ name: "rect", attributes: { width: "100%", height: "100%", fill: "white" } }, ...bars],
  }),
);
await fs.write("errors.png", chart);
image.show(chart);

export default Object.fromEntries(days);
