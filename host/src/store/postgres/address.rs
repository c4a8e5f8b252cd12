//! From a URL to the way in which a database is reached.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use deadpool_postgres::Connect;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Connection, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;
use turnbox_gate::{Error, Result, error};
use url::form_urlencoded;

use crate::os::cryptography;

/// How long to wait for a connection, and for a packet to be acknowledged.
pub(super) const NETWORK_TIMEOUT: Duration = Duration::from_secs(3);

/// A host that stops inside a transaction loses it, since others wait for its locks. Every query
/// has an index, and a plan that was made while its table was small must not do without.
const OPTIONS: &str = "-c search_path=turnbox -c idle_in_transaction_session_timeout=3s -c lock_timeout=10s \
    -c idle_session_timeout=0 -c tcp_keepalives_idle=5 -c tcp_keepalives_interval=1 -c tcp_user_timeout=10s \
    -c enable_seqscan=off -c enable_bitmapscan=off -c jit=off -c client_min_messages=error";

pub(super) struct Address {
    /// One for each server that the URL lists.
    servers: Vec<Config>,
    /// The one to try first.
    last_reached: AtomicUsize,
    tls: MakeRustlsConnect,
    /// How long a connection may take, if each server but the last is silent.
    pub patience: Duration,
    /// For messages. It has no password.
    pub shown: String,
}

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

/// It never repeats the URL, which may hold a password.
fn wrong(cause: impl std::fmt::Display) -> Error {
    error!(
        BadRequest,
        "The URL of PostgreSQL cannot be used: {cause}. It is like postgres://user:password@host/database, with any odd character percent-encoded."
    )
}

fn is_this_machine(host: &Host) -> bool {
    !matches!(host, Host::Tcp(name) if name != "localhost" && !name.parse().is_ok_and(|it: IpAddr| it.is_loopback()))
}

/// Gives the file of roots too, which the driver does not know of.
fn parse(url: &str) -> Result<(Config, Option<String>)> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(wrong("it does not start with postgres://"));
    }
    if url.matches('@').count() > 1 {
        return Err(wrong("it has more than one `@`"));
    }
    let (start, query) = url.split_once('?').unwrap_or((url, ""));
    let (own, others): (Vec<_>, Vec<_>) = query
        .split('&')
        .partition(|it| it.starts_with("sslmode=") || it.starts_with("sslrootcert="));
    let value = |name: &str| {
        let pairs = own.iter().flat_map(|it| form_urlencoded::parse(it.as_bytes()));
        pairs.filter(|(key, _)| key == name).last().map(|(_, value)| value.into_owned())
    };
    let mut config: Config = format!("{start}?{}", others.join("&"))
        .parse()
        .map_err(|cause| wrong(super::connection::cause_of(&cause)))?;
    if config.get_hosts().is_empty() {
        return Err(wrong("it names no host"));
    }
    let roots = value("sslrootcert");
    let is_near = config.get_hosts().iter().all(is_this_machine)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    config.ssl_mode(match value("sslmode").as_deref() {
        Some("disable") => SslMode::Disable,
        None | Some("allow" | "prefer") if is_near && roots.is_none() => SslMode::Disable,
        None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => {
            SslMode::Require
        }
        Some(_) => return Err(wrong("its `sslmode` is neither `verify-full` nor `disable`")),
    });
    Ok((config, roots.filter(|it| it != "system")))
}

/// The certificate is always checked, with its name.
fn tls(is_used: bool, roots: Option<&str>) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let (provider, mut trusted) = (Arc::new(cryptography()), RootCertStore::empty());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    for certificate in roots.map(CertificateDer::pem_file_iter).transpose()?.into_iter().flatten() {
        trusted.add(certificate?)?;
    }
    let builder = match roots {
        Some(_) if trusted.is_empty() => return Err("it holds no certificate in PEM".into()),
        None if is_used => {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier::new(provider)?))
        }
        _ => builder.with_root_certificates(trusted),
    };
    Ok(builder.with_no_client_auth())
}

/// The driver would try them in turn too, but waits for ever for one that accepts and then says nothing.
fn for_each_server(url: &str) -> Vec<String> {
    let start = url.find('@').or_else(|| url.find("//").map(|at| at + 1)).map_or(0, |at| at + 1);
    let end = url[start..].find(['/', '?']).map_or(url.len(), |at| start + at);
    url[start..end].split(',').map(|server| [&url[..start], server, &url[end..]].concat()).collect()
}

