// A script, with colours and line numbers.

// Each adds to the global `Prism`.
import "prismjs/components/prism-core.js";
import "prismjs/components/prism-clike.js";
import "prismjs/components/prism-javascript.js";
import "prismjs/components/prism-python.js";
import { useMemo } from "preact/hooks";

import { useMore } from "./parts";
import { Text } from "./text";

/** Prism's patterns are slow on long lines. */
const MAX_COLOURED = 50_000;

type Piece = { kind: string; text: string };

function flatten(stream: Prism.TokenStream, kind = ""): Piece[] {
  if (typeof stream === "string") return [{ kind, text: stream }];
  return Array.isArray(stream) ? stream.flatMap((it) => flatten(it, kind)) : flatten(stream.content, stream.type);
}

function linesOf(code: string, language: string): Piece[][] {
  const grammar = code.length <= MAX_COLOURED && Prism.languages[language];
  const lines: Piece[][] = [[]];
  for (const { kind, text } of flatten(grammar ? Prism.tokenize(code, grammar) : code)) {
    for (const [at, part] of text.split("\n").entries()) {
      if (at > 0) lines.push([]);
      lines.at(-1)?.push({ kind, text: part });
    }
  }
  return lines;
}

export function Source({ code, language, marked }: { code: string; language: string; marked?: number | null }) {
  const [lines, more] = useMore(useMemo(() => linesOf(code.trimEnd(), language), [code, language]));
  return (
    <>
      <ol class="source">
        {lines.map((pieces, at) => (
          <li key={at} class={at + 1 === marked ? "marked" : ""}>
            <code>
              {pieces.map(({ kind, text }, place) => (
                <span key={place} data-token={kind}>
                  <Text of={text} />
                </span>
              ))}
            </code>
          </li>
        ))}
      </ol>
      {more}
    </>
  );
}
