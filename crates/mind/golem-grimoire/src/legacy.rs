//! What is left of a Grimoire after a death.

use crate::Grimoire;

/// An entry that no descendant has borne out is dropped below this confidence.
const MIN_INHERITED_CONFIDENCE: f32 = 0.3;

impl Grimoire {
    /// The most entries that pass to an heir.
    pub const MAX_INHERITED: usize = 2_048;

    /// Makes it an heir's: the best entries, each trusted this share as much, but for the defaults.
    pub fn bequeath(&mut self, share: f64) {
        self.generation += 1;
        for entry in self.entries.iter_mut().filter(|entry| !entry.is_default()) {
            entry.confidence *= share as f32;
        }
        let trusted = self.entries.iter().filter(|entry| entry.confidence >= MIN_INHERITED_CONFIDENCE);
        let cited = Vec::from_iter(trusted.flat_map(|entry| entry.linked(crate::Relation::Evidence)));
        self.forget(|entry| entry.confidence < MIN_INHERITED_CONFIDENCE && !cited.contains(&entry.id));
        self.keep_best(Self::MAX_INHERITED);
        let cells = self.ledger.accounts.iter_mut().flat_map(|account| &mut account.cells);
        cells.for_each(|cell| cell.discount(share));
        self.enact();
    }
}
