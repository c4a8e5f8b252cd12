//! `turnbox login` and `logout`.

use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use turnbox_gate::{Error, clipped, error};

use super::flags::StateArgs;
use super::{Exit, Stop, terminal};
use crate::mounts::Login;

const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_REQUEST_BYTES: u64 = 64 << 10;
const PAGE: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\nGo back to turnbox in your terminal.\n";

fn login_of(name: &str, state: &StateArgs) -> Exit<Arc<Login>> {
    let setup = state.setup()?;
    setup.config.login(name, &setup.folders, &setup.network()?).map_err(Stop::Usage)
}

pub async fn login(name: &str, state: &StateArgs) -> Exit {
    let login = login_of(name, state)?;
    let of_server =
        |error: Error| error.code.because(format!("The MCP server `{name}`: {}.", error.message));
    let listening = TcpListener::bind((Ipv4Addr::LOCALHOST, login.settings.port)).await;
    let (address, listener) = listening.and_then(|it| Ok((it.local_addr()?, it))).map_err(|cause| {
        error!(Unavailable, "No port can be opened for the browser to come back to: {cause}. Change `oauth.port`.")
    })?;
    let origin = format!("http://{address}");
    let pending = login.begin(&format!("{origin}/callback")).await.map_err(of_server)?;
    terminal::note(&format!("Log in to `{name}` at:\n{}", pending.url));

    let (sender, mut addresses) = mpsc::channel(8);
    if io::stdin().is_terminal() {
        terminal::note(
            "If the browser is on another machine, paste the address that it ends at here.",
        );
        let _ = open::that_detached(&pending.url);
        let sender = sender.clone();
        std::thread::spawn(move || {
            io::stdin().lines().map_while(Result::ok).try_for_each(|it| sender.blocking_send(it))
        });
    }
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream, origin.clone(), sender.clone()));
        }
    });
    // A browser also asks for an icon, and any page can send it here.
    let waiting = async {
        loop {
            let address = addresses.recv().await?;
            if field(&address, "state") == field(&pending.url, "state") {
                return Some(address);
            }
        }
    };
    let Ok(Some(address)) = tokio::time::timeout(TIME_LIMIT, waiting).await else {
        return Err(error!(Timeout, "Nobody logged in within ten minutes. Run it again.").into());
    };
    if let Some(why) = field(&address, "error_description").or(field(&address, "error")) {
        return Err(
            error!(PermissionDenied, "The login was refused: {}.", clipped(&why, 300)).into()
        );
    }
    login.complete(&pending, address.trim()).await.map_err(of_server)?;
    state.print(&json!({ "logged_in": name }), &format!("Logged in to `{name}`."))
}

pub fn logout(name: &str, state: &StateArgs) -> Exit {
    let had_one = login_of(name, state)?.forget()?;
    let text = if had_one { "The login has been forgotten." } else { "There was no login." };
    state.print(&json!({ "forgotten": had_one }), text)
}

fn field(address: &str, name: &str) -> Option<String> {
    Url::parse(address)
        .ok()?
        .query_pairs()
        .find(|(own, _)| own == name)
        .map(|(_, value)| value.into())
}

async fn answer(
    mut stream: TcpStream,
    origin: String,
    addresses: mpsc::Sender<String>,
) -> Option<()> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let request = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    stream.write_all(PAGE.as_bytes()).await.ok()?;
    addresses.send(origin + request.split(' ').nth(1)?).await.ok()
}
