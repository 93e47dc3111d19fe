//! Outputs. Each is drawn from what a run found; none asks the server anything.

mod annotations;
pub mod badge;
mod baseline;
mod compare;
mod format;
pub mod html;
mod junit;
mod load;
mod locate;
mod markdown;
pub mod reference;
mod sarif;
#[cfg(test)]
mod schema;
pub mod suite;
mod terminal;
pub mod wording;

pub use compare::Comparison;
pub use format::{FileArgs, Format};
pub use terminal::{ProgressView, Style, planned_evals, render as terminal, replay, table};

use crate::util::text::printable;

/// Escapes more than JSON needs, since the report may be printed to a terminal or a CI log.
pub fn json(report: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(report).unwrap_or_default();
    text.lines().map(|line| inert(line) + "\n").collect()
}

/// The text on one line, with nothing in it that a terminal or a CI runner would obey. It must not begin a line.
fn inert(text: &str) -> String {
    printable(text).replace("##[", "##\\u005b")
}

/// The same without the two non-characters, which XML and YAML forbid.
fn inert_in_markup(text: &str) -> String {
    inert(text).replace('\u{fffe}', "\\ufffe").replace('\u{ffff}', "\\uffff")
}
