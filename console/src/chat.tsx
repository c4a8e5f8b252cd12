// One chat, and the box to write in.

import { useState } from "preact/hooks";

import { linkTo, pathOf, post, useGet } from "./api";
import { Page, Time, useAction, When } from "./parts";
import { Block, Inline } from "./text";
import type { Chat } from "./types";

export function Composer({ agent, chat, question }: { agent: string; chat?: string; question?: string | null }) {
  const [{ act, report }, [text, setText]] = [useAction(), useState("")];
  async function send() {
    const sent = await post<{ chat_id: string; detail?: string }>("messages", { agent, chat, question, text });
    setText("");
    if (!chat) location.assign(linkTo(["chats", sent.chat_id]));
    return sent.detail;
  }
  const label = question ? `Answer the question of ${agent}` : `Message to ${agent}`;
  return (
    <>
      <form class="actions" onSubmit={(event) => (event.preventDefault(), act(send))}>
        <textarea
          aria-label={label}
          placeholder={label}
          required
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button class="primary">{question ? "Answer" : "Send"}</button>
      </form>
      {report}
    </>
  );
}

export function OneChat({ id, before }: { id: string; before?: string }) {
  const loaded = useGet<Chat>(pathOf(["chats", id], { before }));
  // The box stays while the host is away, and so does what has been typed in it.
  const [known, setKnown] = useState<Chat>();
  if (loaded.value && loaded.value !== known) setKnown(loaded.value);
  return (
    <Page title={known?.title || "Chat"} beside={known && <a href={linkTo(["agents", known.agent])}>{known.agent}</a>}>
      <When loaded={loaded}>
        {({ messages, next_before }) => (
          <>
            <p class="actions">
              {next_before && <a href={linkTo(["chats", id], { before: next_before })}>Earlier</a>}
              {before && <a href={linkTo(["chats", id])}>Latest</a>}
            </p>
            {messages.map(({ message_id, role, author, time, text, attachments }) => (
              <article key={message_id} data-role={role}>
                <p class="quiet">
                  <b>{author}</b> <Time of={time} />
                </p>
                <Block of={text} />
                {attachments.length > 0 && <Inline of={attachments.join(", ")} />}
              </article>
            ))}
          </>
        )}
      </When>
      {known && <Composer agent={known.agent} chat={id} question={known.question_id} />}
    </Page>
  );
}
