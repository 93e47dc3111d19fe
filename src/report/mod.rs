//! Outputs. Each is drawn from what a run found; none asks the server anything.

mod annotations;
mod badge;
mod baseline;
mod compare;
mod diagnostic;
mod evals;
mod format;
mod html;
mod junit;
mod load;
mod locate;
mod markdown;
mod matrix;
mod progress;
pub mod reference;
mod replay;
mod sarif;
#[cfg(test)]
mod schema;
pub mod site;
pub mod suite;
mod terminal;
mod wording;

pub use compare::Comparison;
pub use diagnostic::Style;
pub use evals::planned as planned_evals;
pub use format::{FileArgs, Format};
pub use progress::ProgressView;
pub use replay::render as replay;
pub use terminal::{render as terminal, table};

use crate::text::printable;

/// Escapes more than JSON needs, since the report may be printed to a terminal or a CI log.
pub fn json(report: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(report).unwrap_or_default().replace("##[", "##\\u005b");
    text.lines().map(|line| printable(line) + "\n").collect()
}

/// The text on one line, with nothing in it that a terminal or a CI runner would obey. It must not begin a line.
fn inert(text: &str) -> String {
    printable(text).replace("##[", "##\\u005b")
}
