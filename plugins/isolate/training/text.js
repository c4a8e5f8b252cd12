// Taking text apart and putting it together.

let log = "";
for (let n = 0; n < 5000; n++) {
  const level = n % 10 ? "INFO" : "Error";
  log += `2026-03-${String((n % 28) + 1).padStart(2, "0")} ${level} GET /api/v1/items/${n}?q=a_b took ${n % 977}ms\n`;
}

const rows = [];
for (const line of log.trim().split("\n")) {
  const [, day, level, path, time] = /^\d+-\d+-(\d\d) (\w+) [A-Z]+ (\S+) took (\d+)ms$/.exec(line);
  if (line.includes("items") && path.startsWith("/api") && !/warn|fatal/i.test(line)) {
    rows.push([Number(day), level.toLowerCase(), path.slice(path.indexOf("/", 1)), parseInt(time, 10)].join(","));
  }
}

const words = log.match(/[a-z]+/gi).map((word) => word[0].toUpperCase() + word.substring(1));
const renamed = log.replace(/_(\w)/g, (_, letter) => letter.toUpperCase()).replaceAll("GET", "PUT");
const numbers = [...renamed.matchAll(/\b(\d+)ms/g)].map((match) => (match[1] / 7).toFixed(2));

let [hash, depth] = [0, 0];
for (let at = 0; at < 60_000; at++) {
  hash = (hash * 31 + log.charCodeAt(at)) | 0;
  if (log[at] === "/") depth++;
}
for (const character of "naïve 語 ".repeat(1000)) depth += character.length;
rows.join("\n").length + words.join(" ").length + numbers.length + hash + depth;
