//! Which of a file's settings have no effect, because an override wins over them.

use golem_core::Untrusted;

use super::document::{Document, Override};
use super::{Strategy, markdown};

/// What a document itself gives a key that an override could name.
fn written<'a>(document: &'a Document, key: &str) -> Option<&'a str> {
    let entry = match key.split_once('.') {
        Some(("params", name)) => document.params.get(name),
        Some(("tunable", name)) => document.tunable.get(name),
        Some(("rule", rest)) => {
            let (name, key) = rest.rsplit_once('.')?;
            let mut rules = document.rules.iter();
            rules.find(|rule| rule.get("name").is_some_and(|own| own.text == name))?.get(key)
        }
        _ => document.settings.get(key),
    };
    entry.map(|entry| entry.text.as_str())
}

fn read(text: &str) -> Option<Document> {
    Document::read(markdown::split(&Untrusted::default(), text).ok()?.block).ok()
}

impl Strategy {
    /// The overrides that keep its text from having its way: each of a key that the text gives another value, or that
    /// it has dropped since it was `earlier`.
    pub fn winning_overrides(&self, earlier: &str) -> Vec<&Override> {
        let (overrides, texts) = (&self.source.overrides, [read(&self.source.text), read(earlier)]);
        let wins = |&(place, flag): &(usize, &Override)| {
            let [now, before] = texts.each_ref().map(|text| written(text.as_ref()?, flag.key()));
            let is_last = overrides[place + 1..].iter().all(|later| later.key() != flag.key());
            is_last && now != Some(flag.value()) && now.or(before).is_some()
        };
        overrides.iter().enumerate().filter(wins).map(|(_, flag)| flag).collect()
    }

    /// What to tell an owner who has saved this text over `earlier`. `lift` says how an override is taken away.
    pub fn describe_saving(&self, earlier: &str, lift: impl Fn(&str) -> String) -> String {
        let warnings = self.warnings().into_iter().map(|warning| format!("warning: {warning}"));
        let overridden = self.winning_overrides(earlier).into_iter().map(|flag| {
            let [key, value] = [flag.key(), flag.value()].map(Untrusted::new);
            format!("{key} stays {value}: it is overridden by --set {key}={value}. {}", lift(flag.key()))
        });
        let overridden = Vec::from_iter(overridden);
        let saved = if overridden.is_empty() { "Saved." } else { "Saved, but not all of it is in force." };
        Vec::from_iter([saved.to_owned()].into_iter().chain(overridden).chain(warnings)).join("\n")
    }
}
