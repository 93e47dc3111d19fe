//! agent-benchmark's YAML: sessions of prompts and assertions, run by several agents.

mod agent;
mod assertion;
mod cli;
mod json_path;
mod judge;
mod plan;
mod provider;
mod run;
mod server;
mod session;
mod skill;
mod source;
pub mod template;
mod visit;
mod written;

use std::path::PathBuf;

use crate::evals::{Batch, Options};
use crate::util::yaml::{Document, Problem, ReadError};

/// A test file, or a suite.
pub fn load(document: &Document, options: &Options, warnings: &mut Vec<Problem>) -> Result<Box<dyn Batch>, ReadError> {
    Ok(Box::new(plan::Plan::load(document, options, warnings)?))
}

/// The files that a suite runs, so that a folder does not run them again on their own.
pub fn members(document: &Document) -> Vec<PathBuf> {
    let suite = document.decode::<written::Members>(&mut Vec::new()).unwrap_or_default();
    suite.test_files.iter().map(|name| plan::member_path(document, name)).collect()
}
