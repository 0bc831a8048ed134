//! What a Golem has learned, dreamed and been advised, for the terminal.

use golem_core::Timestamp;
use golem_core::format::{change, count, counted, evidence, grouped, percent};
use golem_heartbeat::{Mind, ModelRecord};
use golem_results::Summary;

pub(crate) fn memory(mind: &Mind) -> Option<String> {
    let (entries, lessons) =
        (counted(mind.entries as u64, "entry", "entries"), count(mind.lessons as u64, "lesson"));
    let surest = mind.surest.first().map_or(String::new(), |lesson| format!("\n{lesson}"));
    (mind.entries > 0)
        .then(|| format!("{entries}; {lessons} in force, {} proved false{surest}", mind.refuted))
}

pub(crate) fn holding(mind: &Mind) -> Option<String> {
    (!mind.holding.is_empty())
        .then(|| Vec::from_iter(mind.holding.iter().map(ToString::to_string)).join("\n"))
}

/// For a model that was asked, and was of no use.
pub(crate) fn silence(record: &ModelRecord) -> Option<String> {
    let cause = record.last_failure.as_ref().filter(|_| record.answers == 0)?;
    Some(format!("the model never gave an answer that could be used: {cause}"))
}

pub(crate) fn dreams(mind: &Mind) -> Option<String> {
    let playbook = &mind.playbook;
    let held = playbook.findings.len() + usize::from(playbook.tuning.is_some());
    let mut lines = vec![format!(
        "{}; {held} of {} held on later prices",
        count(mind.dreams, "dream"),
        count(playbook.tested, "idea")
    )];
    lines.extend(playbook.tuning.iter().map(|play| play.text.to_string()));
    let worst =
        mind.threats.iter().max_by(|a, b| a.loss.total_cmp(&b.loss)).filter(|threat| threat.loss >= 0.01);
    lines.extend(worst.map(|threat| {
        format!("In the last, {} would cost {} of equity.", threat.name, percent(threat.loss))
    }));
    (mind.dreams > 0).then(|| lines.join("\n"))
}

pub(crate) fn model(summary: &Summary) -> Option<String> {
    let model = summary.mind.as_ref()?.model.as_ref()?;
    let (record, tiers) = (&model.record, summary.tiers);
    let troubles = [
        (record.nonsense, "nonsense"),
        (record.failures, "failed"),
        (record.capped, "not made for want of money"),
    ];
    let troubles: String = troubles
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(", {} {what}", grouped(*count as f64, 0)))
        .collect();
    let when =
        |time: Option<Timestamp>| time.map_or("Last".into(), |time| format!("At {} UTC", time.minute()));
    let asked = count(tiers.t1 + tiers.t2, "tick");
    let mut lines = vec![format!(
        "asked on {asked} ({} deliberate); {}{troubles}",
        tiers.t2,
        count(record.answers, "answer")
    )];
    if let Some(advice) = &record.last_advice {
        let [widths, ceilings] = [model.width_evidence, model.ceiling_evidence].map(evidence);
        let role = if model.may_trade {
            String::new()
        } else {
            format!(" The archetype “{}” never trades.", model.archetype)
        };
        lines.push(format!(
            "Its ceilings would have added {}. Evidence: ceilings {ceilings}, widths {widths}; {:.0} earns a say.{role}",
            change(model.ceiling_gain),
            model.threshold
        ));
        lines.push(format!(
            "{}, it proposed to {}: “{}”",
            when(record.advised_at),
            advice.proposal(),
            advice.reason
        ));
    }
    lines.extend(
        record.last_failure.iter().map(|cause| format!("{}, it failed: {cause}", when(record.failed_at))),
    );
    Some(lines.join("\n"))
}
