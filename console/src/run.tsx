// All that is kept of one run.

import { linkTo, once, pathOf, post, useGet } from "./api";
import { Diff } from "./diff";
import { Badge, duration, Facts, Note, Page, Section, Time, useAction, useMore, When } from "./parts";
import { Source } from "./source";
import { Block, Inline, Text, Value } from "./text";
import type { Call, Difference, Outcome, Run } from "./types";

function Step({ call, total }: { call: Call; total: number }) {
  const share = (ms: number) => `${(100 * ms) / total}%`;
  const style = { marginLeft: share(call.started_ms), width: share(call.duration_ms ?? total - call.started_ms) };
  const decisions = call.decisions.map((it) => `${it.refusal ?? "allowed"}: ${it.operation} ${it.target}`);
  return (
    <details>
      <summary>
        <span class="what">
          <Text of={call.name} /> <Inline of={call.target} />
        </span>
        <span>
          <Badge of={call.decision} /> {call.error && <span class="quiet">{call.error.code}</span>}
        </span>
        <span class="track">
          <span class={call.error ? "bar bad" : "bar"} style={style} />
        </span>
        <span class="quiet took">{call.duration_ms === null ? "" : duration(call.duration_ms)}</span>
      </summary>
      <Block
        of={[call.line && `line ${call.line.number}: ${call.line.text}`, ...decisions].filter(Boolean).join("\n")}
      />
      {call.error?.message && <Note of={call.error.message} isBad />}
    </details>
  );
}

function Timeline({ calls, duration_ms }: Run) {
  const [shown, more] = useMore(calls);
  const total = calls.reduce((most, it) => Math.max(most, it.started_ms + (it.duration_ms ?? 0)), duration_ms) || 1;
  return (
    <Section title="Calls">
      <div class="timeline">
        {shown.map((call, at) => (
          <Step key={at} call={call} total={total} />
        ))}
      </div>
      {more}
    </Section>
  );
}

function Logs({ logs }: Outcome) {
  const [shown, more] = useMore(logs);
  return (
    <Section title="Logs">
      <pre class="logs">
        {shown.map(({ level, text }, at) => (
          <div key={at} data-level={level}>
            <Text of={text} />
          </div>
        ))}
      </pre>
      {more}
    </Section>
  );
}

function Changes({ run_id }: Run) {
  const loaded = useGet<Difference>(pathOf(["runs", run_id, "diff"]), once);
  return <When loaded={loaded}>{(difference) => <Diff {...difference} />}</When>;
}

function Actions({ run_id, status, change_count, has_record, outcome, waits_for }: Run) {
  const { button, report } = useAction();
  const ask = <T,>(action: string) => post<T>(pathOf(["runs", run_id, action]));
  async function undo() {
    const { change_id } = await ask<{ change_id: string | null }>("undo");
    return change_id ? `Undone. \`turnbox undo ${change_id}\` brings it back.` : "Nothing was left to undo.";
  }
  async function replay() {
    const { is_same } = await ask<{ is_same: boolean | null }>("replay");
    const result = is_same === null ? "" : is_same ? ", and gave the same result" : ", but gave another result";
    return `Replayed from its record, with no effect. It made the same calls${result}.`;
  }
  async function resume() {
    const { error } = await ask<Outcome>("resume");
    if (error && !error.approval_id) throw new Error(error.message);
  }
  const canGoOn = !waits_for && (status === "paused" || (status === "interrupted" && has_record));
  return (
    <>
      <div class="actions">
        {waits_for && (
          <a class="button primary" href={linkTo(["approvals", waits_for])}>
            Review its question
          </a>
        )}
        {canGoOn && button("Resume", resume, "primary")}
        {has_record && outcome && button("Replay", replay)}
        {change_count > 0 && status !== "running" && button("Undo its changes", undo, "danger")}
      </div>
      {report}
    </>
  );
}

function Details(run: Run) {
  const { outcome, status } = run;
  const [error, result] = [outcome?.error ?? run.error, outcome?.ok ? outcome.value : run.result];
  const unknown = status === "running" ? [] : run.under_way.map((it) => `Whether this took effect is unknown: ${it}`);
  return (
    <>
      <Facts
        of={{
          Agent: <a href={linkTo(["agents", run.agent])}>{run.agent}</a>,
          Workspace: run.workspace && (
            <a href={linkTo(["checkpoints"], { workspace: run.workspace })}>
              <Text of={run.workspace} />
            </a>
          ),
          Started: <Time of={run.started} />,
          Took: duration(run.duration_ms),
          Id: run.run_id,
        }}
      />
      <Actions {...run} />
      {error && !error.approval_id && <Note of={`${error.code}: ${error.message}`} isBad />}
      {[...unknown, ...(outcome?.warnings ?? []), ...run.omissions].map((it) => (
        <Note key={it} of={it} />
      ))}
      {run.source !== null && (
        <Section title="Source">
          <Source
            code={run.source}
            language={run.language}
            marked={error?.line ?? run.calls.find((it) => it.decision === "pending")?.line?.number}
          />
        </Section>
      )}
      {run.input !== null && (
        <Section title="Input">
          <Value of={run.input} />
        </Section>
      )}
      {run.calls.length > 0 && <Timeline {...run} />}
      {(outcome?.diff || run.change_count > 0) && (
        <Section title={outcome?.diff ? "What it would change" : "Changes"}>
          {outcome?.diff ? <Diff diff={outcome.diff} /> : <Changes {...run} />}
        </Section>
      )}
      {outcome && outcome.logs.length > 0 && <Logs {...outcome} />}
      {outcome?.images && (
        <Section title="Pictures">
          {outcome.images.map(({ media_type, data }, at) => (
            <img key={at} alt={`Number ${at + 1} of those that it showed`} src={`data:${media_type};base64,${data}`} />
          ))}
        </Section>
      )}
      {result !== null && (
        <Section title="Result">
          <Value of={result} />
        </Section>
      )}
    </>
  );
}

export function OneRun({ id }: { id: string }) {
  const loaded = useGet<Run>(pathOf(["runs", id]), (run) => run.status !== "succeeded" && run.status !== "failed");
  return (
    <Page title={loaded.value?.call ?? "Run"} beside={loaded.value && <Badge of={loaded.value.status} />}>
      <When loaded={loaded}>{(run) => <Details {...run} />}</When>
    </Page>
  );
}
