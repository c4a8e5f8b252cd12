// What each agent may do, and what it has under way.

import { linkTo, pathOf, post, useGet } from "./api";
import { Composer } from "./chat";
import { Badge, Empty, Facts, Page, Section, Table, Time, useAction, When } from "./parts";
import { Inline, Text } from "./text";
import type { Agent, AgentInFull } from "./types";

export function Agents() {
  const loaded = useGet<{ agents: Agent[] }>("agents");
  const columns = {
    Agent: (it: Agent) => <a href={linkTo(["agents", it.name])}>{it.name}</a>,
    Status: (it: Agent) => <Badge of={it.status} />,
    Access: (it: Agent) => <Badge of={it.access} />,
    Wakes: (it: Agent) => it.wakes || "",
    Workspace: (it: Agent) => it.workspace ?? "none",
  };
  const none = "No agents yet. `turnbox init` sets one up, or name some under `agents` in the configuration.";
  return (
    <Page title="Agents">
      <When loaded={loaded}>
        {({ agents }) =>
          agents.length ? <Table of={agents} id={(it) => it.name} columns={columns} /> : <Empty of={none} />
        }
      </When>
    </Page>
  );
}

function Controls({ name, access, access_from, paused }: Agent) {
  const { button, report } = useAction();
  const change = (what: string, to: object, said: string) => () =>
    post(pathOf(["agents", name, what]), to).then(() => said);
  const lower = (to: string) =>
    change("access", { access: to }, `It has ${to} access in every turnbox, and its commands are stopped.`);
  return (
    <>
      <div class="actions">
        {access === "full" && button("Lower to approval", lower("approval"), "danger")}
        {access !== "read-only" && button("Make read-only", lower("read-only"), "danger")}
        {access_from === "operator" &&
          button("Restore configured access", change("access", {}, "Its access is the configuration's."))}
        {paused
          ? button("Let it go on", change("pause", { paused: false }, "It goes on."))
          : button("Pause", change("pause", { paused: true }, "It is not woken again until you let it go on."))}
      </div>
      {report}
    </>
  );
}

function Details(agent: AgentInFull) {
  const { name, workspace, jobs, pending, chats } = agent;
  const rules = [
    ...Object.entries(agent.rules).flatMap(([stance, all]) => all.map((rule) => ({ stance, rule }))),
    ...agent.remembered.map((it) => ({ stance: "always", rule: it.rule ?? `${it.tool} ${JSON.stringify(it.input)}` })),
  ];
  return (
    <>
      <Facts
        of={{
          Access: `${agent.access}, from the ${agent.access_from}`,
          Workspace: workspace && (
            <a href={linkTo(["checkpoints"], { workspace })}>
              <Text of={workspace} />
            </a>
          ),
          Branch: agent.branch,
          Now: agent.detail,
          Runs: <a href={linkTo(["runs"], { agent: name })}>See its runs</a>,
        }}
      />
      <Controls {...agent} />
      <Section title="Rules">
        {rules.length ? (
          <Table
            of={rules}
            id={(it) => it.stance + it.rule}
            columns={{ Stance: (it) => <Badge of={it.stance} />, Rule: (it) => <Inline of={it.rule} /> }}
          />
        ) : (
          <Empty of="None, so its access alone decides. Give it `allow`, `ask` or `deny` in the configuration." />
        )}
      </Section>
      <Section title="Jobs">
        {jobs.length ? (
          <Table
            of={jobs}
            id={(it) => it.id}
            columns={{ Job: (it) => it.id, Command: (it) => <Inline of={it.command} /> }}
          />
        ) : (
          <Empty of="It has no command running." />
        )}
      </Section>
      <Section title="Pending wakes">
        {pending.length ? (
          <Table
            of={pending}
            id={(it) => it.wake_id}
            columns={{
              Reason: (it) => it.reason,
              About: (it) => it.about,
              Status: (it) => <Badge of={it.status} />,
              Due: (it) => it.due && <Time of={it.due} />,
            }}
          />
        ) : (
          <Empty of="Nothing is due to wake it." />
        )}
      </Section>
      <Section title="Chats">
        {chats.length ? (
          <Table
            of={chats}
            id={(it) => it.chat_id}
            columns={{
              Chat: (it) => (
                <a href={linkTo(["chats", it.chat_id])}>
                  <Text of={it.title || it.chat_id} />
                </a>
              ),
              Updated: (it) => <Time of={it.updated} />,
            }}
          />
        ) : (
          <Composer agent={name} />
        )}
      </Section>
    </>
  );
}

export function OneAgent({ name }: { name: string }) {
  const loaded = useGet<AgentInFull>(pathOf(["agents", name]));
  return (
    <Page title={name} beside={loaded.value && <Badge of={loaded.value.status} />}>
      <When loaded={loaded}>{(agent) => <Details {...agent} />}</When>
    </Page>
  );
}
