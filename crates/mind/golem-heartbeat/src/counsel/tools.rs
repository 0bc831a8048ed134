//! What a model may look up or try while it deliberates. No tool sends an order or changes a limit.

use golem_context::{Archetype, Permission, ToolCall, ToolSpec, Turn, object, quoted};
use golem_core::format::{change, evidence, percent};
use golem_grimoire::{Embedding, Index, Query};
use serde_json::{Value, json};

use super::talk::{Frame, Talk};
use crate::{ActionDomain, Engine};

const FOUND: usize = 6;

pub(super) enum Outcome {
    Done(String),
    /// A delegate has been given the question.
    Delegated,
    /// These words must be embedded first.
    NeedsMeaning(String),
    /// The host must run it.
    Outside(ToolCall),
}

fn argument(call: &ToolCall, name: &str) -> String {
    match &serde_json::from_str::<Value>(&call.arguments).unwrap_or_default()[name] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl<D: ActionDomain> Engine<D> {
    /// The tools that an archetype has, with so many calls to spare. Delegating takes two.
    pub(super) fn tools(&self, archetype: &Archetype, spare: usize) -> Vec<ToolSpec> {
        let (text, mind, mut tools) = (json!({ "type": "string" }), self.settings.mind, Vec::new());
        let mut offer = |is_usable: bool, name: &str, description: &str, fields: Value| {
            if is_usable && spare > 0 {
                tools.push(ToolSpec {
                    name: name.into(),
                    description: description.into(),
                    parameters: object(fields),
                });
            }
        };
        offer(
            archetype.may(Permission::Data),
            "scores",
            "How your forecasts, rules and advice have done.",
            json!({}),
        );
        let recalls = archetype.may(Permission::Memory) && mind.memory;
        offer(recalls, "recall", "Search your memory by words.", json!({ "query": text }));
        let can_stress = archetype.may(Permission::Safety) && !self.domain.threats().is_empty();
        offer(can_stress, "stress", "What crashes and other threats would cost you from here.", json!({}));

        let knobs = self.domain.knobs();
        let ranges =
            Vec::from_iter(knobs.iter().map(|knob| format!("{}: {}", knob.name, knob.values.join(" "))));
        let tunes = archetype.may(Permission::SelfImprovement) && mind.dreams && !knobs.is_empty();
        let about =
            format!("Replay the recent past with one parameter changed. Choose from {}.", ranges.join("; "));
        offer(tunes, "try_parameter", &about, json!({ "name": text, "value": text }));
        let delegates = json!({ "to": { "type": "string", "enum": archetype.delegates }, "question": text });
        offer(
            !archetype.delegates.is_empty() && spare > 1,
            "delegate",
            "Put a question to a colleague.",
            delegates,
        );
        let outside = self.counsel.terms().into_iter().flat_map(|terms| &terms.tools);
        tools.extend(
            outside
                .filter(|(category, _)| spare > 0 && archetype.may(*category))
                .map(|(_, tool)| tool.clone()),
        );
        tools
    }

    pub(super) fn use_tool(&mut self, talk: &mut Talk, call: ToolCall) -> Outcome {
        // The call that asked for this has been counted by now.
        let spare = talk.spare() + 1;
        let frame = talk.frame();
        let is_offered = self.tools(&frame.archetype, spare).iter().any(|tool| tool.name == call.name);
        frame.waiting = Some(call.clone());
        if !is_offered {
            return Outcome::Done("error: you have no such tool".into());
        }
        talk.sources.tools.push(call.name.clone());
        Outcome::Done(match call.name.as_str() {
            "scores" => self.scores(),
            "stress" => self.stress(),
            "recall" => match argument(&call, "query") {
                words if words.trim().is_empty() => "error: give a query".into(),
                words if self.can_embed() => return Outcome::NeedsMeaning(words),
                _ => self.search(talk, None),
            },
            "try_parameter" => {
                let [name, value] = ["name", "value"].map(|name| argument(&call, name));
                let tuning = self.domain.tuning().with(self.domain.knobs(), &name, &value);
                let tried = tuning.and_then(|tuning| self.try_tuning(tuning));
                tried.unwrap_or("error: that is not one of the values that you may try".into())
            }
            "delegate" => return self.delegate(talk, &call),
            _ => return Outcome::Outside(call),
        })
    }

    fn delegate(&self, talk: &mut Talk, call: &ToolCall) -> Outcome {
        let (from, to) = (&talk.frame().archetype, argument(call, "to"));
        let Some(archetype) =
            self.model_setup().and_then(|model_setup| model_setup.roster.delegate(from, &to))
        else {
            return Outcome::Done("error: you have no such colleague".into());
        };
        let question = format!(
            "# Now\n{}\n\nThe question: {}",
            self.state().join("\n"),
            quoted(argument(call, "question"))
        );
        talk.frames.push(Frame { archetype, turns: vec![Turn::User(question)], waiting: None });
        Outcome::Delegated
    }

    pub(super) fn search(&mut self, talk: &mut Talk, meaning: Option<&Embedding>) -> String {
        let words = talk.frame().waiting.as_ref().map(|call| argument(call, "query")).unwrap_or_default();
        let mut query = Query::at(self.now);
        (query.words, query.embedding, query.mood) = (&words, meaning, self.lens());
        let hits = Index::new(self.grimoire.entries()).search(&query, FOUND);
        talk.sources.entries.extend(hits.iter().map(|hit| hit.entry.id));
        let lines = Vec::from_iter(hits.iter().map(|hit| self.cite(hit.entry)));
        if lines.is_empty() { "Nothing comes to mind.".into() } else { lines.join("\n") }
    }

    fn scores(&self) -> String {
        let pinned =
            self.categories.iter().zip(&self.chronicle.categories).zip(&self.pinned).filter(|(_, is)| **is);
        let forecasts = pinned.filter_map(|((category, score), _)| {
            let (held, ratio) = (percent(score.coverage()?), score.score_ratio()?);
            Some(format!(
                "Forecast {} held {held}, with {ratio:.2} of the naive error.",
                quoted(&category.name)
            ))
        });
        let rules = self.evidence.iter().flat_map(|evidence| evidence.report()).map(|report| {
            let (name, gain) = (quoted(&self.rules[report.rule].name), change(report.gain));
            format!(
                "Rule {name} added {gain}; evidence {} of {:.0}.",
                evidence(report.evidence),
                report.threshold
            )
        });
        let own = format!("Your ceilings would have added {}.", change(self.counsel.standing.growth - 1.0));
        Vec::from_iter([own].into_iter().chain(forecasts).chain(rules)).join("\n")
    }

    fn stress(&self) -> String {
        let faced = (0..self.domain.threats().len()).filter_map(|threat| self.face(threat));
        let line = |threat: crate::Threat| {
            format!(
                "{} would cost {}, and leave exposure at {}.\n",
                threat.name,
                percent(threat.loss),
                percent(threat.exposure)
            )
        };
        faced.map(line).collect()
    }
}
