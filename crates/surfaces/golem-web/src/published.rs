//! What viewers are sent. It is encoded once for all of them, and no viewer has a queue: each takes what it lacks
//! from the latest edition, so a slow one only skips editions.

use std::sync::Arc;

use golem_core::format::{change, number};
use golem_creature::{Artwork, Spectre};
use golem_scene::Scene;
use golem_views::{Verb, View, ViewState};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const PORTRAIT: usize = 44;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Topic {
    /// Each thing that happens, once.
    Beats,
    /// The whole state, whenever it changes.
    Scene,
    /// What the dashboard draws.
    Pages,
    /// Its dreams' images and death masks.
    Art,
}

pub(super) struct Message {
    pub(super) name: &'static str,
    /// What to resume from.
    pub(super) id: u64,
    pub(super) data: Arc<str>,
}

#[derive(Default)]
pub(super) struct Published {
    source: Option<Arc<Scene>>,
    beats: Vec<(u64, Arc<str>)>,
    scene: Arc<str>,
    pages: Arc<str>,
    art: Arc<str>,
}

fn encode(value: &impl Serialize) -> Arc<str> {
    serde_json::to_string(value).expect("it is JSON").into()
}

impl Published {
    /// The next edition, which shares with this one whatever has not changed.
    pub(super) fn after(&self, view_state: &ViewState) -> Self {
        let kept = |old: &Arc<str>, new: Arc<str>| if *old == new { old.clone() } else { new };
        let beats = view_state.scene.iter().flat_map(|scene| &scene.beats);
        Self {
            source: view_state.scene.clone(),
            beats: beats.map(|beat| (beat.id, encode(beat))).collect(),
            scene: kept(&self.scene, encode(&view_state.scene.as_deref())),
            pages: kept(&self.pages, pages(view_state)),
            art: if self.source.as_deref().map(gallery_json) == view_state.scene.as_deref().map(gallery_json)
                && !self.art.is_empty()
            {
                self.art.clone()
            } else {
                let name = view_state.name.to_string();
                encode(&Artwork::gallery(&Vec::from_iter(
                    view_state.scene.iter().map(|scene| (&*name, &**scene)),
                )))
            },
        }
    }
}

/// It changes whenever the images do.
fn gallery_json(scene: &Scene) -> impl PartialEq + use<> {
    (scene.whole, scene.counts.dreams, scene.lives.last().map(|life| (life.generation, life.cause)))
}

/// One digit for each dot of a square, or a space.
fn portrait(scene: Option<&Scene>) -> String {
    let dots = scene.iter().flat_map(|scene| Spectre::new(scene).portrait(PORTRAIT));
    dots.map(|dot| dot.map_or(' ', |part| char::from(b'0' + part as u8))).collect()
}

/// What a Golem's card in a list shows.
pub fn card(view_state: &ViewState) -> Value {
    let money = view_state.scene.as_ref().map(|scene| {
        let money = &scene.money;
        [
            format!("{} {}", number(money.equity), money.quote),
            change(money.net_return),
            change(money.hold_return),
        ]
    });
    json!({ "header": view_state.header(), "spectre": portrait(view_state.scene.as_deref()), "money": money })
}

fn pages(view_state: &ViewState) -> Arc<str> {
    let scene = view_state.scene.as_deref();
    let verbs = Verb::all().filter(|verb| scene.is_some_and(|scene| verb.suits(scene, view_state.now)));
    let verb = |verb: Verb| json!({ "name": verb.name(), "meaning": verb.meaning(), "prompt": verb.prompt(), "warning": scene.and_then(|scene| verb.warning_for(scene)) });
    encode(&json!({
        "header": view_state.header(),
        "verbs": Vec::from_iter(verbs.map(verb)),
        "spectre": portrait(scene),
        "views": Vec::from_iter(View::ALL.iter().map(|view| json!({ "name": view.name(), "rows": view.page(view_state).rows }))),
    }))
}

/// How far one viewer has got.
pub(super) struct Place {
    topics: Vec<Topic>,
    /// The last beat that it has. With none, it starts from a snapshot.
    after: Option<u64>,
    /// The last scene, pages and art that it was sent.
    has: [Arc<str>; 3],
}

impl Place {
    pub(super) fn new(topics: Vec<Topic>, after: Option<u64>) -> Self {
        Self { topics, after, has: Default::default() }
    }

    pub(super) fn lacking(&mut self, published: &Published) -> Vec<Message> {
        let mut messages = Vec::new();
        let wants = |topic| self.topics.contains(&topic);
        // While the past is being read, beats are missing that will turn up.
        let whole = published.source.as_ref().filter(|scene| scene.whole);
        if let Some((scene, after)) = whole.zip(self.after).filter(|_| wants(Topic::Beats)) {
            let gap = || Message {
                name: "gap",
                id: scene.forgotten,
                data: encode(&json!({ "after": after, "until": scene.forgotten })),
            };
            let beats = published.beats.iter().filter(|(id, _)| *id > after);
            messages.extend((scene.forgotten > after).then(gap));
            messages.extend(beats.map(|(id, data)| Message { name: "beat", id: *id, data: data.clone() }));
        }
        let is_first = self.after.is_none() && wants(Topic::Beats);
        if whole.is_some() || self.after.is_none() {
            self.after = self.after.max(published.source.as_ref().map(|scene| scene.last_id()));
        }
        let wholes = [
            ("scene", &published.scene, wants(Topic::Scene) || is_first),
            ("pages", &published.pages, wants(Topic::Pages)),
            ("art", &published.art, wants(Topic::Art)),
        ];
        for ((name, data, is_wanted), has) in wholes.into_iter().zip(&mut self.has) {
            if is_wanted && !Arc::ptr_eq(has, data) {
                *has = data.clone();
                messages.push(Message { name, id: self.after.unwrap_or(0), data: data.clone() });
            }
        }
        messages
    }
}
