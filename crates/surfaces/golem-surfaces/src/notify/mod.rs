//! Alerts. They come from a process of their own, so that a Golem that has crashed or hung is told of too.

mod alerts;
mod delivery;
mod telegram;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use bardo_http::{ApiClient, Method};
use golem_core::Secret;
use golem_views::Feed;

use alerts::{Alert, AlertFilter};
use telegram::Bot;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Sends one Golem's alerts to its owner.
pub struct Notifier {
    feed: Feed,
    queues: Vec<(&'static str, SyncSender<Alert>)>,
    warn: fn(&str),
}

impl Notifier {
    /// One with nowhere to send to yet. `warn` is told of what cannot be delivered.
    pub fn new(feed: Feed, warn: fn(&str)) -> Self {
        Self { feed, queues: Vec::new(), warn }
    }

    /// Posts each alert as JSON. It fails if this is no URL.
    pub fn post_to(&mut self, url: &Secret) -> Result<(), String> {
        let (site, name) = (ApiClient::new(url.expose()).map_err(|error| error.cause)?, "the webhook");
        let post = move |alert: &Alert| site.send(site.json(Method::POST, "", alert));
        self.queues.push((name, delivery::start(name, Duration::ZERO, self.warn, post)));
        Ok(())
    }

    /// Sends each alert to a Telegram chat, and takes commands from it alone. It fails if the bot is refused.
    pub fn chat_on(&mut self, api: &str, token: &Secret, chat: i64) -> Result<(), String> {
        let (bot, name) = (Bot::sign_in(api, token, chat)?, "Telegram");
        let speaker = bot.clone();
        let queue = delivery::start(name, bot.pace(), self.warn, move |alert| speaker.say(alert));
        let (feed, replies, warn) = (self.feed.clone(), queue.clone(), self.warn);
        std::thread::spawn(move || bot.listen(&feed, &replies, warn));
        self.queues.push((name, queue));
        Ok(())
    }

    /// Runs until `stop` is set.
    pub fn run(self, stop: &AtomicBool) {
        let mut filter = AlertFilter::default();
        while !stop.load(Ordering::Relaxed) {
            for alert in filter.look(&self.feed.view_state(), Instant::now()) {
                for (name, _) in
                    self.queues.iter().filter(|(_, queue)| queue.try_send(alert.clone()).is_err())
                {
                    (self.warn)(&format!("{name} is too far behind, and misses this: {}", alert.text));
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}
