// A diff, side by side. Every line of it is shown, but for hashes and the bytes of a binary file.

import { diffWordsWithSpace } from "diff";
import { useMemo } from "preact/hooks";

import { Note, useMore } from "./parts";
import { Inline, Text } from "./text";
import type { Difference } from "./types";

type Line = { number: number; text: string };
type Pair = { before?: Line; after?: Line; isChanged: boolean };
type Row = Pair | { kind: "file" | "remark"; text: string };

function rowsOf(diff: string): Row[] {
  const rows: Row[] = [];
  let [before, after, part] = [0, 0, "heading"];
  // The latest removed lines, and how many of them have an added one beside them.
  let [open, opened]: [Pair[], number] = [[], 0];
  for (const line of diff.split("\n")) {
    const [sign, text, hunk] = [line[0], line.slice(1), /^@@ -(\d+)\S* \+(\d+)/.exec(line)];
    if (sign !== "-" && sign !== "+") [open, opened] = [[], 0];
    if (line.startsWith("diff --git ")) {
      rows.push({ kind: "file", text: /^diff --git a\/(.*) b\/\1$/.exec(line)?.[1] ?? line.slice(11) });
      part = "heading";
    } else if (hunk) {
      if (part === "lines") rows.push({ kind: "remark", text: "⋯" });
      [before, after, part] = [Number(hunk[1]), Number(hunk[2]), "lines"];
    } else if (part === "lines" && sign === " ") {
      rows.push({ before: { number: before++, text }, after: { number: after++, text }, isChanged: false });
    } else if (part === "lines" && sign === "-") {
      const pair = { before: { number: before++, text }, isChanged: true };
      open.push(pair);
      rows.push(pair);
    } else if (part === "lines" && sign === "+") {
      const [added, beside] = [{ number: after++, text }, opened < open.length && open[opened++]];
      if (beside) beside.after = added;
      else rows.push({ after: added, isChanged: true });
    } else if (line.includes(" ") && !/^(index|---|\+\+\+|literal) /.test(line)) {
      rows.push({ kind: "remark", text: line });
    }
  }
  return rows;
}

function Sides({ before, after, isChanged }: Pair) {
  const words = isChanged && before && after && diffWordsWithSpace(before.text, after.text, { maxEditLength: 24 });
  function side(line: Line | undefined, kind: "removed" | "added") {
    const own = words ? words.filter((it) => it[kind] || !(it.added || it.removed)) : undefined;
    const marked = own?.map((it, at) => {
      const text = <Text key={at} of={it.value} />;
      return it[kind] ? <mark key={at}>{text}</mark> : text;
    });
    const Tag = !isChanged || !line ? "span" : kind === "added" ? "ins" : "del";
    return (
      <div class={`side ${kind} ${line ? "" : "empty"}`} data-number={line?.number}>
        <Tag>{marked ?? <Text of={line?.text ?? ""} />}</Tag>
      </div>
    );
  }
  return <div class={isChanged ? "pair changed" : "pair"}>{[side(before, "removed"), side(after, "added")]}</div>;
}

export function Diff({ diff, skipped = [], warning }: Partial<Difference> & { diff: string }) {
  const [rows, more] = useMore(useMemo(() => rowsOf(diff), [diff]));
  const show = (row: Row, at: number) =>
    "kind" in row ? (
      <div key={at} class={row.kind}>
        <Text of={row.text} />
      </div>
    ) : (
      <Sides key={at} {...row} />
    );
  return (
    <>
      {rows.length > 0 && <div class="diff">{rows.map(show)}</div>}
      {more}
      {skipped.length > 0 && (
        <p class="quiet">
          Not shown, as secret, too large or changed since: <Inline of={skipped.join(", ")} />
        </p>
      )}
      {warning && <Note of={warning} />}
    </>
  );
}
