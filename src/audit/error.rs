//! Why an audit could not be made.

use crate::protocol::client::ConnectError;
use crate::sandbox::ScratchError;
use crate::sandbox::SetupError;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Scratch(#[from] ScratchError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(transparent)]
    NotStarted(#[from] Box<NotStarted>),
    #[error("the server would not list its tools: {0}")]
    NotListed(String),
    #[error("--value names `{given}`, which is no argument of any tool; the nearest is `{nearest}`")]
    NoSuchArgument { given: String, nearest: String },
    #[error(transparent)]
    Unmatched(#[from] crate::catalog::safety::Unmatched),
    #[error(transparent)]
    Pattern(#[from] crate::util::yaml::Problem),
    #[error("the command names another machine, which would get the load; if it is yours to load, add --allow-remote")]
    Bridged,
}

/// A server that was started on the copy of its files, and exited or timed out before it answered.
#[derive(Debug, thiserror::Error)]
#[error("{source}")]
pub struct NotStarted {
    pub source: ConnectError,
    pub was_contained: bool,
    /// What the sandbox refused it, and what would allow that.
    pub denial: Option<String>,
    /// What was left out of the copy.
    pub notices: Vec<String>,
}
