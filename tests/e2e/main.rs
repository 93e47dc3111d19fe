//! Runs the real binary against the servers in `fixtures/`, as a user would.
#![cfg(unix)]

mod action;
mod agent_benchmark;
mod auth;
mod bad_input;
mod commands;
mod common;
mod concurrency;
mod config;
mod conformance;
mod containment;
mod evals;
mod field;
mod flags;
mod hosted_states;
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
mod scorecard;
mod secrets;
mod sequences;
mod transports;
