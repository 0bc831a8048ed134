//! An archetype with all that it may delegate to: no cycle, at most 3 deep, and never a permission gained.

use golem_core::{Untrusted, text};
use serde::{Deserialize, Serialize};

use crate::Archetype;

/// The most archetypes in a chain, the first included.
const MAX_DELEGATION_DEPTH: usize = 3;
macro_rules! built_in {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../archetypes/", $name, ".toml")))),+] };
}
const BUILT_IN: &[(&str, &str)] = built_in![
    "analyst",
    "trader",
    "researcher",
    "risk-assessor",
    "lp-manager",
    "yield-optimizer",
    "risk-sentinel",
    "vault-manager",
    "sleepwalker",
    "loan-keeper",
    "portfolio-manager"
];

/// The lead comes first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roster(Vec<Archetype>);

impl Default for Roster {
    fn default() -> Self {
        Self::load(BUILT_IN[0].0, |_| Ok(None)).expect("the built-in archetypes are sound")
    }
}

impl Roster {
    /// The names of the archetypes that come with Bardo, the default first.
    pub fn built_in() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// Loads an archetype and its delegates. `read` gives the text of the owner's own with a name, if there is one.
    pub fn load(lead: &str, read: impl Fn(&str) -> Result<Option<String>, String>) -> Result<Self, String> {
        let mut roster = Self(Vec::new());
        roster.add(&mut vec![lead.into()], &read).map(|()| roster)
    }

    fn add(
        &mut self,
        chain: &mut Vec<String>,
        read: &impl Fn(&str) -> Result<Option<String>, String>,
    ) -> Result<(), String> {
        let (name, above) = chain.split_last().expect("a chain has its lead");
        let (shown, path) = (Untrusted::excerpt(name), Untrusted::from(chain.join(" → ")));
        if name.is_empty()
            || name.len() > 40
            || !name.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c))
        {
            return Err(format!("`{shown}` is no archetype's name: use up to 40 letters, digits and dashes"));
        } else if above.contains(name) {
            return Err(format!("delegation goes round in a circle: {path}"));
        } else if chain.len() > MAX_DELEGATION_DEPTH {
            return Err(format!(
                "delegation may be at most {MAX_DELEGATION_DEPTH} deep, and this is deeper: {path}"
            ));
        }
        let built_in = || BUILT_IN.iter().find(|(known, _)| known == name).map(|(_, text)| text.to_string());
        let text = read(name)?.or_else(built_in).ok_or_else(|| {
            let names = Vec::from_iter(Self::built_in());
            let help = text::suggest(name, names.iter().copied()).map_or_else(
                || format!("choose from {}, or name a .toml file", names.join(", ")),
                |name| format!("did you mean `{name}`?"),
            );
            format!("there is no archetype `{shown}`; {help}")
        })?;
        let archetype = Archetype::parse(name, &text)?;
        let delegates = archetype.delegates.clone();
        if !self.0.contains(&archetype) {
            self.0.push(archetype);
        }
        for delegate in delegates {
            chain.push(delegate.to_string());
            self.add(chain, read)?;
            chain.pop();
        }
        Ok(())
    }

    /// The Golem's own archetype.
    pub fn lead(&self) -> &Archetype {
        &self.0[0]
    }

    /// One of an archetype's delegates, with no permission or tier that the archetype lacks.
    pub fn delegate(&self, from: &Archetype, name: &str) -> Option<Archetype> {
        let listed = from.delegates.iter().find(|known| known.is(name))?;
        let mut delegate = self.0.iter().find(|known| known.name == *listed)?.clone();
        delegate.permissions.retain(|&permission| from.may(permission));
        delegate.tier = delegate.tier.min(from.tier);
        Some(delegate)
    }
}
