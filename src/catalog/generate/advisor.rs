//! A model that writes arguments for a tool that nothing else has reached.

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use crate::catalog::Tool;

pub trait Advisor {
    /// `None` if it is no use asking again.
    fn suggest<'a>(&'a self, prompt: &'a Prompt<'a>) -> LocalBoxFuture<'a, Option<Vec<Value>>>;
}

/// What is known of a tool that has not succeeded. Paths are written with `{{fixture}}`.
pub struct Prompt<'a> {
    pub tool: &'a Tool,
    pub round: usize,
    pub files: Vec<String>,
    pub successes: Vec<String>,
    pub rejections: Vec<String>,
}
