//! `mcp-audit demo`: an audit of the bundled server.

use clap::Args;

use crate::cli::audit::audit;
use crate::cli::console::{Stream, own_name};
use crate::cli::error::{CliError, Exit};
use crate::cli::outputs::OutputArgs;
use crate::cli::plan::ScopeArgs;
use crate::cli::server::ServerArgs;
use crate::cli::setup::AuditArgs;

#[derive(Args)]
pub struct DemoArgs {
    /// The same seed gives the same calls
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn demo(args: DemoArgs) -> Result<Exit, CliError> {
    let server = ServerArgs { server: Some(format!("{} demo-server", own_name())), ..ServerArgs::default() };
    let scope = ScopeArgs { seed: Some(args.seed), ..ScopeArgs::default() };
    let exit = audit(AuditArgs { server, scope, output: args.output, ..AuditArgs::default() }).await?;
    if exit != Exit::Failed {
        return Ok(exit);
    }
    Stream::Err.print("\nThe demo's server has bugs on purpose. Now try yours: mcp-audit --server \"npx my-server\"\n");
    Ok(Exit::Passed)
}
