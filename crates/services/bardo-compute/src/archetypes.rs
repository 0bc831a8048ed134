//! A hosted Golem's archetype: one that comes with Bardo, or the buyer's own.

use std::collections::BTreeMap;

use bardo_compute_api::ArchetypeOffer;
use golem_context::Roster;

use crate::Error;

/// A roster is kept in its Golem's record, which is read at each of its machine's reports.
const MOST_FILES: usize = 16;

/// Those that come with Bardo, the default first.
pub(crate) fn offers() -> Vec<ArchetypeOffer> {
    let offer = |name: &str| {
        let roster = Roster::load(name, |_| Ok(None)).expect("the built-in archetypes are sound");
        ArchetypeOffer { name: name.into(), about: roster.lead().persona.to_string() }
    };
    Roster::built_in().map(offer).collect()
}

/// The archetype that a purchase names, with its delegates. `own` has the text of the buyer's files.
pub(crate) fn roster(name: Option<&str>, own: &BTreeMap<String, String>) -> Result<Option<Roster>, Error> {
    let wrong = |cause: String| Error::refused(400, "invalid_archetype", cause);
    match name {
        _ if own.len() > MOST_FILES => {
            Err(wrong(format!("a hosted Golem may have {MOST_FILES} archetypes of your own")))
        }
        None if own.is_empty() => Ok(None),
        None => Err(wrong("`archetype` must say which of `archetypes` is the Golem's own".into())),
        Some(name) => Roster::load(name, |name| Ok(own.get(name).cloned())).map(Some).map_err(wrong),
    }
}
