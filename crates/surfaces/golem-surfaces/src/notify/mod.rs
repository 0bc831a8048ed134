//! Alerts from a process of their own, so that a Golem that has crashed, hung or is hosted is told of too.

mod alerts;
mod telegram;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use golem_alerts::{Alert, Receiver};
use golem_views::Feed;

use alerts::AlertFilter;

const MAX_WAITING: usize = 500;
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

    /// Sends each alert to this receiver too, in order. It takes commands from a Telegram chat.
    pub fn add(&mut self, receiver: Receiver) {
        let ((queue, alerts), warn) = (sync_channel::<Alert>(MAX_WAITING), self.warn);
        if let Receiver::Telegram(chat) = receiver.clone() {
            let (feed, replies) = (self.feed.clone(), queue.clone());
            spawn(move || telegram::listen(&chat, &feed, &replies, warn));
        }
        self.queues.push((receiver.name(), queue));
        spawn(move || {
            for alert in alerts {
                receiver.deliver(&alert, &warn, |pause| {
                    sleep(pause);
                    true
                });
                sleep(receiver.pace());
            }
        });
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
            sleep(POLL_INTERVAL);
        }
    }
}
