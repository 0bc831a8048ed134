//! The local page through which a command reaches its owner's browser wallet.

mod server;
mod state;
mod wallet;

pub use server::PageLink;
pub use wallet::{BrowserWallet, PageOptions};
