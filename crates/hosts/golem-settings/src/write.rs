//! Writing settings: a first file, a copy for another folder, and one changed key.
//!
//! Values are formatted as JSON, whose strings, numbers and lists are TOML's too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bardo_compute_api::CustodyMode;
use golem_core::Span;
use serde_json::json;

use crate::entry::read_text;
use crate::error::SettingsError;
use crate::keys::is_model_key;
use crate::schema::{AlertSettings, GolemSettings};
use crate::value::{items, parse_url};

/// Sets one key of one table in a file, and leaves the rest of it as it is.
pub fn set_in_file(path: &Path, table: &str, key: &str, value: &str) -> Result<(), SettingsError> {
    let unreadable = |error: toml_edit::TomlError| {
        SettingsError::Input(format!("{}: {}", path.display(), error.message()))
    };
    let mut document: toml_edit::DocumentMut = read_text(path)?.parse().map_err(unreadable)?;
    document.entry(table).or_insert(toml_edit::table())[key] = toml_edit::value(value);
    Ok(golem_evm::write_private(&path.canonicalize()?, document.to_string().trim_end(), true)?)
}

/// The choices in a new Golem's first `golem.toml`.
pub struct StarterSettings<'a> {
    /// The strategy file, which is to be in the same folder.
    pub strategy: &'a Path,
    /// An endpoint, or `$NAME`.
    pub rpc: &'a str,
    /// `None` to trade on paper.
    pub custody: Option<CustodyMode>,
    /// The relay to join.
    pub styx: Option<&'a str>,
    /// The file of recent prices, from the same folder.
    pub history: &'a str,
    /// Where its alerts go.
    pub alerts: &'a AlertSettings,
}

impl StarterSettings<'_> {
    /// The file's text.
    pub fn to_toml(&self) -> Result<String, SettingsError> {
        if !self.rpc.starts_with('$') {
            parse_url(self.rpc).map_err(|complaint| SettingsError::Input(format!("--rpc {complaint}")))?;
        }
        let file = json!(self.strategy.file_name().unwrap_or_default().to_string_lossy());
        let mode = if self.custody.is_some() { "live" } else { "paper" };
        let mut text = format!(
            "strategy = {file}\nmode = \"{mode}\"\n\n[chain]\nrpc = {}\ntick = \"1h\"\n",
            json!(self.rpc)
        );
        text += &format!(
            "history = {}   # fills its rules' windows, so that it need not wait\n",
            json!(self.history)
        );
        text.extend(self.custody.map(|mode| format!("\n[custody]\nmode = {}\n", json!(mode))));
        text.extend(self.styx.map(|url| format!("\n[styx]\nurl = {}\n", json!(url))));
        let AlertSettings { webhook, telegram_chat, telegram_token, .. } = self.alerts;
        text += "\n[alerts]\n";
        text.extend(webhook.as_ref().map(|url| format!("webhook = {}\n", json!(url.expose()))));
        text.extend(telegram_chat.map(|chat| format!("telegram_chat = {chat}\n")));
        text.extend(
            telegram_token.as_ref().map(|token| format!("telegram_token = {}\n", json!(token.expose()))),
        );
        if webhook.is_none() && telegram_chat.is_none() {
            text += "# webhook = \"$BARDO_WEBHOOK\"\n";
            text += "# telegram_chat = 123456789   # with the bot's token in BARDO_TELEGRAM_TOKEN\n";
        }
        Ok(text)
    }
}

impl GolemSettings {
    /// These settings for a new folder that has its own `STRATEGY.md`, key, grant and pass. Other paths are made
    /// absolute. A hosted Golem's copy has only what its owner's commands need, since its service sets the rest.
    pub fn to_portable_toml(&self) -> String {
        let (chain, custody) = (&self.chain, &self.custody);
        let is_hosted = self.compute.golem.is_some();
        let absolute =
            |path: &PathBuf| std::path::absolute(path).ok().map(|path| path.to_string_lossy().into_owned());
        let span = |span: Option<Span>| json!(span.map(|span| span.to_string()));
        let rpc = self.written.get("chain.rpc").map_or("", |urls| urls.expose());
        let values = [
            ("strategy", json!("STRATEGY.md")),
            ("mode", json!(if self.is_live() { "live" } else { "paper" })),
            ("seed", json!(self.seed)),
            ("chain.rpc", json!(Vec::from_iter(items(rpc)))),
            ("chain.id", json!(chain.id)),
            ("chain.tick", span(chain.tick)),
            ("chain.history", json!(chain.history.as_ref().filter(|_| !is_hosted).and_then(absolute))),
            ("chain.pool_fee_bps", json!(chain.pool_fee_bps)),
            ("chain.confirmations", json!(chain.confirmations)),
            ("chain.max_slippage_bps", json!(chain.max_slippage_bps)),
            ("chain.replace_after", span(chain.replace_after)),
            ("chain.anchor_every", span(chain.anchor_every)),
            ("chain.gas_breaker", json!(chain.gas_breaker)),
            ("custody.mode", json!(custody.mode)),
            ("custody.address", json!(custody.address.map(|key| key.to_string()))),
            ("custody.passphrase_file", json!(custody.passphrase_file.as_ref().and_then(absolute))),
            ("privy.app_id", json!(self.privy.app_id)),
            ("privy.url", json!(self.privy.url.as_ref().map(|url| url.expose()))),
            ("styx.url", json!(self.styx.url)),
            ("styx.share", json!(self.styx.url.as_ref().map(|_| self.styx.layer()))),
            ("compute.url", json!(self.compute.url)),
            ("compute.golem", json!(self.compute.golem)),
        ];
        let present = values.into_iter().filter(|(_, value)| !value.is_null());
        let mut lines = Vec::from_iter(present.map(|(key, value)| format!("{key} = {value}")));
        lines
            .extend(self.addresses.iter().map(|(name, address)| format!("addresses.{name} = \"{address}\"")));
        if !is_hosted {
            let paths = BTreeMap::from_iter(
                self.clone().paths().filter_map(|(key, path)| Some((key, absolute(path)?))),
            );
            let is_copied = |key: &str| {
                is_model_key(key)
                    || key.starts_with("alerts.")
                    || ["chain.uniswap", "chain.routing", "styx.snapshot_every"].contains(&key)
            };
            for (key, written) in self.written.iter().filter(|(key, _)| is_copied(key)) {
                let value = paths.get(key.as_str()).map_or(written.expose(), String::as_str);
                lines.push(format!("{key} = {}", json!(value)));
            }
        }
        lines.join("\n")
    }
}
