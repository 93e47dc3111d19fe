//! Outputs. Each is drawn from what a run found; none asks the server anything.

mod diagnostic;
mod evals;
mod format;
mod matrix;
mod progress;
pub mod reference;
mod replay;
pub mod suite;
mod terminal;

pub use diagnostic::Style;
pub use evals::planned as planned_evals;
pub use format::Format;
pub use progress::ProgressView;
pub use replay::render as replay;
pub use terminal::{render as terminal, table};

use crate::text::printable;

/// Escapes more than JSON needs, since the report may be printed to a terminal or a CI log.
pub fn json(report: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(report).unwrap_or_default().replace("##[", "##\\u005b");
    text.lines().map(|line| printable(line) + "\n").collect()
}
