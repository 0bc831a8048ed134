//! One question to a model, through its tools and delegates to an answer.

use golem_context::{
    Advice, Archetype, ModelReply, ModelTier, Permission, Prompt, Section, Task, ToolCall, Turn, clipped,
    json_in, object, quoted,
};
use golem_core::{Situation, Untrusted};
use golem_grimoire::{Entry, EntryId, Kind, Origin};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Purpose;
use super::tools::Outcome;
use crate::{ActionDomain, Engine, Event, Outbox};

const MAX_TOKENS: u64 = 400;
/// The most bytes of a tool's arguments, and of its result, that go back into a prompt.
const MAX_ARGUMENTS: usize = 1_000;
const MAX_RESULT: usize = 2_000;
/// A model's note is believed this much.
const OPINION: f32 = 0.4;

/// One archetype's side of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Frame {
    pub(super) archetype: Archetype,
    pub(super) turns: Vec<Turn>,
    /// The tool whose result it waits for.
    pub(super) waiting: Option<ToolCall>,
}

/// What a prompt was made of, to be scored by what comes of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sources {
    pub(super) situation: Situation,
    pub(super) favoured: Section,
    pub(super) entries: Vec<EntryId>,
    pub(super) skills: Vec<u64>,
    pub(super) tools: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Talk {
    pub(super) tier: ModelTier,
    generation: u32,
    /// Whether the owner has said something since that it should have heard.
    pub(super) is_stale: bool,
    calls_left: usize,
    /// The lead's, and then each delegate's that has not answered.
    pub(super) frames: Vec<Frame>,
    pub(super) sources: Sources,
}

impl Talk {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the lead's stays to the end")
    }

    /// How many calls are left over, once each archetype has one to answer with.
    pub(super) fn spare(&self) -> usize {
        if self.tier == ModelTier::T2 { self.calls_left.saturating_sub(self.frames.len()) } else { 0 }
    }

    fn give(&mut self, result: &str) {
        let frame = self.frame();
        frame
            .turns
            .extend(frame.waiting.take().map(|call| Turn::Used(call, clipped(result, MAX_RESULT).into())));
    }
}

impl<D: ActionDomain> Engine<D> {
    /// Returns whether the question was sent.
    pub(super) fn open_talk(&mut self, tier: ModelTier, out: &mut Outbox<D>) -> bool {
        let Some(lead) = self.model_setup().map(|model_setup| model_setup.roster.lead().clone()) else {
            return false;
        };
        let ((question, sources), calls_left) = (self.question(&lead, tier), lead.max_calls as usize);
        let frames = vec![Frame { archetype: lead, turns: vec![Turn::User(question)], waiting: None }];
        self.ask(
            Box::new(Talk {
                tier,
                generation: self.generation,
                is_stale: false,
                calls_left,
                frames,
                sources,
            }),
            out,
        )
    }

    fn ask(&mut self, mut talk: Box<Talk>, out: &mut Outbox<D>) -> bool {
        let (is_lead, spare, tier) = (talk.frames.len() == 1, talk.spare(), talk.tier);
        let Frame { archetype, turns, .. } = talk.frame();
        let finding = || object(json!({ "finding": { "type": "string", "maxLength": 600 } }));
        let schema = if is_lead { Advice::schema() } else { finding() };
        let mut prompt = Prompt::new(&self.system_prompt(archetype, is_lead), "", schema, MAX_TOKENS);
        (prompt.turns, prompt.tools) = (turns.clone(), self.tools(archetype, spare));
        let task = Task::Ask(tier.min(archetype.tier), prompt);
        talk.calls_left -= 1;
        self.send(task, Purpose::Talk(talk), out)
    }

