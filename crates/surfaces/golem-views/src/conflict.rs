//! What an owner is told when a strategy has changed under their edit.

use similar::TextDiff;

/// Says that nothing was saved, and shows what has changed since the text was opened as a unified diff.
pub fn describe_conflict(opened: &str, now: &str) -> String {
    // Editors differ in how they end lines, which is no change worth showing.
    let [opened, now] = [opened, now].map(|text| text.replace("\r\n", "\n"));
    let difference = TextDiff::from_lines(&opened, &now);
    format!(
        "the strategy has been changed since you opened it, so your draft was not saved. What changed:\n\n{}",
        difference.unified_diff().context_radius(1).missing_newline_hint(false)
    )
}
