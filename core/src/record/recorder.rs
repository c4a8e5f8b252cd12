//! The [`Dispatch`] that notes each live call, and pauses the run at a question that has been kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnbox_gate::{Error, Result};

use super::{Entry, Recorded, Recording, Signature, encode};
use crate::dispatch::{Answer, Call, Dispatch, Dispatcher, Ending, Mode, Reply, Suspended};
use crate::store::hash;
use crate::workspace::Draft;

pub(crate) struct Recorder {
    pub(super) live: Dispatcher,
    pub(super) recording: Arc<dyn Recording>,
    /// The Actions that may change something and have not ended, by their ids.
    under_way: BTreeMap<u32, String>,
    /// Whether an effect has ended since the record was last saved with a state.
    is_unsaved: bool,
    /// The call that the run has stopped at, and its question.
    paused: Option<(Signature, Error)>,
}

/// What a run goes on from. Its MessagePack is a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub dispatcher: Suspended,
    /// The call that it paused at, if it did.
    pub next: Option<Signature>,
}

#[async_trait::async_trait]
impl Dispatch for Recorder {
    async fn call(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Reply {
        let signature = self.recording.keeps_answers().then(|| Signature::of(&call));
        match call {
            Call::End { mode } => Box::pin(self.end(mode, signature, draft)).await,
            call => self.make(call, signature, draft).await.unwrap_or_else(Reply::fatal),
        }
    }
}

impl Recorder {
    pub fn new(live: Dispatcher, recording: Arc<dyn Recording>) -> Self {
        Self { live, recording, under_way: BTreeMap::new(), is_unsaved: false, paused: None }
    }

    /// The error ends the run.
    async fn make(
        &mut self,
        call: Call,
        signature: Option<Signature>,
        draft: Option<&Arc<Draft>>,
    ) -> Result<Reply> {
        // A resumed run may have given its record up, and must still not be resumed from before this.
        let is_saved = signature.is_some() || self.recording.is_resumed();
        let is_effect = is_saved && self.live.has_effect(&call, draft.is_some());
        let effect = is_effect.then(|| call.label());
        if effect.is_some() {
            self.save(effect.clone()).await?;
        }
        let (kind, mark) = (call.kind(), self.live.mark(signature.is_some() && call.is_write()));
        let ended = if let Call::Finish { pending } | Call::Cancel { pending } = call {
            Some(pending)
        } else {
            None
        };
        let reply = self.live.call(call, draft).await;

        // An import has no number of its own.
        let numbers = if kind.is_import { 0..=0 } else { mark.count + 1..=self.live.count() };
        if let Some(signature) =
            signature.clone().filter(|_| !kind.starts_work || reply.answer.is_err())
            && let Some(question) = self.recording.kept_question(numbers.clone())
        {
            self.live.rewind(mark);
            self.paused = Some((signature, question.clone()));
            return Err(question);
        }

        let pending = reply.answer.as_ref().map(Answer::pending).unwrap_or_default();
        for number in numbers
            .filter(|number| *number > 0 && !pending.contains(&(number - 1)))
            .chain(ended.map(|id| id.saturating_add(1)))
        {
            self.recording.call_ended(number, reply.error_of(number - mark.count.min(number)));
        }
        self.under_way
            .extend(effect.iter().flat_map(|label| pending.iter().map(|id| (*id, label.clone()))));
        self.is_unsaved |= is_effect || ended.and_then(|id| self.under_way.remove(&id)).is_some();
        if let Some(call) = signature {
            self.add(call, &reply, kind.can_be_repeated, kind.is_write);
        }
        if self.is_unsaved
            && self.recording.is_resumed()
            && self.recording.keeps_answers()
            && self.live.is_quiet()
        {
            let state = State { dispatcher: self.live.suspend(draft, false).await?, next: None };
            self.recording.save(Vec::new(), Some(encode(&state))).await?;
            self.is_unsaved = false;
        }
        Ok(reply)
    }

    /// Before an effect begins, so that whoever finds the run killed knows that it may have happened.
    async fn save(&mut self, effect: Option<String>) -> Result<()> {
        self.recording.save(self.under_way.values().cloned().chain(effect).collect(), None).await
    }

    fn add(&self, call: Signature, reply: &Reply, can_be_repeated: bool, is_write: bool) {
        let bytes = encode(reply);
        let tells_nothing = is_write && reply.answer.is_ok() && reply.staged.is_none();
        let reply = match self.recording.take_secret() && !tells_nothing {
            false => Recorded::Whole(bytes.into()),
            true if can_be_repeated => Recorded::Withheld(hash(&bytes)),
            true => return self.recording.abandon("it would have held a secret file's content"),
        };
        self.recording.add(Entry { call, reply });
    }

    async fn end(
        &mut self,
        mode: Mode,
        signature: Option<Signature>,
        draft: Option<&Arc<Draft>>,
    ) -> Reply {
        let failed =
            |error| Reply::from(Answer::End(Ending { error: Some(error), ..Ending::default() }));
        if let Some(paused) = self.paused.take() {
            self.pause(paused, draft).await;
            return self.live.call(Call::End { mode: Mode::Apply }, draft).await;
        }
        let commits = mode == Mode::Atomic && draft.is_some_and(|draft| draft.has_writes);
        if commits
            && (signature.is_some() || self.recording.is_resumed())
            && let Err(error) = self.save(Some("the commit of its writes".to_owned())).await
        {
            return failed(error);
        }
        let reply = self.live.call(Call::End { mode }, draft).await;
        let Some(signature) = signature else { return reply };
        match (self.recording.kept_question(0..=0).filter(|_| commits), &reply.answer) {
            (Some(question), Ok(Answer::End(ending))) => {
                self.live.take_back(ending);
                self.pause((signature, question), draft).await;
            }
            _ => self.add(signature, &reply, false, false),
        }
        reply
    }

    /// Waits for the Actions that are under way, since none can be taken up again.
    async fn pause(&mut self, (next, question): (Signature, Error), draft: Option<&Arc<Draft>>) {
        match self.live.suspend(draft, true).await {
            Ok(_) if self.recording.take_secret() && self.live.has_kept_receipts() => {
                self.recording.abandon("it would have held a secret file's content")
            }
            Ok(dispatcher) => {
                self.recording.pause(encode(&State { dispatcher, next: Some(next) }), &question)
            }
            Err(error) => {
                self.recording.abandon(&format!("its state could not be kept ({})", error.message))
            }
        }
    }
}
