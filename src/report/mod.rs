//! Outputs. Each is drawn from the report alone.

mod diagnostic;
mod progress;
mod terminal;

pub use diagnostic::Style;
pub use progress::ProgressView;
pub use terminal::{render as terminal, table};

use crate::scorecard::Report;

pub fn json(report: &Report) -> String {
    serde_json::to_string_pretty(report).unwrap_or_default() + "\n"
}
