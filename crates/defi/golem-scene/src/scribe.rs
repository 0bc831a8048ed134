//! Folds events into a [`Scene`].

use std::collections::VecDeque;

use golem_core::format::{money, number};
use golem_core::{Amount, Timestamp, Untrusted};
use golem_daimon::Emotion;
use golem_defi::{Books, Trading};
use golem_dreams::{ConjectureOutcome, Trigger};
use golem_grimoire::{Change, Entry, Kind};
use golem_heartbeat::{Engine, Event};
use golem_mortality::Findings;
use golem_results::{Summary, Tracker};

use crate::beats::Beats;
use crate::trace::{Moment, Thinned};
use crate::{
    Band, BeatKind, Counts, Dreamt, Forecast, Lifetime, Memory, Mode, Money, Point, Scene, Testament, Trace,
    Vitals, keep,
};

/// How many of each a scene holds.
const POINTS: usize = 320;
const BANDS: usize = 72;
const DREAMS: usize = 40;
const LIVES: usize = 40;
const TESTAMENTS: usize = 12;
const TRACED_DREAMS: usize = 6;
const MOMENTS: usize = 32;
const MEMORIES: [usize; 2] = [40, 20];

/// What only the events can tell of one life.
#[derive(Debug)]
struct Chapter {
    generation: u32,
    /// The line's running costs at its birth.
    costs: f64,
    /// Equity and deposits at its birth, and at its end so far.
    worth: [(f64, f64); 2],
    moments: Thinned<Moment, MOMENTS>,
}

/// Keeps what a [`Scene`] needs of the past, in bounded memory. One that starts late knows less of it.
#[derive(Debug, Default)]
pub struct Scribe {
    beats: Beats,
    course: Thinned<Point, POINTS>,
    recent: VecDeque<Moment>,
    bands: VecDeque<Band>,
    /// By category.
    latest: Vec<Option<Band>>,
    dreams: VecDeque<Dreamt>,
    chapters: VecDeque<Chapter>,
    testaments: VecDeque<(u32, Testament)>,
    counts: Counts,
}

fn running_costs(books: &Books) -> f64 {
    (books.compute + books.inference).to_f64()
}

/// Forecasts are made in log price.
fn band(time: Timestamp, lower: f64, upper: f64, actual: Option<f64>) -> Band {
    let price = |log: f64| libm::exp(log).min(f64::MAX);
    Band { time, lower: price(lower), upper: price(upper), actual: actual.map(price) }
}

