//! The rules of robustness, one to a file.

mod accepts_invalid;
mod banner;
pub mod broken_tool;
pub mod concurrency;
mod crash;
mod definitions;
mod denial;
mod hang;
mod internal_error;
mod last_words;
mod malformed_response;
mod missing_is_error;
mod output_schema;
mod oversized_response;
pub mod read_only_mutates;
mod sharing;
mod stack_trace;
mod stdout_corruption;
#[cfg(test)]
mod tests;
mod unhandled_exception;
mod usual;

pub use hang::RULE as HANG;
pub use last_words::last_words;
pub use usual::USUAL;
pub use {crash::RULE as CRASH, internal_error::RULE as INTERNAL_ERROR, stack_trace::RULE as STACK_TRACE};

use crate::engine::Rule;

pub static ROBUSTNESS: &[&Rule] = &[
    &internal_error::RULE,
    &unhandled_exception::RULE,
    &missing_is_error::RULE,
    &stdout_corruption::RULE,
    &crash::RULE,
    &hang::RULE,
    &hang::SLOW,
    &malformed_response::RULE,
    &output_schema::RULE,
    &accepts_invalid::RULE,
    &stack_trace::RULE,
    &read_only_mutates::RULE,
    &concurrency::RULE,
    &oversized_response::RULE,
    &definitions::UNSATISFIABLE,
    &broken_tool::RULE,
];
