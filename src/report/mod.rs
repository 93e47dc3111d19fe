//! Outputs. Each is drawn from the report alone.

mod diagnostic;
mod progress;
mod terminal;

pub use diagnostic::Style;
pub use progress::ProgressView;
pub use terminal::{render as terminal, table};

use crate::scorecard::Report;
use crate::text::printable;

/// Escapes more than JSON needs, since the report may be printed to a terminal or a CI log.
pub fn json(report: &Report) -> String {
    let text = serde_json::to_string_pretty(report).unwrap_or_default().replace("##[", "##\\u005b");
    text.lines().map(|line| printable(line) + "\n").collect()
}
