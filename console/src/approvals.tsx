// The questions that wait. One is answered on a page of its own, where no other can slide under the pointer.

import { useState } from "preact/hooks";

import { linkTo, once, pathOf, post, useGet } from "./api";
import { Diff } from "./diff";
import { Empty, Facts, Note, Page, Section, Table, Time, useAction, When } from "./parts";
import { Source } from "./source";
import { Inline, Message, Text, Value } from "./text";
import type { Approval } from "./types";

type Listed = Pick<Approval, "id" | "agent" | "call" | "asked"> & { about: string };

export function Approvals() {
  const loaded = useGet<{ approvals: Listed[]; total: number }>("approvals");
  const columns = {
    Call: (it: Listed) => (
      <a href={linkTo(["approvals", it.id])}>
        <Text of={it.call} />
      </a>
    ),
    About: (it: Listed) => <Inline of={it.about} />,
    Agent: (it: Listed) => it.agent,
    Asked: (it: Listed) => <Time of={it.asked} />,
  };
  return (
    <Page title="Approvals">
      <When loaded={loaded}>
        {({ approvals, total }) => (
          <>
            {total > 0 && <Table of={approvals} id={(it) => it.id} columns={columns} />}
            {total > approvals.length && <Note of={`These are the oldest of ${total}.`} />}
            {total === 0 && (
              <Empty of="Nothing waits for you. An agent's questions come here when it has `unattended: pause` in the configuration, or is started with `--unattended pause`." />
            )}
          </>
        )}
      </When>
    </Page>
  );
}

function Answer({ id, run_id, onAnswer }: Approval & { onAnswer: (said: string) => void }) {
  const [{ act, button, report }, [reason, setReason]] = [useAction(), useState("")];
  const answer = (answer: string, said: string) => async () => {
    await post(pathOf(["approvals", id]), { answer, reason });
    onAnswer(
      `${said}. ${run_id ? "Its agent can resume the run, and so can you." : "That holds when its agent makes the call again."}`,
    );
  };
  const deny = (event: Event) => (event.preventDefault(), act(answer("deny", "Denied")));
  return (
    <div class="answer">
      {report}
      <form class="actions" onSubmit={deny}>
        {button("Approve", answer("approve", "Approved"), "primary")}
        {button("Always", answer("always", "Approved, and so is exactly this call from now on"))}
        <input
          aria-label="Reason for denying"
          placeholder="Why not? The agent is told."
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        <button class="danger">Deny</button>
      </form>
    </div>
  );
}

export function OneApproval({ id }: { id: string }) {
  const loaded = useGet<Approval & { source: string | null; language: string }>(pathOf(["approvals", id]), once);
  const [answered, setAnswered] = useState<{ said: string; run: string | null }>();
  if (answered) {
    return (
      <Page key="answered" title="Answered">
        <Note of={answered.said} />
        <p class="actions">
          <a href="#/approvals">Back to approvals</a>
          {answered.run && <a href={linkTo(["runs", answered.run])}>See the run</a>}
        </p>
      </Page>
    );
  }
  const title = loaded.value ? `${loaded.value.agent} asks to use ${loaded.value.call}` : "Approval";
  return (
    <Page title={title}>
      <When loaded={loaded}>
        {(it) => (
          <>
            <Facts
              of={{
                Why: it.reason && <Message of={it.reason} />,
                Workspace: it.workspace,
                Sandbox: it.sandbox,
                Run: it.run_id && <a href={linkTo(["runs", it.run_id])}>{it.run_id}</a>,
                Asked: <Time of={it.asked} />,
                Expires: <Time of={it.expires} />,
              }}
            />
            <Section title="What is asked">
              <Value of={it.input} />
            </Section>
            {it.diff && (
              <Section title="Changes">
                <Diff diff={it.diff} />
              </Section>
            )}
            {(it.source || it.line) && (
              <Section title={it.line ? `Script, line ${it.line.number}` : "Script"}>
                <Source
                  code={it.source ?? it.line?.text ?? ""}
                  language={it.language}
                  marked={it.source ? it.line?.number : null}
                />
              </Section>
            )}
            <Answer {...it} onAnswer={(said) => setAnswered({ said, run: it.run_id })} />
          </>
        )}
      </When>
    </Page>
  );
}
