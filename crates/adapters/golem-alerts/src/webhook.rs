//! A URL that is posted each alert, in a form that Discord and Slack take too.

use bardo_http::{Answer, ApiClient, Method, Unanswered};
use golem_core::Secret;
use serde_json::{Value, json};

use crate::alert::{Alert, shortened};

/// Discord refuses a longer `content`.
const LONGEST_CONTENT: usize = 2_000;
/// Slack cuts a longer `text` in pieces.
const LONGEST_SLACK_TEXT: usize = 4_000;
/// Discord's flag for a message whose links get no preview.
const SUPPRESS_EMBEDS: u32 = 4;

/// A webhook.
#[derive(Clone)]
pub struct Webhook {
    url: Secret,
    /// `None` for a stranger's URL, whose address is checked again for each alert.
    site: Option<ApiClient>,
}

impl Webhook {
    pub(crate) fn new(url: &Secret) -> Result<Self, Unanswered> {
        Ok(Self { url: url.clone(), site: Some(ApiClient::new(url.expose())?) })
    }

    pub(crate) fn public(url: &Secret) -> Self {
        Self { url: url.clone(), site: None }
    }

    /// Its URL.
    pub fn url(&self) -> &Secret {
        &self.url
    }

    pub(crate) fn post(&self, alert: &Alert) -> Result<Answer, Unanswered> {
        let site = self.site.clone().map_or_else(|| ApiClient::public(self.url.expose()), Ok)?;
        site.send(site.json(Method::POST, "", &self.body(alert)))
    }

    /// Any receiver may be Discord's, behind a proxy, and others ignore its fields.
    fn body(&self, alert: &Alert) -> Value {
        let (mut body, line) = (json!(alert), alert.line());
        body["content"] = shortened(&without_markdown(&line), LONGEST_CONTENT).into();
        body["allowed_mentions"] = json!({ "parse": [] });
        body["flags"] = SUPPRESS_EMBEDS.into();
        if self.is_slack() {
            // Slack shows `text` alone, and reads a mention or a link between angle brackets.
            let escaped = line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            body["text"] = shortened(&escaped, LONGEST_SLACK_TEXT).into();
            body["mrkdwn"] = false.into();
        }
        body
    }

    /// Slack's own URLs, also through a proxy, and those of servers that imitate it.
    fn is_slack(&self) -> bool {
        let url = self.url.expose().split('?').next().unwrap_or_default().trim().trim_end_matches('/');
        url.contains("://hooks.slack") || url.contains("/services/T") || url.ends_with("/slack")
    }
}

/// Escapes Discord's markup. A command between backticks is left alone, since it is shown as it is.
fn without_markdown(text: &str) -> String {
    let (mut escaped, last) = (String::new(), text.matches('`').count());
    for (at, part) in text.split('`').enumerate() {
        let is_after_opening = at % 2 == 1;
        if is_after_opening && at < last && !part.is_empty() {
            escaped += &format!("`{part}`");
            continue;
        }
        if is_after_opening {
            escaped += if at < last { "\\`\\`" } else { "\\`" };
        }
        for character in part.chars() {
            if "\\*_~|[<#>".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_alert_fits_discord_and_keeps_its_command() {
        let text = format!("{} `bardo exit my_golem` sells it", "😀*".repeat(3_000));
        let alert = Alert::new("g", "unguarded", Default::default(), text);
        let body = Webhook::public(&String::new().into()).body(&alert);
        let content = body["content"].as_str().unwrap();
        assert!((1_990..=LONGEST_CONTENT).contains(&content.encode_utf16().count()));
        assert!(content.starts_with("g: 😀\\*") && content.ends_with(" `bardo exit my_golem` sells it"));
    }
}
