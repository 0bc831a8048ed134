//! Server-sent events and the WebSocket, which carry the same messages.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{self, WebSocket, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use golem_views::ViewState;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::published::{Message, Place, Published, Topic};
use super::{MAX_BODY, refuse};

/// The page takes three of these in silence for a lost connection.
const KEEP_ALIVE: Duration = Duration::from_secs(3);

const MAX_VIEWERS: usize = 256;

struct Viewer {
    place: Place,
    editions: watch::Receiver<Arc<Published>>,
    _seat: OwnedSemaphorePermit,
}

impl Viewer {
    async fn next(&mut self) -> Option<Vec<Message>> {
        loop {
            let published = self.editions.borrow_and_update().clone();
            match self.place.lacking(&published) {
                none if none.is_empty() => self.editions.changed().await.ok()?,
                messages => return Some(messages),
            }
        }
    }
}

fn full() -> Response {
    refuse(StatusCode::SERVICE_UNAVAILABLE, "there are too many viewers")
}

/// The query of a request for server-sent events.
#[derive(Deserialize)]
pub struct StreamQuery {
    topics: Option<String>,
    after: Option<u64>,
}

/// One Golem's streams. They end when it is dropped.
pub struct Broadcast {
    latest: watch::Sender<Arc<Published>>,
    seats: Arc<Semaphore>,
}

impl Broadcast {
    /// Starts from this state.
    pub fn new(view_state: &ViewState) -> Self {
        let latest = watch::Sender::new(Arc::new(Published::default().after(view_state)));
        Self { latest, seats: Arc::new(Semaphore::new(MAX_VIEWERS)) }
    }

    /// Gives every viewer what has changed, and waits for none.
    pub fn publish(&self, view_state: &ViewState) {
        let published = self.latest.borrow().after(view_state);
        self.latest.send_replace(Arc::new(published));
    }

    /// Whether it has a viewer.
    pub fn is_watched(&self) -> bool {
        self.latest.receiver_count() > 0
    }

    fn seat(&self, place: Place) -> Option<Viewer> {
        Some(Viewer {
            place,
            editions: self.latest.subscribe(),
            _seat: self.seats.clone().try_acquire_owned().ok()?,
        })
    }

    /// Answers a request for a WebSocket.
    pub fn socket(&self, upgrade: WebSocketUpgrade) -> Response {
        let Some(viewer) = self.seat(Place::new(Vec::new(), Some(0))) else { return full() };
        upgrade.max_message_size(MAX_BODY).on_upgrade(async |socket| _ = converse(socket, viewer).await)
    }

    /// Answers a request for server-sent events.
    pub fn events(&self, query: &StreamQuery, headers: &HeaderMap) -> Response {
        let names = Vec::from_iter(query.topics.as_deref().unwrap_or("beats").split(','));
        let topics = match serde_json::from_value(json!(names)) {
            Ok(topics) => topics,
            Err(error) => return refuse(StatusCode::BAD_REQUEST, format!("`topics`: {error}")),
        };
        let after =
            headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).or(query.after);
        let Some(viewer) = self.seat(Place::new(topics, after)) else { return full() };
        let batches =
            stream::unfold(viewer, async |mut viewer| Some((stream::iter(viewer.next().await?), viewer)));
        let event = |Message { name, id, data }| {
            Ok::<_, Infallible>(Event::default().event(name).id(id.to_string()).data(&*data))
        };
        Sse::new(batches.flatten().map(event))
            .keep_alive(KeepAlive::new().interval(KEEP_ALIVE))
            .into_response()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Subscription {
    subscribe: Vec<Topic>,
    after: Option<u64>,
}

async fn converse(mut socket: WebSocket, mut viewer: Viewer) -> Option<()> {
    loop {
        let messages = tokio::select! {
            messages = viewer.next() => messages?,
            heard = socket.recv() => {
                let ws::Message::Text(text) = heard?.ok()? else { continue };
                match serde_json::from_str(&text) {
                    Ok(Subscription { subscribe, after }) => {
                        viewer.place = Place::new(subscribe, after);
                        continue;
                    }
                    Err(error) => vec![Message { name: "error", id: 0, data: json!(error.to_string()).to_string().into() }],
                }
            }
        };
        for Message { name, id, data } in messages {
            socket.send(format!(r#"{{"event":"{name}","id":{id},"data":{data}}}"#).into()).await.ok()?;
        }
    }
}
