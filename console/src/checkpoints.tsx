// A workspace's checkpoints, and what going back to one would do.

import { linkTo, once, pathOf, post, useGet } from "./api";
import { Diff } from "./diff";
import { Badge, Empty, Facts, Note, Page, Section, Table, Time, useAction, useMore, When } from "./parts";
import { Inline, Text } from "./text";
import type { Checkpoint, Preview } from "./types";

export function Workspaces() {
  const loaded = useGet<{ workspaces: string[] }>("workspaces", once);
  const link = (workspace: string) => (
    <a href={linkTo(["checkpoints"], { workspace })}>
      <Text of={workspace} />
    </a>
  );
  function open(event: Event) {
    event.preventDefault();
    location.assign(
      linkTo(["checkpoints"], { workspace: `${new FormData(event.target as HTMLFormElement).get("folder")}` }),
    );
  }
  return (
    <Page title="Checkpoints">
      <When loaded={loaded}>
        {({ workspaces }) =>
          workspaces.length ? (
            <Table of={workspaces} id={(it) => it} columns={{ Workspace: link }} />
          ) : (
            <Empty of="No agent or run has a workspace yet. Give a folder's path below." />
          )
        }
      </When>
      <form class="actions" onSubmit={open}>
        <input name="folder" aria-label="Another folder" placeholder="The path of another folder" required />
        <button>Open</button>
      </form>
    </Page>
  );
}

export function Checkpoints({ workspace }: { workspace: string }) {
  const loaded = useGet<{ checkpoints: Checkpoint[] }>(pathOf(["checkpoints"], { workspace }), once);
  const columns = {
    Checkpoint: ({ id, skipped }: Checkpoint) =>
      skipped ? id : <a href={linkTo(["checkpoints", id], { workspace })}>{id}</a>,
    Before: (it: Checkpoint) => it.before,
    Agent: (it: Checkpoint) => it.agent,
    Taken: (it: Checkpoint) => <Time of={it.time} />,
    Remark: (it: Checkpoint) => (it.skipped ? `skipped: ${it.skipped}` : it.undone && "undone"),
  };
  const none = "This workspace has no checkpoints. One is taken before each turn that changes it.";
  return (
    <Page title="Checkpoints">
      <Facts of={{ Workspace: workspace }} />
      <When loaded={loaded}>
        {({ checkpoints }) =>
          checkpoints.length ? <Table of={checkpoints} id={(it) => it.id} columns={columns} /> : <Empty of={none} />
        }
      </When>
    </Page>
  );
}

function Effects({ changes, left_alone, since }: Preview) {
  const [shown, more] = useMore(changes);
  if (!changes.length)
    return <Empty of="The captured files are as they were then, so there is nothing to roll back." />;
  return (
    <>
      <Section title="What a rollback would do">
        <Table
          of={shown}
          id={(it) => it.path}
          columns={{ File: (it) => <Inline of={it.path} />, "Would be": (it) => <Badge of={it.kind} /> }}
        />
        {more}
        {left_alone.length > 0 && <Note of={`Left alone, since it was not captured: ${left_alone.join(", ")}`} />}
      </Section>
      <Section title="The changes that it takes back">
        <Diff {...since} />
      </Section>
    </>
  );
}

export function Rollback({ id, workspace }: { id: string; workspace: string }) {
  const path = pathOf(["checkpoints", id], { workspace });
  const [loaded, { button, report }] = [useGet<Preview>(path, once), useAction()];
  async function rollBack() {
    const { change_id } = await post<{ change_id: string | null }>(path, { digest: loaded.value?.digest });
    return `Went back to ${id}. \`turnbox undo ${change_id}\` returns to how it was.`;
  }
  return (
    <Page title={`Checkpoint ${id}`}>
      <Facts of={{ Workspace: workspace, Taken: loaded.value && <Time of={loaded.value.time} /> }} />
      {report}
      <When loaded={loaded}>{(preview) => <Effects {...preview} />}</When>
      {Boolean(loaded.value?.changes.length) && (
        <div class="answer">{button(`Roll back to ${id}`, rollBack, "danger")}</div>
      )}
    </Page>
  );
}
