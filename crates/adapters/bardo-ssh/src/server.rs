//! The SSH server.

use std::sync::Arc;
use std::time::Duration;

use russh::keys::{Certificate, HashAlg, PublicKey};
use russh::server::{Auth, ChannelOpenHandle, Config, Handler, Msg, Session, run_stream};
use russh::{Channel, ChannelId, ChannelMsg, Error, MethodKind, Pty};

use crate::tunnel::pump;
use crate::{Key, Tunnel};

const LONGEST_SESSION: Duration = Duration::from_secs(3_600);
const LONGEST_LINE: usize = 200;
const PROMPT: &str = "golem> ";

/// What a user who has logged in talks to.
pub trait Console: Send + Sync + 'static {
    /// Hears who has come in, as their certificate names them.
    fn greet(&self, holder: &str);
    /// What a line prints, or why it failed. It may block.
    fn run(&self, line: &str) -> Result<String, String>;
}

/// A server that admits one principal.
#[derive(Clone)]
pub struct SshServer {
    host: Key,
    authority: String,
    principal: String,
    console: Arc<dyn Console>,
}

impl SshServer {
    /// `authority` is the public key whose certificates it takes.
    pub fn new(host: Key, (authority, principal): (&str, &str), console: Arc<dyn Console>) -> Self {
        Self { host, authority: authority.into(), principal: principal.into(), console }
    }

    /// Serves one connection, until it ends or has lasted an hour.
    pub fn attend(self, tunnel: Tunnel) {
        let mut config = Config::default();
        (config.keys, config.methods) = (vec![self.host.0.clone()], [MethodKind::PublicKey][..].into());
        (config.auth_rejection_time_initial, config.max_channels) = (Some(Duration::ZERO), 4);
        let (near, far) = tokio::io::duplex(64 << 10);
        let (from, to) = tokio::io::split(far);
        tunnel.runtime.block_on(async {
            tokio::spawn(async move { run_stream(Arc::new(config), near, self).await?.await });
            let _ = tokio::time::timeout(LONGEST_SESSION, pump(tunnel.socket, from, to)).await;
        });
    }
}

impl Handler for SshServer {
    type Error = Error;

    async fn auth_openssh_certificate(&mut self, _: &str, certificate: &Certificate) -> Result<Auth, Error> {
        let authority = PublicKey::from_openssh(&self.authority).map(|key| key.fingerprint(HashAlg::Sha256));
        let is_good = certificate.validate(authority.as_ref()).is_ok()
            && certificate.cert_type().is_user()
            && certificate.valid_principals().contains(&self.principal)
            && certificate.critical_options().is_empty();
        is_good.then(|| self.console.greet(certificate.key_id()));
        Ok(if is_good { Auth::Accept } else { Auth::reject() })
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Error> {
        reply.accept().await;
        tokio::spawn(Connection { channel, console: self.console.clone(), is_terminal: false }.converse());
        Ok(())
    }

    async fn pty_request(
        &mut self,
        channel: ChannelId,
        _: &str,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        _: &[(Pty, u32)],
        session: &mut Session,
    ) -> Result<(), Error> {
        session.channel_success(channel)
    }

    async fn shell_request(&mut self, channel: ChannelId, session: &mut Session) -> Result<(), Error> {
        session.channel_success(channel)
    }

    async fn exec_request(
        &mut self,
        channel: ChannelId,
        _: &[u8],
        session: &mut Session,
    ) -> Result<(), Error> {
        session.channel_success(channel)
    }

    async fn subsystem_request(
        &mut self,
        channel: ChannelId,
        _: &str,
        session: &mut Session,
    ) -> Result<(), Error> {
        session.channel_failure(channel)
    }
}

struct Connection {
    channel: Channel<Msg>,
    console: Arc<dyn Console>,
    is_terminal: bool,
}

impl Connection {
    /// What only a terminal needs to be shown.
    async fn echo(&self, text: &str) -> Result<(), Error> {
        if self.is_terminal { self.channel.data(text.as_bytes()).await } else { Ok(()) }
    }

    /// Returns an exit status.
    async fn answer(&self, line: String) -> Result<u32, Error> {
        let console = self.console.clone();
        let outcome = tokio::task::spawn_blocking(move || console.run(line.trim()))
            .await
            .unwrap_or_else(|_| Err("it failed".into()));
        let fit = |text: &str| {
            format!("{}\n", text.trim_end()).replace('\n', if self.is_terminal { "\r\n" } else { "\n" })
        };
        match outcome {
            Ok(text) => self.channel.data(fit(&text).as_bytes()).await.map(|()| 0),
            Err(cause) => {
                self.channel.extended_data(1, fit(&format!("error: {cause}")).as_bytes()).await.map(|()| 1)
            }
        }
    }

    /// Takes what was typed. Returns whether the visit is over.
    async fn hear(&self, line: &mut String, typed: &[u8]) -> Result<bool, Error> {
        // An arrow key would otherwise leave its letters in the line.
        for &byte in typed.iter().take_while(|&&byte| byte != 0x1b) {
            match byte {
                b'\r' | b'\n' if ["exit", "quit"].contains(&line.trim()) => {
                    return self.echo("\r\n").await.map(|()| true);
                }
                4 => return self.echo("\r\n").await.map(|()| true),
                b'\r' | b'\n' | 3 => {
                    self.echo("\r\n").await?;
                    if let Some(line) =
                        Some(std::mem::take(line)).filter(|line| byte != 3 && !line.trim().is_empty())
                    {
                        self.answer(line).await?;
                    }
                    self.echo(PROMPT).await?;
                }
                8 | 0x7f if line.pop().is_some() => self.echo("\x08 \x08").await?,
                b' '..=b'~' if line.len() < LONGEST_LINE => {
                    line.push(byte.into());
                    self.echo(&line[line.len() - 1..]).await?;
                }
                _ => {}
            }
        }
        Ok(false)
    }

    async fn converse(mut self) -> Result<(), Error> {
        let (mut line, mut is_shell) = (String::new(), false);
        let status = loop {
            match self.channel.wait().await {
                Some(ChannelMsg::RequestPty { .. }) => self.is_terminal = true,
                Some(ChannelMsg::Exec { command, .. }) => {
                    break self.answer(String::from_utf8_lossy(&command).into()).await?;
                }
                Some(ChannelMsg::RequestShell { .. }) => {
                    is_shell = true;
                    self.echo(&format!(
                        "This is a Golem's console, and no shell. `help` lists its commands.\r\n{PROMPT}"
                    ))
                    .await?;
                }
                Some(ChannelMsg::Data { data }) if is_shell && self.hear(&mut line, &data).await? => break 0,
                None | Some(ChannelMsg::Eof | ChannelMsg::Close) => break 0,
                _ => {}
            }
        };
        self.channel.exit_status(status).await?;
        self.channel.eof().await?;
        self.channel.close().await
    }
}
