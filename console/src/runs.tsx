// The latest runs and direct calls of every process.

import { linkTo, pathOf, useGet } from "./api";
import { Badge, duration, Empty, Page, Table, Time, When } from "./parts";
import { Inline, Text } from "./text";
import { type RunSummary, STATUSES } from "./types";

const COLUMNS = {
  Call: (it: RunSummary) => (
    <a href={linkTo(["runs", it.run_id])}>
      <Text of={it.call} />
    </a>
  ),
  About: (it: RunSummary) => it.about && <Inline of={it.about} />,
  Agent: (it: RunSummary) => it.agent,
  Result: (it: RunSummary) => (
    <>
      <Badge of={it.status} /> {it.status === "failed" && <span class="quiet">{it.error_code}</span>}
    </>
  ),
  Changes: (it: RunSummary) => it.change_count || "",
  Took: (it: RunSummary) => duration(it.duration_ms),
  Started: (it: RunSummary) => <Time of={it.started} />,
};

export function Runs({ query }: { query: Record<string, string> }) {
  const { agent, status, before } = query;
  const loaded = useGet<{ runs: RunSummary[]; next_before: string | null }>(
    pathOf(["runs"], { agent, status, before }),
  );
  const names = useGet<{ agents: string[] }>("overview").value?.agents ?? [];
  const filter = (label: string, name: string, choices: readonly string[]) => (
    <label>
      {label}
      <select
        value={query[name] ?? ""}
        onChange={(event) => location.assign(linkTo(["runs"], { agent, status, [name]: event.currentTarget.value }))}
      >
        <option value="">any</option>
        {choices.map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    </label>
  );
  const agents = [...new Set(agent ? [...names, agent] : names)];
  const filters = <div class="actions">{[filter("Agent", "agent", agents), filter("Result", "status", STATUSES)]}</div>;
  const none =
    agent || status || before
      ? "No run is like that. Set the filters to any."
      : "No runs yet. `turnbox mcp` and `turnbox serve` keep every one; for another, try `turnbox run --record -e '1 + 1'`.";
  return (
    <Page title="Runs" beside={filters}>
      <When loaded={loaded}>
        {({ runs, next_before }) => (
          <>
            {runs.length ? <Table of={runs} id={(it) => it.run_id} columns={COLUMNS} /> : <Empty of={none} />}
            <p class="actions">
              {before && <a href={linkTo(["runs"], { agent, status })}>Latest</a>}
              {next_before && <a href={linkTo(["runs"], { agent, status, before: next_before })}>Older</a>}
            </p>
          </>
        )}
      </When>
    </Page>
  );
}
