//! What is on the screen, and what each key does to it.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use golem_creature::Spectre;
use golem_views::{Body, Feed, LabeledValue, Page, PageHeader, TableRow, Tone, Verb, View, ViewState};
use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};

use crate::style::Palette;

const MAX_TYPED: usize = 2_000;
const NOTICE_LASTS: Duration = Duration::from_secs(8);
/// A longer answer does not fit on the bottom line of a small screen.
const LONGEST_NOTICE: usize = 76;
const LEAP: isize = 10;

/// What lies over the page.
pub(crate) enum Overlay {
    /// A title, its text, and how far that is scrolled.
    Reading(String, Vec<LabeledValue>, usize),
    Typing(Verb, String),
    Confirming(Verb, String),
}

pub(crate) enum Next {
    Stay,
    Leave,
    /// Give the terminal back while this is done.
    StepOut(Verb, String),
}

type Answer = (Verb, Result<String, String>);

pub(crate) struct App {
    feed: Feed,
    answers: (Sender<Answer>, Receiver<Answer>),
    pub(crate) palette: Palette,
    pub(crate) view_state: ViewState,
    pub(crate) header: PageHeader,
    pub(crate) view: View,
    pub(crate) page: Page,
    pub(crate) spectre: Option<Spectre>,
    /// The key of the chosen item. With none, the choice stays on the newest.
    pub(crate) chosen: Option<u64>,
    pub(crate) overlay: Option<Overlay>,
    /// Words for the bottom line, and how much longer they stay.
    pub(crate) notice: Option<(String, Tone, Duration)>,
}

impl App {
    pub(crate) fn new(feed: Feed, has_colour: bool) -> Self {
        let view_state = feed.view_state();
        Self {
            feed,
            answers: channel(),
            palette: Palette { has_colour },
            header: view_state.header(),
            view: View::Overview,
            page: View::Overview.page(&view_state),
            spectre: view_state.scene.as_deref().map(Spectre::new),
            view_state,
            chosen: None,
            overlay: None,
            notice: None,
        }
    }

    pub(crate) fn advance(&mut self, passed: Duration) {
        let view_state = self.feed.view_state();
        if (view_state.revision, view_state.now) != (self.view_state.revision, self.view_state.now) {
            (self.header, self.page) = (view_state.header(), self.view.page(&view_state));
            if let Some(scene) = &view_state.scene {
                self.spectre.get_or_insert_with(|| Spectre::new(scene)).follow(scene);
            }
            self.view_state = view_state;
        }
        // A creature that breathed on would say that all is well.
        self.spectre
            .iter_mut()
            .filter(|_| self.view_state.lost.is_none())
            .for_each(|spectre| spectre.advance(passed.as_secs_f64()));
        self.notice =
            self.notice.take().and_then(|(text, tone, left)| Some((text, tone, left.checked_sub(passed)?)));
        // An answer waits, so that it does not take the place of what is being typed.
        if self.overlay.is_none()
            && let Ok((verb, answer)) = self.answers.1.try_recv()
        {
            self.show(verb, answer);
        }
    }

    fn turn_to(&mut self, view: View) {
        (self.view, self.page, self.chosen) = (view, view.page(&self.view_state), None);
    }

    pub(crate) fn offers(&self, verb: Verb) -> bool {
        self.view_state
            .scene
            .as_ref()
            .map_or(verb == Verb::Ask, |scene| verb.suits(scene, self.view_state.now))
    }

    /// What the owner must agree to first.
    pub(crate) fn warning(&self, verb: Verb) -> Option<String> {
        verb.warning_for(self.view_state.scene.as_ref()?)
    }

    fn decline(&mut self, verb: Verb) {
        match self.view_state.scene.as_ref().and_then(|scene| verb.obstacle(scene, self.view_state.now)) {
            Some(obstacle) => self.show(verb, Err(obstacle)),
            None => self.say(&format!("There is nothing to {} now.", verb.name()), Tone::Dim),
        }
    }

