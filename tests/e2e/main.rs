//! Runs the real binary against the servers in `fixtures/`, as a user would.
#![cfg(unix)]

mod action;
mod agent_benchmark;
mod auth;
mod bad_input;
mod baseline;
mod commands;
mod common;
mod company;
mod concurrency;
mod config;
mod conformance;
mod consent;
mod containment;
mod evals;
mod failed_writes;
mod field;
mod flags;
mod hosted_states;
mod hostile;
mod init;
mod lanes;
mod limits;
mod lint;
mod load;
mod manual;
mod mcp_assert;
mod mcpmark;
mod output;
mod processes;
mod providers;
mod purity;
mod reach;
mod readables;
mod replay;
mod reports;
mod rules;
mod samples;
mod sandbox;
mod scorecard;
mod secrets;
mod sequences;
mod settings;
mod transports;
#[cfg(unix)]
mod workspace;
