//! The shell capability: a token for each command, and the socket where it is honoured.
//!
//! A client sends its token on a line, and then one request to a line. Each has a line in answer.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde_json::json;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::lock;
use crate::error::{Error, ErrorCode, Result};
use crate::gate::{Access, Gate};
use crate::limits::Limits;
use crate::os::process::Listener;
use crate::store::{hash, unusable};
use crate::text::size;

/// What every token starts with, so that any of them can be found in any output.
pub(super) const TOKEN_PREFIX: &str = "tbxcap_";

const MAX_CONNECTIONS: usize = 256;
/// How long a client has to show its token.
const GREETING_TIME: Duration = Duration::from_secs(10);

/// A command's run, which answers the requests that come with its token.
pub(crate) trait Holder: Send + Sync {
    /// Does as much as must be done in order, and gives what brings the answer.
    fn begin(&self, request: Vec<u8>) -> BoxFuture<'_, BoxFuture<'static, String>>;
}

/// Makes the run behind a gate, while its turn lasts.
pub(crate) type Mint = Arc<dyn Fn(Gate) -> Option<Arc<dyn Holder>> + Send + Sync>;

/// What a capability is made from.
#[derive(Clone)]
pub(super) struct Grantor {
    /// The access under which the command was allowed.
    pub level: Access,
    pub gate: Gate,
    pub mint: Mint,
    pub turn_has_ended: watch::Receiver<bool>,
}

struct Capability {
    grantor: Grantor,
    expiry: Instant,
    /// Closed when the command ends.
    lease: watch::Receiver<()>,
    /// Made for the first request, since most commands make none.
    holder: OnceLock<Option<Arc<dyn Holder>>>,
}

impl Capability {
    async fn ending(&self) -> Error {
        let (mut lease, mut turn) = (self.lease.clone(), self.grantor.turn_has_ended.clone());
        let why = tokio::select! {
            _ = lease.changed() => "was revoked when its command ended",
            _ = turn.wait_for(|has_ended| *has_ended) => "was revoked when its turn ended",
            () = sleep_until(self.expiry) => "has expired",
        };
        refusal(why)
    }

    fn holder(&self) -> Option<&Arc<dyn Holder>> {
        let Grantor { gate, mint, turn_has_ended, .. } = &self.grantor;
        let is_live = !*turn_has_ended.borrow()
            && self.lease.has_changed().is_ok()
            && Instant::now() < self.expiry;
        self.holder.get_or_init(|| mint(gate.clone())).as_ref().filter(|_| is_live)
    }
}

fn refusal(why: &str) -> Error {
    ErrorCode::PermissionDenied
        .because(format!("This capability {why}. Run the script as a new command."))
}

/// By the hash of the token, so that the time of a look-up tells nothing about one.
type Issued = Mutex<HashMap<String, Arc<Capability>>>;

/// A token, which dropping revokes.
pub(super) struct Lease {
    pub token: String,
    issued: Weak<Issued>,
    _alive: watch::Sender<()>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.issued.upgrade().map(|issued| lock(&issued).remove(&hash(self.token.as_bytes())));
    }
}

pub(super) struct Door {
    issued: Arc<Issued>,
    lifetime: Duration,
    task: JoinHandle<()>,
}

impl Door {
    pub fn open(path: &Path, limits: &Limits) -> Result<Self> {
        let listener = Listener::bind(path).map_err(|cause| unusable(path, &cause))?;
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
        Ok(Self { issued, lifetime: limits.capability_lifetime, task })
    }

    /// False once the runtime that it was opened on has gone.
    pub fn is_open(&self) -> bool {
        !self.task.is_finished()
    }

    pub fn issue(&self, grantor: Grantor) -> Result<Lease> {
        let (token, (alive, lease)) =
            (format!("{TOKEN_PREFIX}{:.48}", crate::os::secret()?), watch::channel(()));
        let capability = Capability {
            grantor,
            expiry: Instant::now() + self.lifetime,
            lease,
            holder: OnceLock::new(),
        };
        lock(&self.issued).insert(hash(token.as_bytes()), Arc::new(capability));
        Ok(Lease { token, issued: Arc::downgrade(&self.issued), _alive: alive })
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        self.task.abort();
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
    let capability = lock(&issued).get(&hash(&token)).cloned();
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
                return Ok(ErrorCode::TooLarge
                    .because(format!("A request can be {}. Send less.", size(most))));
            };
            let Some(holder) = capability.holder() else { return Ok(capability.ending().await) };
            sender
                .send(holder.begin(request).await)
                .await
                .map_err(|_| io::ErrorKind::BrokenPipe)?;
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
