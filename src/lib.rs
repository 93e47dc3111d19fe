//! Fuzzes, checks and scores a Model Context Protocol server.
//!
//! The stable interfaces are the command line, its exit codes, the JSON report, and [`Audit`], which joins them.

mod audit;
mod catalog;
mod checks;
mod cli;
mod engine;
mod evals;
mod fuzz;
#[cfg(test)]
mod layers;
mod load;
#[cfg(fuzzing)]
pub mod parser_targets;
#[cfg(all(test, not(fuzzing)))]
mod parser_targets;
mod protocol;
mod report;
mod sandbox;
mod schema;
mod util;

pub use cli::{Audit, Error, Outcome, run_cli};
