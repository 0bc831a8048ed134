//! SSH for a machine with no open port: an [`Authority`] that signs short-lived certificates, a [`SshServer`] that lets in only
//! those, and a [`Tunnel`] that carries the connection in a WebSocket.
//!
//! What is behind the door is a console, and no shell. So a session cannot read a key, or reach the host's network.
//!
//! ```
//! use bardo_ssh::{Authority, Key};
//!
//! let (authority, key) = (Authority::new(&[7; 32]), Key::random());
//! let certificate = authority.certify(&key.public(), ("golem-abc", "its owner"), 1_000..1_300)?;
//! assert!(certificate.starts_with("ssh-ed25519-cert-v01@openssh.com "));
//! # Ok::<(), String>(())
//! ```

mod keys;
mod server;
mod tunnel;

pub use keys::{Authority, Key};
pub use server::{Console, SshServer};
pub use tunnel::Tunnel;
