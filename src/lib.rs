//! Fuzzes, checks and scores a Model Context Protocol server.
//!
//! The stable interfaces are the command line, its exit codes, the JSON report, and [`Audit`], which joins them.

mod audit;
mod auth;
mod catalog;
mod cli;
mod client;
mod compatibility;
mod conformance;
mod containment;
mod demo;
mod eval;
mod files;
mod fleet;
mod fuzz;
#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;
mod generate;
mod json;
#[cfg(test)]
mod layers;
mod load;
mod pass;
mod progress;
mod registry;
mod report;
mod rules;
mod safety;
mod sandbox;
mod schema;
mod scorecard;
mod sdk;
mod secrets;
mod target;
mod text;
mod transport;
mod yaml;

pub use cli::{Audit, Error, Outcome, run_cli};
