//! The shell capability: a token for each command, and the socket where it is honoured.
//!
//! A client sends its token on a line, and then one request to a line. Each has a line in answer.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use serde_json::json;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use turnbox_core::dispatch::Dispatch;
use turnbox_core::store::hash;
use turnbox_gate::{Access, Error, Gate, Limits, Result, error, size};

use super::Requests;
use crate::os::process::Listener;

/// What every token starts with, so that any of them can be found in any output.
pub(super) const TOKEN_PREFIX: &str = "tbxcap_";

const MAX_CONNECTIONS: usize = 256;
/// How long a client has to show its token.
const GREETING_TIME: Duration = Duration::from_secs(10);

/// Makes the dispatcher of a command's calls, while its turn lasts.
pub(crate) type NewDispatcher = Arc<dyn Fn(Gate) -> Option<Box<dyn Dispatch>> + Send + Sync>;

/// What a capability is made from.
#[derive(Clone)]
pub(super) struct CapabilityScope {
    /// The access under which the command was allowed.
    pub level: Access,
    pub gate: Gate,
    pub new_dispatcher: NewDispatcher,
    pub turn_has_ended: watch::Receiver<bool>,
}

struct Capability {
    scope: CapabilityScope,
    expiry: Instant,
    /// Closed when the command ends.
    token_alive: watch::Receiver<()>,
    /// Made for the first request, since most commands make none.
    handler: OnceLock<Option<Requests>>,
}

impl Capability {
    async fn ending(&self) -> Error {
        let mut token_alive = self.token_alive.clone();
        let mut turn = self.scope.turn_has_ended.clone();
        let why = tokio::select! {
            _ = token_alive.changed() => "was revoked when its command ended",
            _ = turn.wait_for(|has_ended| *has_ended) => "was revoked when its turn ended",
            () = sleep_until(self.expiry) => "has expired",
        };
        refusal(why)
    }

    fn handler(&self) -> Option<&Requests> {
        let CapabilityScope { gate, new_dispatcher, turn_has_ended, .. } = &self.scope;
        let is_live = !*turn_has_ended.borrow()
            && self.token_alive.has_changed().is_ok()
            && Instant::now() < self.expiry;
        let make = || new_dispatcher(gate.clone()).map(Requests::new);
        self.handler.get_or_init(make).as_ref().filter(|_| is_live)
    }
}

fn refusal(why: &str) -> Error {
    error!(PermissionDenied, "This capability {why}. Run the script as a new command.")
}

/// By the hash of the token, so that the time of a look-up tells nothing about one.
type Issued = Mutex<HashMap<String, Arc<Capability>>>;

/// A token, which dropping revokes.
pub(super) struct CapabilityToken {
    pub token: String,
    issued: Weak<Issued>,
    _alive: watch::Sender<()>,
}

impl Drop for CapabilityToken {
    fn drop(&mut self) {
        self.issued.upgrade().map(|issued| issued.lock().remove(&hash(self.token.as_bytes())));
    }
}

pub(super) struct CapabilityServer {
    issued: Arc<Issued>,
    lifetime: Duration,
    task: AbortOnDropHandle<()>,
}

impl CapabilityServer {
    pub fn open(mut listener: Listener, limits: &Limits) -> Self {
        // Base64, and JSON's escapes, make a call larger than what it carries.
        let (issued, most) = (Arc::<Issued>::default(), limits.call_bytes.saturating_mul(2));
        let known = issued.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                while connections.try_join_next().is_some() {}
                if connections.len() >= MAX_CONNECTIONS {
                    connections.join_next().await;
                }
                match listener.accept().await {
                    Ok(stream) => drop(connections.spawn(serve(stream, known.clone(), most))),
                    // The process is out of files, for now.
                    Err(_) => sleep(Duration::from_millis(50)).await,
                }
            }
        });
        Self { issued, lifetime: limits.capability_lifetime, task: AbortOnDropHandle::new(task) }
    }

    /// False once the runtime that it was opened on has gone.
    pub fn is_open(&self) -> bool {
        !self.task.is_finished()
    }

    pub fn issue(&self, scope: CapabilityScope) -> Result<CapabilityToken> {
        let token = format!("{TOKEN_PREFIX}{:.48}", crate::os::secret()?);
        let (alive, token_alive) = watch::channel(());
        let expiry = Instant::now() + self.lifetime;
        let capability = Capability { scope, expiry, token_alive, handler: OnceLock::new() };
        self.issued.lock().insert(hash(token.as_bytes()), Arc::new(capability));
        Ok(CapabilityToken { token, issued: Arc::downgrade(&self.issued), _alive: alive })
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite,
    issued: Arc<Issued>,
    most: usize,
) -> io::Result<()> {
    let (reader, mut writer) = tokio::io::split(stream);
    let mut reader = BufReader::new(reader);
    let token = timeout(GREETING_TIME, line(&mut reader, 256)).await??.unwrap_or_default();
    let capability = issued.lock().get(&hash(&token)).cloned();
    let last_word = match capability {
        None => refusal("is not one that this host gave out, or its command has ended"),
        Some(capability) => tokio::select! {
            biased;
            ended = capability.ending() => ended,
            stopped = converse(&capability, &mut reader, &mut writer, most) => stopped?,
        },
    };
    // On a line of its own, even if an answer was cut short.
    let last_word = format!("\n{}\n", json!({ "error": last_word }));
    timeout(GREETING_TIME, async {
        writer.write_all(last_word.as_bytes()).await?;
        writer.shutdown().await?;
        // Closing with requests unread would reset the connection, and lose that line.
        tokio::io::copy(&mut reader, &mut tokio::io::sink()).await.map(drop)
    })
    .await?
}

/// Goes on until the client leaves, which is an error, or gives a reason to send it away.
async fn converse(
    capability: &Capability,
    reader: &mut (impl AsyncBufRead + Unpin),
    writer: &mut (impl AsyncWrite + Unpin),
    most: usize,
) -> io::Result<Error> {
    // A client that does not read its answers is not listened to.
    let (sender, mut begun) = mpsc::channel(1);
    let listen = async {
        loop {
            let Some(request) = line(reader, most).await? else {
                return Ok(error!(TooLarge, "A request can be {}. Send less.", size(most)));
            };
            let Some(handler) = capability.handler() else { return Ok(capability.ending().await) };
            let answer = handler.begin(&request).await;
            sender.send(answer).await.map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
    };
    let answer = async {
        let mut under_way = FuturesUnordered::<BoxFuture<'static, String>>::new();
        loop {
            tokio::select! {
                biased;
                Some(answer) = under_way.next() => writer.write_all((answer + "\n").as_bytes()).await?,
                work = begun.recv() => under_way.extend(work),
            }
        }
    };
    tokio::select! {
        stopped = listen => stopped,
        stopped = answer => stopped,
    }
}

/// None if the line is longer than `most`.
async fn line(
    reader: &mut (impl AsyncBufRead + Unpin),
    most: usize,
) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let length = reader.take(most as u64).read_until(b'\n', &mut line).await?;
    match line.pop() {
        Some(b'\n') => Ok(Some(line)),
        _ if length == most => Ok(None),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
