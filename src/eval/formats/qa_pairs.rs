//! `qa_pair` XML: questions with one exact answer each.

use std::path::Path;

use crate::eval::Batch;
use crate::yaml::{Problem, ReadError};

/// `None` for XML that has no `qa_pair`.
pub fn load(
    path: &Path,
    text: &str,
    options: &crate::eval::Options,
    warnings: &mut Vec<Problem>,
) -> Result<Option<Box<dyn Batch>>, ReadError> {
    todo!()
}