    pub(super) fn carry_on_talk(
        &mut self,
        mut talk: Box<Talk>,
        result: Result<ModelReply, Untrusted>,
        out: &mut Outbox<D>,
    ) {
        let is_wanted = !talk.is_stale && self.life.is_some() && talk.generation == self.generation;
        match result {
            // Only a search and a tool of the host's wait while their own frame is the last.
            result if talk.frame().waiting.as_ref().is_some_and(|call| call.name != "recall") => match result
            {
                Ok(ModelReply::Answer(text)) => talk.give(&text),
                Ok(_) => talk.give("error: it gave no answer"),
                Err(cause) => talk.give(&format!("error: {cause}")),
            },
            result if talk.frame().waiting.is_some() => {
                let meaning = self.embeddings(1, result).pop();
                let found = self.search(&mut talk, meaning.as_ref());
                talk.give(&found);
            }
            Err(cause) => {
                self.counsel.record.failures += 1;
                return self.give_up(cause, out);
            }
            Ok(_) if !is_wanted => return,
            Ok(ModelReply::Answer(text)) if talk.frames.len() == 1 => {
                return match Advice::parse(&text) {
                    Ok(advice) => self.take_advice(advice, *talk, out),
                    Err(fault) => self.reject(&fault, out),
                };
            }
            Ok(ModelReply::Answer(text)) => {
                let answer: Value = serde_json::from_str(json_in(&text)).unwrap_or_default();
                talk.frames.pop();
                talk.give(&answer["finding"].as_str().map_or("error: it gave no finding".into(), quoted));
            }
            Ok(ModelReply::Tool(call))
                if talk.tier == ModelTier::T2 && talk.calls_left >= talk.frames.len() =>
            {
                self.counsel.record.tools += 1;
                match self.use_tool(&mut talk, tidied(&call)) {
                    Outcome::Done(result) => talk.give(&result),
                    Outcome::Delegated => {}
                    Outcome::Outside(call) => {
                        if self.send(Task::Use(call), Purpose::Talk(talk.clone()), out) {
                            return;
                        }
                        talk.give("error: it cannot be run now");
                    }
                    Outcome::NeedsMeaning(words) => {
                        if self.send(Task::Embed(vec![words]), Purpose::Talk(talk.clone()), out) {
                            return;
                        }
                        let found = self.search(&mut talk, None);
                        talk.give(&found);
                    }
                }
            }
            Ok(_) => return self.reject("it asked for a tool when it had to answer", out),
        }
        if is_wanted && !self.ask(talk, out) {
            out.events.push((
                self.now,
                Event::Advised(Err(Untrusted::new("its budget ran out before it answered"))),
            ));
        }
    }

    fn reject(&mut self, fault: &str, out: &mut Outbox<D>) {
        self.counsel.record.nonsense += 1;
        self.give_up(format!("the answer was no good: {fault}").into(), out);
    }

    fn give_up(&mut self, cause: Untrusted, out: &mut Outbox<D>) {
        self.counsel.guards[0].note(false, self.now);
        (self.counsel.record.last_failure, self.counsel.record.failed_at) =
            (Some(cause.clone()), Some(self.now));
        out.events.push((self.now, Event::Advised(Err(cause))));
    }

    fn take_advice(&mut self, mut advice: Advice, mut talk: Talk, out: &mut Outbox<D>) {
        self.counsel.guards[0].note(true, self.now);
        // It can cite only what it was shown.
        advice.cites.retain(|id| talk.sources.entries.contains(id));
        self.grimoire.rehearse(advice.cites.iter().copied());
        self.counsel.shares.note_use(Section::Memory, !advice.cites.is_empty());
        if let Some(lesson) =
            advice.lesson.as_ref().filter(|_| talk.frame().archetype.may(Permission::Memory))
        {
            let mut note = Entry::new(Kind::Insight, Origin::Model, &lesson.to_string(), self.now);
            (note.situation, note.confidence, note.stability) = (talk.sources.situation, OPINION, 1_000.0);
            note.cite(advice.cites.iter().copied());
            advice.lesson = advice.lesson.take().filter(|_| self.grimoire.admit(note).is_ok());
        }
        self.counsel.record.answers += 1;
        (self.counsel.record.last_advice, self.counsel.record.advised_at) =
            (Some(advice.clone()), Some(self.now));
        self.follow_advice(advice.clone(), talk.sources);
        out.events.push((self.now, Event::Advised(Ok(advice))));
    }
}

/// A call in a form that any provider takes back.
fn tidied(call: &ToolCall) -> ToolCall {
    let name: String =
        call.name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(40).collect();
    let arguments = Some(call.arguments.as_str()).filter(|arguments| arguments.len() <= MAX_ARGUMENTS);
    let arguments =
        arguments.and_then(|text| serde_json::from_str::<Value>(text).ok()).filter(Value::is_object);
    ToolCall {
        name: if name.is_empty() { "unknown".into() } else { name },
        arguments: arguments.map_or("{}".into(), |arguments| arguments.to_string()),
    }
}
