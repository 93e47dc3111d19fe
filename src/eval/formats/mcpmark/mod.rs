//! MCPMark's task folders: a start state, a prompt and a verifier.

mod states;

use std::path::{Path, PathBuf};

use crate::eval::{Batch, Options};
use crate::yaml::{Problem, ReadError};

#[derive(Debug, Clone, Default, clap::Args)]
#[group(id = "mcpmark")]
pub struct Flags {}

/// Whether this folder is one task.
pub fn is_task(folder: &Path) -> bool {
    todo!()
}

/// Whether this folder holds start states or results, and so no tests.
pub fn is_data(folder: &Path) -> bool {
    todo!()
}

/// All task folders under one of the user's paths, in name order.
pub fn load(folders: &[PathBuf], options: &Options, warnings: &mut Vec<Problem>) -> Result<Box<dyn Batch>, ReadError> {
    todo!()
}