    pub(crate) fn take(&mut self, event: Event) -> Next {
        let key = match (event, &mut self.overlay) {
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => key,
            (Event::Paste(text), Some(Overlay::Typing(_, words))) => {
                let room = MAX_TYPED.saturating_sub(words.chars().count());
                words.extend(LabeledValue::new("", text).text.chars().take(room));
                return Next::Stay;
            }
            _ => return Next::Stay,
        };
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return if key.code == KeyCode::Char('c') { Next::Leave } else { Next::Stay };
        }
        match (self.overlay.take(), key.code) {
            (None, code) => return self.command(code),
            (Some(Overlay::Confirming(verb, words)), KeyCode::Char('y' | 'Y')) => {
                return self.act(verb, words);
            }
            (Some(Overlay::Confirming(..)), _) => self.say("Nothing was done.", Tone::Dim),
            (Some(_), KeyCode::Esc) => {}
            (Some(Overlay::Typing(verb, words)), KeyCode::Enter) if !words.trim().is_empty() => {
                return self.confirm(verb, words);
            }
            (Some(Overlay::Typing(verb, mut words)), code) => {
                match code {
                    KeyCode::Backspace => _ = words.pop(),
                    KeyCode::Char(typed) if words.chars().count() < MAX_TYPED => words.push(typed),
                    _ => {}
                }
                self.overlay = Some(Overlay::Typing(verb, words));
            }
            (Some(Overlay::Reading(title, lines, top)), code) => {
                self.overlay =
                    stride(code).map(|by| Overlay::Reading(title, lines, top.saturating_add_signed(by)));
            }
        }
        Next::Stay
    }

    fn command(&mut self, code: KeyCode) -> Next {
        let views = View::ALL;
        let turned = |by: usize| views[(self.view as usize + by) % views.len()];
        match code {
            KeyCode::Char('q') => return Next::Leave,
            KeyCode::Char('?') => self.overlay = Some(Overlay::Reading("Help".into(), help(), 0)),
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => self.turn_to(turned(1)),
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => self.turn_to(turned(views.len() - 1)),
            KeyCode::Char(digit @ '1'..='9') => self.turn_to(views[digit as usize - '1' as usize]),
            KeyCode::Enter => {
                let (items, at) = self.choice();
                let detail =
                    items.get(at).map(|item| item.detail.clone()).filter(|detail| !detail.is_empty());
                self.overlay = detail.map(|detail| Overlay::Reading(self.view.name().into(), detail, 0));
            }
            code if let Some(by) = stride(code) => {
                let (items, at) = self.choice();
                let at = at.saturating_add_signed(by).min(items.len().saturating_sub(1));
                self.chosen = items.get(at).filter(|_| at > 0).map(|item| item.key);
            }
            KeyCode::Char(key) => match Verb::all().find(|verb| verb.key() == key) {
                Some(verb) if !self.offers(verb) => self.decline(verb),
                Some(verb) if verb.prompt().is_some() => {
                    self.overlay = Some(Overlay::Typing(verb, String::new()))
                }
                Some(verb) => return self.confirm(verb, String::new()),
                None => {}
            },
            _ => {}
        }
        Next::Stay
    }

    /// The items that the arrows move through, which are those of the table that grows, and the chosen one's place.
    pub(crate) fn choice(&self) -> (&[TableRow], usize) {
        let mut panels = self.page.rows.iter().filter(|row| row.grow > 0).flat_map(|row| &row.panels);
        let items =
            panels.find_map(
                |panel| if let Body::Table(table) = &panel.body { Some(&table.items[..]) } else { None },
            );
        let items = items.unwrap_or_default();
        (items, items.iter().position(|item| Some(item.key) == self.chosen).unwrap_or(0))
    }

    fn confirm(&mut self, verb: Verb, words: String) -> Next {
        if verb.warning().is_none() {
            return self.act(verb, words);
        }
        self.overlay = Some(Overlay::Confirming(verb, words));
        Next::Stay
    }

    fn act(&mut self, verb: Verb, words: String) -> Next {
        if verb.needs_terminal() {
            return Next::StepOut(verb, words);
        }
        let (feed, answers) = (self.feed.clone(), self.answers.0.clone());
        std::thread::spawn(move || answers.send((verb, feed.act(verb, &words))));
        self.notice = Some((format!("{}: waiting for the answer…", verb.name()), Tone::Dim, Duration::MAX));
        Next::Stay
    }

    pub(crate) fn act_here(&mut self, verb: Verb, words: &str) {
        let _ = self.answers.0.send((verb, self.feed.act(verb, words)));
    }

    fn show(&mut self, verb: Verb, answer: Result<String, String>) {
        self.notice = None;
        match answer {
            Ok(_) if verb == Verb::Ask => self.turn_to(View::Hermes),
            Ok(text) if text.chars().count() <= LONGEST_NOTICE && !text.contains('\n') => {
                self.say(&text, Tone::Good)
            }
            answer => {
                let title =
                    if answer.is_ok() { verb.name().into() } else { format!("Could not {}", verb.name()) };
                let (Ok(text) | Err(text)) = answer;
                self.overlay = Some(Overlay::Reading(
                    title,
                    text.lines().map(|line| LabeledValue::new("", line)).collect(),
                    0,
                ));
            }
        }
    }

    fn say(&mut self, text: &str, tone: Tone) {
        self.notice = Some((text.into(), tone, NOTICE_LASTS));
    }
}

/// How many rows a key moves by.
fn stride(code: KeyCode) -> Option<isize> {
    Some(match code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown => LEAP,
        KeyCode::PageUp => -LEAP,
        KeyCode::End => isize::MAX,
        KeyCode::Home => isize::MIN,
        _ => return None,
    })
}

fn help() -> Vec<LabeledValue> {
    let moving = [
        ("1-9 ← → Tab", "Change the view"),
        ("↑ ↓ PgUp PgDn", "Choose a row; Home follows the newest again"),
        ("Enter", "Read the chosen row in full"),
        ("q", "Leave; the Golem carries on"),
    ];
    let verbs =
        Verb::all().map(|verb| LabeledValue::new(format!("{} {}", verb.key(), verb.name()), verb.meaning()));
    let spectre =
        "Its body shows phase, its eyes emotion, its outline forecast skill and its heart the position.";
    moving
        .into_iter()
        .map(|(keys, what)| LabeledValue::new(keys, what))
        .chain(verbs)
        .chain([LabeledValue::new("The Spectre", spectre)])
        .collect()
}