impl Scribe {
    /// Takes an event of input `seq`, with the domain and the tracker as that input left them.
    pub fn see(
        &mut self,
        seq: u64,
        time: Timestamp,
        event: &Event<Trading>,
        trading: &Trading,
        tracker: &Tracker,
    ) {
        // A warm-up is no part of any life.
        if tracker.lives().is_empty() {
            return;
        }
        self.beats.see(seq, time, event, trading);
        let worth = (tracker.curves()[0].equity, trading.books().deposits.to_f64());
        match event {
            Event::Cycle(record) => {
                let [equity, hold] = tracker.curves().map(|curve| curve.equity);
                let (price, emotion) =
                    (record.notes.bar.close.to_f64(), record.emotion.unwrap_or(Emotion::Calm));
                let moment = Moment { equity, deposits: worth.1, price, emotion };
                self.course.push(Point { time, equity, hold });
                keep(&mut self.recent, MOMENTS, moment);
                if let Some(chapter) = self.chapters.back_mut() {
                    chapter.worth[1] = worth;
                    chapter.moments.push(moment);
                }
            }
            Event::Born { generation } => {
                let costs = running_costs(trading.books());
                keep(
                    &mut self.chapters,
                    LIVES,
                    Chapter {
                        generation: *generation,
                        costs,
                        worth: [worth; 2],
                        moments: Thinned::default(),
                    },
                );
            }
            Event::Died(dead) => {
                let Findings { worked, failed, change, legacy, .. } = dead.findings.clone();
                keep(
                    &mut self.testaments,
                    TESTAMENTS,
                    (dead.generation, Testament { worked, failed, change, legacy }),
                );
            }
            Event::Predicted(made) => {
                self.latest.resize(self.latest.len().max(made.category + 1), None);
                self.latest[made.category] = Some(band(made.resolves_at, made.lower, made.upper, None));
            }
            Event::Resolved(done) if done.prediction.category == 0 => {
                let made = done.prediction;
                if let Some(grade) = done.grade {
                    keep(
                        &mut self.bands,
                        BANDS,
                        band(made.resolves_at, made.lower, made.upper, Some(grade.actual)),
                    );
                }
            }
            Event::Dreamed(dream) => {
                let trigger = Untrusted::new(match dream.trigger {
                    Trigger::Emotion => "strong feelings",
                    Trigger::Novelty => "much that was new",
                    Trigger::Time => "it was due",
                });
                let dreamt = Dreamt {
                    time,
                    trigger,
                    replayed: dream.replayed.len(),
                    proposed: dream.proposed,
                    generation: self.chapters.back().map_or(0, |chapter| chapter.generation),
                    trace: Some(Trace::of(self.recent.iter().copied())),
                };
                keep(&mut self.dreams, DREAMS, dreamt);
                self.dreams.iter_mut().rev().skip(TRACED_DREAMS).for_each(|old| old.trace = None);
            }
            Event::Curated(Change::Learned(_)) => self.counts.learned += 1,
            Event::Curated(Change::Refuted(_)) => self.counts.refuted += 1,
            Event::Playbook(ConjectureOutcome::Held(_)) => self.counts.proven += 1,
            Event::GateChanged { open: true, .. } => self.counts.gates_opened += 1,
            Event::Revised { .. } => self.latest.clear(),
            _ => {}
        }
    }

    /// Takes something that its host knows of input `seq`, and that is no event of the engine's.
    pub fn note(&mut self, seq: u64, time: Timestamp, text: &str) {
        self.beats.push(seq, time, BeatKind::Other, text, Vec::new());
    }

    /// The scene now. Its host fills in what the engine does not know, such as whether it is running.
    pub fn scene(&self, engine: &Engine<Trading>, summary: &Summary, now: Timestamp) -> Scene {
        let (trading, mind) = (engine.domain(), summary.mind.as_ref());
        let chapter = |generation: u32| self.chapters.iter().find(|chapter| chapter.generation == generation);
        let living = summary.lives.last().and_then(|life| chapter(life.generation));
        let spent = living.map(|chapter| running_costs(trading.books()) - chapter.costs);
        let lives = summary.lives[summary.lives.len().saturating_sub(LIVES)..].iter().map(|life| Lifetime {
            generation: life.generation,
            born: life.born,
            lived: life.died.unwrap_or(now) - life.born,
            cause: life.cause,
            change: chapter(life.generation)
                .map(|Chapter { worth: [start, end], .. }| (end.0 - (end.1 - start.1)) / start.0 - 1.0)
                .filter(|change| change.is_finite()),
            testament: self
                .testaments
                .iter()
                .find(|(of, _)| *of == life.generation)
                .map(|(_, said)| said.clone()),
            trace: chapter(life.generation)
                .filter(|_| self.testaments.iter().any(|(of, _)| *of == life.generation))
                .map(|chapter| Trace::of(chapter.moments.points())),
        });
        let forecasts = summary.forecasts.iter().enumerate().map(|(at, score)| Forecast {
            category: score.category.clone(),
            graded: score.graded,
            coverage: score.coverage,
            score_ratio: score.score_ratio,
            latest: self.latest.get(at).copied().flatten(),
        });
        let plays = mind.iter().flat_map(|mind| mind.playbook.tuning.iter().chain(&mind.playbook.findings));
        Scene {
            version: Scene::VERSION,
            time: now,
            title: trading.strategy().title().clone(),
            market: Untrusted::new(&summary.market),
            mode: if summary.simulated { Mode::Simulated } else { Mode::Replay },
            tick_seconds: trading.interval().seconds(),
            money: books(trading, summary),
            vitals: Vitals::of(engine, spent, !summary.rules_only),
            course: self.course.points().collect(),
            beats: self.beats.latest.iter().cloned().collect(),
            forgotten: self.beats.forgotten,
            bands: self.bands.iter().copied().collect(),
            forecasts: forecasts.collect(),
            rules: summary.rules.clone(),
            memories: memories(engine.grimoire().entries()),
            playbook: plays.map(|play| play.text.clone()).collect(),
            dreams: self.dreams.iter().cloned().collect(),
            threats: mind
                .iter()
                .flat_map(|mind| &mind.threats)
                .map(|threat| (threat.name.clone(), threat.loss))
                .collect(),
            hearsay: engine.kinship().map(|kinship| kinship.lines()).unwrap_or_default(),
            has_model: engine.has_adviser(),
            lives: lives.collect(),
            counts: Counts {
                ticks: summary.bars as u64,
                fills: summary.trades,
                dreams: mind.map_or(0, |mind| mind.dreams),
                ..self.counts
            },
            ..Scene::default()
        }
    }
}

