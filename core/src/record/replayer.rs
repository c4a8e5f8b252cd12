//! The [`Dispatch`] that answers from a record, and then stops or goes live.

use std::iter::Peekable;
use std::sync::Arc;
use std::vec;

use turnbox_gate::{Error, ErrorCode, Result, error, fail};

use super::recorder::State;
use super::{Entry, Past, Recorded, Recorder, Signature, Then, decode, encode};
use crate::dispatch::{Answer, Call, Dispatch, Ending, Reply};
use crate::store::hash;
use crate::workspace::Draft;

pub(crate) struct Replayer {
    entries: Peekable<vec::IntoIter<Entry>>,
    /// None once the run is live.
    then: Option<Then>,
    recorder: Recorder,
    is_of_another_guest: bool,
    followed: usize,
    has_stopped: bool,
}

#[async_trait::async_trait]
impl Dispatch for Replayer {
    async fn call(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Reply {
        if self.has_stopped {
            return Answer::End(Ending::default()).into();
        }
        if self.then.is_none() {
            return self.recorder.call(call, draft).await;
        }
        let is_end = matches!(call, Call::End { .. });
        let error = match Box::pin(self.follow(call, draft)).await {
            Ok(reply) => return reply,
            Err(error) => self.explained(error),
        };
        self.recorder.recording.fail_to_follow(error.clone());
        self.has_stopped = true;
        if is_end { Answer::End(Ending::default()).into() } else { Reply::fatal(error) }
    }
}

impl Replayer {
    pub fn new(Past { entries, then, guest }: Past, recorder: Recorder, own_guest: &str) -> Self {
        let (entries, is_of_another_guest) = (entries.into_iter().peekable(), guest != own_guest);
        Self {
            entries,
            then: Some(then),
            recorder,
            is_of_another_guest,
            followed: 0,
            has_stopped: false,
        }
    }

    fn explained(&self, error: Error) -> Error {
        let what = if matches!(self.then, Some(Then::Stop(_))) { "be replayed" } else { "go on" };
        let cause = if self.is_of_another_guest {
            " Another version of turnbox's isolate made its record."
        } else {
            ""
        };
        let id = self.recorder.recording.run_id();
        error.code.because(format!(
            "{id} cannot {what}: {}.{cause} Nothing was done again.",
            error.message.trim_end_matches('.')
        ))
    }

    fn compare(&self, recorded: &Signature, made: &Signature) -> Result<()> {
        let (step, Signature { label, .. }) = (self.followed + 1, recorded);
        match made.label == *label {
            _ if made == recorded => Ok(()),
            true => fail!(
                Conflict,
                "it diverges at step {step} of its record, `{label}`, which now has other arguments"
            ),
            false => fail!(
                Conflict,
                "it diverges at step {step} of its record, which was `{label}` and is now `{}`",
                made.label
            ),
        }
    }

    async fn follow(&mut self, call: Call, draft: Option<&Arc<Draft>>) -> Result<Reply> {
        let made = Signature::of(&call);
        let is_at_end = self.entries.peek().is_none_or(|next| next.call.label == "end");
        if let Some(Then::Stop(Some(error))) = &self.then
            && is_at_end
            && self.entries.peek().is_none_or(|next| next.call != made)
        {
            // The host stopped it here, so the record has no answer.
            let is_end = matches!(call, Call::End { .. });
            self.has_stopped = self.entries.peek().is_none();
            return Ok(if is_end {
                let at_its_commit =
                    (error.code == ErrorCode::ApprovalPending).then(|| error.clone());
                Answer::End(Ending { error: at_its_commit, ..Ending::default() }).into()
            } else {
                Reply::fatal(error.clone())
            });
        }
        let Some(Entry { call: recorded, reply }) = self.entries.next() else {
            return self.go_live(call, &made, draft).await;
        };
        self.compare(&recorded, &made)?;
        self.followed += 1;
        match reply {
            Recorded::Whole(bytes) => decode(&bytes),
            Recorded::Apart(_) => fail!(NotFound, "the answer to `{}` has been lost", made.label),
            Recorded::Withheld(expected) => {
                let reply = self.recorder.live.call(call, draft).await;
                self.recorder.recording.take_secret();
                let why = match &reply.answer {
                    _ if hash(&encode(&reply)) == expected => return Ok(reply),
                    Err(refusal) if refusal.code == ErrorCode::PermissionDenied => {
                        "this turn may not read it"
                    }
                    _ => "it has changed",
                };
                Err(error!(
                    Conflict,
                    "`{}` gave a secret file's content, which no record holds, and {why}",
                    made.label
                ))
            }
        }
    }

    async fn go_live(
        &mut self,
        call: Call,
        made: &Signature,
        draft: Option<&Arc<Draft>>,
    ) -> Result<Reply> {
        let Some(Then::Resume(state)) = &self.then else {
            fail!(Conflict, "it diverges after the last step of its record, with `{}`", made.label);
        };
        let State { dispatcher, next } = decode(state)?;
        next.iter().try_for_each(|next| self.compare(next, made))?;
        self.recorder.live.take_up(dispatcher, draft).await?;
        self.recorder.recording.go_live();
        self.then = None;
        Ok(self.recorder.call(call, draft).await)
    }
}
