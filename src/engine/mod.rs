//! Runs a server, observes it, and confirms what the rules raise.

pub mod progress;
