//! The one page for a browser wallet that a command may have, and how its owner is led to it.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use bardo_console::screen::{self, Screen, is_interactive};
use bardo_console::{ConsoleUser, stop_flag};
use clap::ArgMatches;
use golem_web::{BrowserWallet, PageLink, PageOptions};

/// The command's name, and whether a person is at its terminal.
static COMMAND: OnceLock<(String, bool)> = OnceLock::new();
static WALLET: OnceLock<Arc<BrowserWallet>> = OnceLock::new();

#[derive(clap::Args)]
pub(crate) struct BrowserArgs {
    /// Use your browser's wallet, on a local page whose address is printed [default at a terminal, with no key]
    #[arg(long, value_name = "PORT", num_args = 0..=1, require_equals = true, default_missing_value = "0", value_parser = parse_free_port)]
    browser: Option<u16>,
}

fn parse_free_port(text: &str) -> Result<u16, String> {
    let port = text.parse().map_err(|_| "it is not a port")?;
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(|_| port).map_err(|error| error.to_string())
}

impl BrowserArgs {
    /// The wallet, if the flag asks for it, or if a person is at the terminal and the command has no other way.
    pub(crate) fn wallet(&self, is_needed: bool) -> Option<Arc<BrowserWallet>> {
        let (command, is_attended) = COMMAND.get()?.clone();
        let port = self.browser.or((is_needed && is_attended).then_some(0))?;
        let options = PageOptions { command, port, terminal: ConsoleUser::shared(true), announce };
        Some(WALLET.get_or_init(|| Arc::new(BrowserWallet::new(options))).clone())
    }
}

/// Runs a command, and then tells its page, if it has one, how that ended.
pub(crate) fn with_page(
    matches: &ArgMatches,
    screen: Screen,
    run: impl FnOnce() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let levels = std::iter::successors(Some(("bardo", matches)), |(_, matches)| matches.subcommand());
    let command = Vec::from_iter(levels.map(|(name, _)| name)).join(" ");
    COMMAND.get_or_init(|| (command, is_interactive(screen)));
    let result = run();
    if let Some(wallet) = WALLET.get() {
        wallet.close(result.as_ref().err().map(|error| format!("{error:#}")));
    }
    result
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

fn announce(PageLink { port, url, single_use_url }: &PageLink) -> io::Result<Arc<AtomicBool>> {
    let stop = stop_flag()?;
    screen::note(format_args!("open this in the browser that has your wallet; Ctrl-C cancels\n{url}"));
    if !open_browser(single_use_url) {
        screen::note(format_args!(
            "from another machine, first run there: ssh -N -L {port}:127.0.0.1:{port} USER@HOST"
        ));
    }
    Ok(stop)
}

/// With no display, `xdg-open` would start a text browser in this terminal.
fn open_browser(url: &str) -> bool {
    let program = match std::env::var_os("BROWSER") {
        Some(program) => program,
        None if is_set("SSH_CONNECTION") => return false,
        None if cfg!(target_os = "macos") => "open".into(),
        None if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") => "xdg-open".into(),
        None => return false,
    };
    let mut command = Command::new(program);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // Ctrl-C must not close a browser that this has started.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().map(|mut browser| std::thread::spawn(move || browser.wait())).is_ok()
}
