//! Fuzzes, checks and scores a Model Context Protocol server.
//!
//! The stable interfaces are the command line, its exit codes and the JSON report.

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
mod fuzz;
mod generate;
mod json;
mod pass;
mod report;
mod rules;
mod safety;
mod sandbox;
mod scorecard;
mod target;
mod text;
mod transport;
mod yaml;

pub use cli::run_cli;
