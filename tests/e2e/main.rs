//! Runs the real binary against the servers in `fixtures/`, as a user would.
#![cfg(unix)]

mod bad_input;
mod commands;
mod common;
mod config;
mod field;
mod flags;
mod lanes;
mod output;
mod processes;
mod replay;
mod rules;
mod secrets;
mod transports;
