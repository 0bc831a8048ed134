//! Folds facts into a [`Scene`].

use std::collections::VecDeque;

use golem_core::{Timestamp, Untrusted};
use golem_daimon::Emotion;
use golem_dreams::Trigger;
use golem_facts::{Decision, Fact, LifeEvent, MindEvent};
use golem_mortality::Findings;
use golem_portfolio::Valuation;
use golem_results::{MindReport, Summary, Tracker};

use crate::keep;
use crate::scene::{Band, Counts, Dreamt, Forecast, Lifetime, Mode, Money, Point, Scene, TestamentView};
use crate::timeline::Timeline;
use crate::trace::{Moment, Thinned, Trace};
use crate::vitals::Vitals;

/// How many of each a scene holds.
const POINTS: usize = 320;
const BANDS: usize = 72;
const DREAMS: usize = 40;
const LIVES: usize = 40;
const TESTAMENTS: usize = 12;
const TRACED_DREAMS: usize = 6;
const MOMENTS: usize = 32;

/// What only the facts can tell of one life.
#[derive(Debug)]
struct Chapter {
    generation: u32,
    /// The line's running costs at its birth.
    costs: f64,
    /// Equity at its birth, and at its death.
    born_with: f64,
    died_with: Option<f64>,
    moments: Thinned<Moment, MOMENTS>,
}

/// Keeps what a [`Scene`] needs of the past, in bounded memory. One that starts late knows less of it.
#[derive(Debug, Default)]
pub struct Scribe {
    timeline: Timeline,
    course: Thinned<Point, POINTS>,
    recent: VecDeque<Moment>,
    bands: VecDeque<Band>,
    dreams: VecDeque<Dreamt>,
    chapters: VecDeque<Chapter>,
    testaments: VecDeque<(u32, TestamentView)>,
    counts: Counts,
}

fn running_costs(tracker: &Tracker) -> f64 {
    let costs = tracker.books().portfolio.costs();
    (costs.hosting + costs.inference).to_f64()
}

/// Equity with deposits and withdrawals left out. It is from the books, since a sale can come between ticks.
fn equity(tracker: &Tracker) -> f64 {
    Valuation::of(&tracker.books().portfolio).equity()
}

/// Forecasts are made in log price.
fn band(time: Timestamp, lower: f64, upper: f64, actual: Option<f64>) -> Band {
    let price = |log: f64| libm::exp(log).min(f64::MAX);
    Band { time, lower: price(lower), upper: price(upper), actual: actual.map(price) }
}

impl Scribe {
    /// Takes a fact of input `seq`, and the tracker that has just taken it.
    pub fn see(&mut self, seq: u64, time: Timestamp, fact: &Fact, tracker: &Tracker) {
        // A warm-up is no part of any life.
        if tracker.lives().is_empty() {
            return;
        }
        self.timeline.see(seq, time, fact, tracker);
        match fact {
            Fact::Decided(decision) => self.see_tick(time, decision, tracker),
            Fact::Life(event) => self.see_life(time, event, tracker),
            Fact::Mind(event) => self.see_mind(time, event),
            Fact::Graded(graded) if graded.category == 0 && graded.actual.is_some() => {
                keep(
                    &mut self.bands,
                    BANDS,
                    band(graded.resolves_at, graded.lower, graded.upper, graded.actual),
                );
            }
            Fact::Graded(_)
            | Fact::Epoch(_)
            | Fact::Strategy(_)
            | Fact::Market(_)
            | Fact::Order(_)
            | Fact::Posted(_)
            | Fact::Note(_) => {}
        }
    }

    fn see_tick(&mut self, time: Timestamp, decision: &Decision, tracker: &Tracker) {
        let equity = tracker.curve().equity;
        let price = tracker.last_bar().map_or(f64::NAN, |bar| bar.close.to_f64());
        let moment = Moment { equity, price, emotion: decision.emotion.unwrap_or(Emotion::Calm) };
        self.course.push(Point { time, equity, hold: tracker.hold_curve().equity });
        keep(&mut self.recent, MOMENTS, moment);
        if let Some(chapter) = self.chapters.back_mut() {
            chapter.moments.push(moment);
        }
    }

    fn see_life(&mut self, time: Timestamp, event: &LifeEvent, tracker: &Tracker) {
        match event {
            &LifeEvent::Born { generation } => {
                let (costs, born_with) = (running_costs(tracker), equity(tracker));
                keep(
                    &mut self.chapters,
                    LIVES,
                    Chapter { generation, costs, born_with, died_with: None, moments: Thinned::default() },
                );
            }
            LifeEvent::Died { testament, .. } => {
                let Findings { worked, failed, change, legacy } = testament.findings.clone();
                let shown = TestamentView { worked, failed, change, legacy };
                keep(&mut self.testaments, TESTAMENTS, (testament.generation, shown));
                self.close_chapter(time, tracker);
            }
            LifeEvent::Phase(_) => {}
        }
    }

