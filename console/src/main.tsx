// The frame of the page, and the view for each address.

import { render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import { Agents, OneAgent } from "./agents";
import { adoptToken, useGet } from "./api";
import { Approvals, OneApproval } from "./approvals";
import { OneChat } from "./chat";
import { Checkpoints, Rollback, Workspaces } from "./checkpoints";
import { Empty, Page } from "./parts";
import { OneRun } from "./run";
import { Runs } from "./runs";

const SECTIONS = ["approvals", "runs", "agents", "checkpoints"];
const THEMES = ["system", "light", "dark"];
const THEME = "turnbox-theme";

function viewOf(section: string, id: string, query: Record<string, string>) {
  const { workspace, before } = query;
  if (section === "approvals") return id ? <OneApproval id={id} /> : <Approvals />;
  if (section === "runs") return id ? <OneRun id={id} /> : <Runs query={query} />;
  if (section === "agents") return id ? <OneAgent name={id} /> : <Agents />;
  if (section === "chats" && id) return <OneChat id={id} before={before} />;
  if (section === "checkpoints" && !workspace) return <Workspaces />;
  if (section === "checkpoints" && workspace)
    return id ? <Rollback id={id} workspace={workspace} /> : <Checkpoints workspace={workspace} />;
  return (
    <Page title="Not found">
      <Empty of="There is nothing at this address. Choose a section above." />
    </Page>
  );
}

function ThemeChoice() {
  const [theme, setTheme] = useState(localStorage.getItem(THEME) ?? "system");
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(THEME, theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      {THEMES.map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function Console() {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => addEventListener("hashchange", () => (adoptToken(), setHash(location.hash))), []);
  const [path = "", search] = hash.slice(2).split("?");
  const [first, id = ""] = path.split("/");
  const [section, waiting] = [first || "approvals", useGet<{ approvals: number }>("overview").value?.approvals];
  useEffect(() => void (document.title = `${waiting ? `(${waiting}) ` : ""}turnbox`), [waiting]);
  useEffect(() => scrollTo(0, 0), [path]);
  return (
    <>
      <header>
        <b>turnbox</b>
        <nav>
          {SECTIONS.map((name) => (
            <a
              key={name}
              href={`#/${name}`}
              aria-current={name === (section === "chats" ? "agents" : section) ? "page" : undefined}
            >
              {name}
              {name === "approvals" && Boolean(waiting) && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <ThemeChoice />
      </header>
      <main key={path}>{viewOf(section, id, Object.fromEntries(new URLSearchParams(search)))}</main>
    </>
  );
}

adoptToken();
render(<Console />, document.body);
