//! mcp-assert's YAML: one test in each file, and no model.

use crate::eval::{Batch, Options};
use crate::yaml::{Document, Problem, ReadError};

#[derive(Debug, Clone, Default, clap::Args)]
#[group(id = "mcp-assert")]
pub struct Flags {}

/// All such files under one of the user's paths, in name order.
pub fn load(
    suite: &std::path::Path,
    documents: &[Document],
    options: &Options,
    warnings: &mut Vec<Problem>,
) -> Result<Box<dyn Batch>, ReadError> {
    todo!()
}
