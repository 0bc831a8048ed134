//! Sends a Golem's alerts to a webhook or to Telegram. A receiver's URL and token are secrets, and are in no error.
//!
//! ```
//! let webhook = golem_alerts::Receiver::webhook(&"http://127.0.0.1:1/a-secret".to_owned().into())?;
//! let error = webhook.send(&golem_alerts::Alert::new("my-golem", "test", Default::default(), "Hello.")).unwrap_err();
//! assert!(!error.to_string().contains("a-secret"));
//! # Ok::<(), golem_alerts::SendError>(())
//! ```

mod alert;
mod error;
mod receiver;
mod telegram;
mod webhook;

pub use alert::Alert;
pub use error::SendError;
pub use receiver::Receiver;
pub use telegram::TelegramChat;
pub use webhook::Webhook;
