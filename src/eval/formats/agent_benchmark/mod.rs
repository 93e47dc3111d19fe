//! agent-benchmark's YAML: sessions of prompts and assertions, run by several agents.

use std::path::PathBuf;

use crate::eval::{Batch, Options};
use crate::yaml::{Document, Problem, ReadError};

/// A test file, or a suite.
pub fn load(document: &Document, options: &Options, warnings: &mut Vec<Problem>) -> Result<Box<dyn Batch>, ReadError> {
    todo!()
}

/// The files that a suite runs, so that a folder does not run them again on their own.
pub fn members(document: &Document) -> Vec<PathBuf> {
    todo!()
}
