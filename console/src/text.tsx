// What an agent wrote is only ever text, and no character of it is hidden.

const INVISIBLE = /([[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]--[ \t\n]])/v;
/** Past this, marks are plain text: a page with millions of elements would hang. */
const MAX_MARKS = 500;

const nameOf = (character: string) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

export function Text({ of }: { of: string }) {
  const parts = of.split(INVISIBLE);
  const rest = parts.splice(MAX_MARKS * 2).map((part, at) => (at % 2 ? `‹${nameOf(part)}›` : part));
  const mark = (part: string, at: number) => (at % 2 ? <span class="invisible">{nameOf(part)}</span> : part);
  return <>{[...parts.map(mark), rest.join("")]}</>;
}

export const Block = ({ of }: { of: string }) => (
  <pre>
    <Text of={of} />
  </pre>
);

export const Inline = ({ of }: { of: string }) => (
  <code>
    <Text of={of} />
  </code>
);

function asText(value: unknown): string {
  if (typeof value === "string") return value;
  const line = JSON.stringify(value);
  return line.length <= 80 ? line : JSON.stringify(value, null, 2);
}

/** An object by its fields, so that a command or a file's content has its own lines. */
export function Value({ of }: { of: unknown }) {
  if (!of || typeof of !== "object" || Array.isArray(of) || !Object.keys(of).length) return <Block of={asText(of)} />;
  return (
    <dl class="fields">
      {Object.entries(of).flatMap(([name, value]) => [
        <dt key={`name ${name}`}>
          <Text of={name} />
        </dt>,
        <dd key={`value ${name}`}>
          <Block of={asText(value)} />
        </dd>,
      ])}
    </dl>
  );
}

/** One of the host's messages, which has names and commands between backticks. */
export const Message = ({ of }: { of: string }) => (
  <>
    {of.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? <Inline key={at} of={part} /> : <Text key={at} of={part} />))}
  </>
);
