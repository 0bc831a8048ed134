//! What an operator's tools are told: metrics in Prometheus's text format, and traces by OTLP.
//!
//! ```
//! let mut gauges = bardo_monitor::Gauges::default();
//! gauges.set(("golems", "Golems that have not ended"), &[("status", "ready")], 3.0);
//! assert!(gauges.text().contains("bardo_golems{status=\"ready\"} 3"));
//! ```

mod metrics;
mod traces;

pub use metrics::{Gauges, Requests};
pub use traces::{TraceSpan, Tracer};
