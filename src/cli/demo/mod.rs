//! The bookshop that `mcp-audit demo` audits: a small stdio server on rmcp with five planted bugs.

mod bookshop;
mod catalog;
pub mod command;
mod error;

use rmcp::{ServiceExt, service::ServerInitializeError};

use bookshop::Bookshop;
use error::DemoError;

/// Serves on stdin and stdout until stdin closes.
///
/// Meant for a process of its own: it makes any panic end the process.
pub async fn serve() -> Result<(), DemoError> {
    // tokio would catch the planted panic and leave the call unanswered, which is a hang, not a crash.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("bookshop {panic}");
        std::process::exit(101);
    }));
    match Bookshop::new()?.serve(rmcp::transport::stdio()).await {
        Ok(service) => {
            service.waiting().await?;
            Ok(())
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(DemoError::Start(Box::new(error))),
    }
}
