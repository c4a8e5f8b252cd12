//! The record of a run: each call and its answer, from which the run can be replayed, or resumed.
//!
//! A script learns nothing but through its [`Dispatch`](crate::dispatch::Dispatch), so given the same
//! answers it makes the same calls. To resume a run, a fresh instance is given the recorded answers, and
//! the live dispatcher then takes up the state that it had at the pause. So no effect is repeated.

mod recorder;
mod replayer;

use std::ops::RangeInclusive;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use turnbox_gate::{Error, Result, error};

pub(crate) use self::recorder::Recorder;
pub(crate) use self::replayer::Replayer;
use crate::dispatch::{Call, Script};
use crate::store::{Hash, hash};

/// One call and its answer. Its MessagePack is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub call: Signature,
    pub reply: Recorded,
}

/// What tells one call from another, without its arguments.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// Its name, and what it is aimed at.
    label: String,
    digest: String,
}

#[derive(Serialize, Deserialize)]
pub enum Recorded {
    /// A `Reply`, as MessagePack.
    Whole(ByteBuf),
    /// The hash of that, for one that the store keeps apart.
    Apart(Hash),
    /// The same, for one that had a secret file's content. The file is read again.
    Withheld(Hash),
}

impl Signature {
    fn of(call: &Call) -> Self {
        const DIGITS: usize = 16;
        let mut digest = hash(&rmp_serde::to_vec(call).unwrap_or_default());
        digest.truncate(DIGITS);
        Self { label: call.label(), digest }
    }
}

/// A run's record, for a run that follows it.
pub struct Past {
    pub entries: Vec<Entry>,
    pub then: Then,
    /// The hash of the guest that made it.
    pub guest: String,
}

/// What comes after a record's last entry.
pub enum Then {
    /// The run goes on, from this state of its dispatcher.
    Resume(Vec<u8>),
    /// It is over. The error is what stopped it, if the host did.
    Stop(Option<Error>),
}

/// Where one run's record goes. Calls are numbered as the gate counts them.
#[async_trait]
pub trait Recording: Send + Sync {
    fn run_id(&self) -> &str;
    /// Notes the script, once that has been read, and the hash of the guest that runs it.
    fn begin(&self, script: &Script, guest: &str);
    fn call_ended(&self, number: u32, error: Option<&Error>);

    /// Whether answers are still wanted.
    fn keeps_answers(&self) -> bool;
    fn add(&self, entry: Entry);
    /// Whether a call has been given a secret file's content, since this was last asked.
    fn take_secret(&self) -> bool;
    /// Gives the record up. `why` completes "it has no record, since".
    fn abandon(&self, why: &str);

    /// The error of a question that one of these calls has just had kept.
    fn kept_question(&self, numbers: RangeInclusive<u32>) -> Option<Error>;
    /// The run ends here, and can go on from `state`.
    fn pause(&self, state: Vec<u8>, question: &Error);
    /// Whether it has been resumed, and so must be resumable after a kill too.
    fn is_resumed(&self) -> bool;
    /// Stores all so far. `under_way` are the effects whose end is not in that, and `state` is one to go on from.
    async fn save(&self, under_way: Vec<String>, state: Option<Vec<u8>>) -> Result<()>;

    /// The run has followed its record to the end, and makes calls of its own from here.
    fn go_live(&self);
    /// It cannot follow its record, or go on from there.
    fn fail_to_follow(&self, error: Error);
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let encoder = rmp_serde::Serializer::new(&mut bytes).with_struct_map();
    // Plain data can always be encoded, and what was cut short would not be decoded.
    let _ = value.serialize(&mut encoder.with_bytes(rmp_serde::config::BytesMode::ForceIterables));
    bytes
}

fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|cause| {
        error!(Conflict, "its record cannot be read by this version of turnbox ({cause})")
    })
}