    /// A closing sale comes after the last tick, and belongs to the life that it ended.
    fn close_chapter(&mut self, time: Timestamp, tracker: &Tracker) {
        let Some(chapter) = self.chapters.back_mut() else { return };
        let equity = *chapter.died_with.insert(equity(tracker));
        if let Some(last) =
            self.recent.back().filter(|last| (last.equity - equity).abs() > 1e-9 * equity.abs())
        {
            chapter.moments.push(Moment { equity, ..*last });
            self.course.push(Point { time, equity, hold: tracker.hold_curve().equity });
        }
    }

    fn see_mind(&mut self, time: Timestamp, event: &MindEvent) {
        match *event {
            MindEvent::Dreamed { trigger, replayed, proposed } => {
                let trigger = Untrusted::new(match trigger {
                    Trigger::Emotion => "strong feelings",
                    Trigger::Novelty => "much that was new",
                    Trigger::Time => "it was due",
                });
                let generation = self.chapters.back().map_or(0, |chapter| chapter.generation);
                let trace = Some(Trace::of(self.recent.iter().copied()));
                keep(
                    &mut self.dreams,
                    DREAMS,
                    Dreamt { time, trigger, replayed, proposed, generation, trace },
                );
                self.dreams.iter_mut().rev().skip(TRACED_DREAMS).for_each(|old| old.trace = None);
            }
            MindEvent::Learned(_) => self.counts.learned += 1,
            MindEvent::Refuted(_) => self.counts.refuted += 1,
            MindEvent::Proven(_) => self.counts.proven += 1,
            MindEvent::Gate { open, .. } => self.counts.gates_opened += u64::from(open),
            MindEvent::Evidence(_)
            | MindEvent::Attention { .. }
            | MindEvent::Heard(_)
            | MindEvent::Retracted(_)
            | MindEvent::Advised(_) => {}
        }
    }

    /// The scene now. Its host fills in what the facts do not say, such as whether it is running.
    pub fn scene(&self, tracker: &Tracker, report: &MindReport, summary: &Summary, now: Timestamp) -> Scene {
        let (outline, mind) = (tracker.outline(), summary.mind.as_ref());
        let chapter = |generation: u32| self.chapters.iter().find(|chapter| chapter.generation == generation);
        let living = summary.lives.last().and_then(|life| chapter(life.generation));
        let spent = living.map(|chapter| running_costs(tracker) - chapter.costs);
        let lives = summary.lives[summary.lives.len().saturating_sub(LIVES)..].iter().map(|life| Lifetime {
            generation: life.generation,
            born: life.born,
            lived: life.died.unwrap_or(now) - life.born,
            cause: life.cause,
            change: chapter(life.generation)
                .map(|chapter| chapter.died_with.unwrap_or_else(|| equity(tracker)) / chapter.born_with - 1.0)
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
            latest: report
                .forecasts
                .get(at)
                .copied()
                .flatten()
                .map(|made| band(made.resolves_at, made.lower, made.upper, None)),
        });
        let plays = mind.iter().flat_map(|mind| mind.playbook.tuning.iter().chain(&mind.playbook.findings));
        Scene {
            version: Scene::VERSION,
            time: now,
            title: outline.title.clone(),
            market: Untrusted::new(&summary.market),
            mode: if summary.simulated { Mode::Simulated } else { Mode::Replay },
            tick_seconds: outline.interval.seconds(),
            money: Money::of(tracker, summary),
            vitals: report.cortical.map(|state| Vitals {
                exposure: Valuation::of(&tracker.books().portfolio).exposure(),
                ..Vitals::of(&state, spent, outline.credit)
            }),
            course: self.course.points().collect(),
            beats: self.timeline.latest.iter().cloned().collect(),
            forgotten: self.timeline.forgotten,
            bands: self.bands.iter().copied().collect(),
            forecasts: forecasts.collect(),
            rules: summary.rules.clone(),
            memories: report.memories.clone(),
            playbook: plays.map(|play| play.text.clone()).collect(),
            dreams: self.dreams.iter().cloned().collect(),
            threats: mind
                .iter()
                .flat_map(|mind| &mind.threats)
                .map(|threat| (threat.name.clone(), threat.loss))
                .collect(),
            hearsay: report.kinship.as_ref().map(|kinship| kinship.lines()).unwrap_or_default(),
            has_model: report.has_adviser,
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
