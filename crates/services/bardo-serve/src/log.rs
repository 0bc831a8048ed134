//! A service's log.

use std::sync::Arc;

/// What hears the lines that an operator should read.
pub type Log = Arc<dyn Fn(&str) + Send + Sync>;