impl Address {
    /// `session` is what the server calls this host's connections.
    pub fn new(url: &str, session: &str) -> Result<Self> {
        let (whole, roots) = parse(url.trim())?;
        let options = format!("{OPTIONS} {}", whole.get_options().unwrap_or_default());
        let for_each = whole.get_connect_timeout().copied().unwrap_or(NETWORK_TIMEOUT);
        let server = |url: &String| {
            let (mut config, _) = parse(url)?;
            config
                .ssl_mode(whole.get_ssl_mode())
                .options(&options)
                .application_name(session)
                .target_session_attrs(TargetSessionAttrs::ReadWrite)
                .connect_timeout(for_each)
                .tcp_user_timeout(NETWORK_TIMEOUT)
                .keepalives_idle(NETWORK_TIMEOUT)
                .keepalives_interval(Duration::from_secs(1));
            Ok(config)
        };
        let servers = for_each_server(url.trim()).iter().map(server).collect::<Result<Vec<_>>>()?;
        let tls = tls(whole.get_ssl_mode() == SslMode::Require, roots.as_deref()).map_err(|cause| {
            let source = roots.as_deref().unwrap_or("the system");
            error!(BadRequest, "The certificates for PostgreSQL cannot be read from {source}: {cause}. Name a file of them with `sslrootcert` in its URL.")
        })?;
        let place = match &whole.get_hosts()[0] {
            Host::Tcp(name) => format!("{name}:{}", whole.get_ports().first().unwrap_or(&5432)),
            #[allow(unreachable_patterns, reason = "Windows has no other kind")]
            _ => "its socket".to_owned(),
        };
        let others = for_each.saturating_mul(servers.len() as u32 - 1);
        Ok(Self {
            shown: format!("PostgreSQL at {place}"),
            patience: others.saturating_add(for_each.max(NETWORK_TIMEOUT)),
            servers,
            last_reached: AtomicUsize::new(0),
            tls: MakeRustlsConnect::new(tls),
        })
    }

    /// To a server that takes writes. The last to be tried has whatever time the caller gives.
    pub async fn connect(
        &self,
    ) -> Result<(Client, Connection<Socket, Stream>), tokio_postgres::Error> {
        let (first, count) = (self.last_reached.load(Ordering::Relaxed), self.servers.len());
        let attempt = |step: usize| async move {
            let number = (first + step) % count;
            let connected = self.servers[number].connect(self.tls.clone()).await;
            connected.inspect(|_| self.last_reached.store(number, Ordering::Relaxed))
        };
        let for_each = self.servers[0].get_connect_timeout().copied().unwrap_or_default();
        for step in 0..count - 1 {
            if let Ok(Ok(both)) = tokio::time::timeout(for_each, attempt(step)).await {
                return Ok(both);
            }
        }
        attempt(count - 1).await
    }
}

/// How the pool connects.
pub(super) struct Connector(pub Arc<Address>);

impl Connect for Connector {
    fn connect(
        &self,
        _: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        Box::pin(async {
            let (client, connection) = self.0.connect().await?;
            Ok((client, tokio::spawn(connection.map(drop))))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_or_a_clear_word_does_without_tls() {
        for (rest, is_encrypted) in [
            ("localhost/a", false),
            ("127.0.0.1:5/a?sslmode=prefer", false),
            ("[::1]/a", false),
            ("db/a?sslmode=disable", false),
            ("db/a", true),
            ("db/a?sslmode=prefer&connect_timeout=1", true),
            ("localhost,db/a", true),
            ("localhost/a?hostaddr=192.0.2.1", true),
            ("localhost/a?sslmode=verify-full", true),
            ("localhost/a?sslrootcert=ca.pem", true),
        ] {
            let (config, _) = parse(&format!("postgres://user:secret@{rest}")).unwrap();
            assert_eq!(config.get_ssl_mode() == SslMode::Require, is_encrypted, "{rest}");
        }
    }

    #[test]
    fn a_wrong_url_is_not_repeated() {
        for url in [
            "mysql://u:secret@a",
            "postgres://u:a@secret@b/c",
            "postgres://u:secret@a:x/b",
            "postgres://u:secret@/b",
            "postgres://u:secret@a?sslmode=on",
        ] {
            assert!(!parse(url).unwrap_err().message.contains("secret"), "{url}");
        }
    }
}
