//! Distinguishes a reply that reports its own failure from one that only mentions errors.
//!
//! The wording gives a first guess. The signals then weigh it against what was asked, what the tool is for, and how
//! it answered other input.

mod memory;
mod signals;
mod wording;

use serde_json::Value;

pub use memory::{Memory, bare_words};
pub use wording::message_in;

use super::Call;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Certainty {
    Sure,
    Unsure,
}

/// The name of the signal that decided, and how sure it is that a reply without `isError` reports a failure.
/// `None` for a success.
pub fn assess(call: &Call, structured: &Value, memory: &Memory) -> Option<(&'static str, Certainty)> {
    signals::decide(call, structured, memory).and_then(|(name, certainty)| Some((name, certainty?)))
}

#[cfg(test)]
mod tests;