fn books(trading: &Trading, summary: &Summary) -> Money {
    let books = trading.books();
    let held = [books.held].into_iter().chain(summary.others.iter().map(|other| other.held));
    let provided = summary.liquidity.map(|result| ("In pool", result.provided));
    let placed =
        [("Lent", books.lent), ("Pledged", books.pledged), ("Owes", books.debt)].into_iter().chain(provided);
    let others: Vec<(&str, Amount)> =
        held.map(|held| ("Holds", held)).chain(placed).filter(|(_, amount)| amount.is_positive()).collect();
    let sizes = [("Cash", books.cash)]
        .into_iter()
        .chain(others.iter().copied())
        .map(|(what, amount)| (what, money(amount)));
    let health = summary.lending.and_then(|result| result.health).map(|health| ("Health", number(health)));
    // Without it, cash could be more than equity with no reason shown.
    let upkeep = books.compute + books.inference + books.ether_gas;
    let upkeep = upkeep.is_positive().then(|| ("Upkeep", format!("-{}", money(upkeep))));
    let results = summary.liquidity.iter().flat_map(|result| result.words());
    Money {
        quote: books.cash.token().to_string().into(),
        equity: summary.final_equity.to_f64(),
        net_return: summary.net_return,
        hold_return: summary.change(summary.hold_equity),
        max_drawdown: summary.max_drawdown,
        hold_max_drawdown: summary.hold_max_drawdown,
        price: trading.last_bar().map(|bar| bar.close.to_f64()),
        is_invested: !others.is_empty(),
        positions: sizes
            .chain(health)
            .chain(upkeep)
            .map(|(what, size)| (Untrusted::new(what), size.into()))
            .collect(),
        results: results
            .chain(summary.lending.iter().flat_map(|result| result.words()))
            .map(Untrusted::from)
            .collect(),
        costs: summary.costs.named().map(|(name, cost)| (Untrusted::new(name), cost.to_f64())).into(),
    }
}

fn memories(entries: &[Entry]) -> Vec<Memory> {
    let mut lessons = Vec::from_iter(entries.iter().filter(|entry| entry.kind != Kind::Episode));
    lessons.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let episodes = entries.iter().rev().filter(|entry| entry.kind == Kind::Episode).take(MEMORIES[1]);
    let memory = |entry: &Entry| Memory {
        kind: entry.kind.to_string().into(),
        text: entry.text.clone(),
        time: entry.at,
        generation: entry.generation,
        confidence: entry.confidence,
    };
    lessons.into_iter().take(MEMORIES[0]).chain(episodes).map(memory).collect()
}
