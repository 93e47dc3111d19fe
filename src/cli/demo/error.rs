//! Why the demo's server could not serve.

use rmcp::service::ServerInitializeError;

#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error("the demo tool {tool} has an invalid schema: {reason}")]
    Schema { tool: String, reason: String },
    #[error("the demo server could not start: {0}")]
    Start(#[source] Box<ServerInitializeError>),
    #[error("the demo server stopped unexpectedly: {0}")]
    Stopped(#[from] tokio::task::JoinError),
}
