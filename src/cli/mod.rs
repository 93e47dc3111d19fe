//! Flags to a plan; errors to advice and exit codes.

mod adapt;
mod args;
mod audit;
mod baseline;
mod call;
mod client_config;
mod compare;
mod consent;
mod console;
mod demo;
mod embedded;
mod error;
mod evals;
mod explain;
mod init;
mod lint;
mod load;
mod manual;
mod merge;
mod oauth;
mod outputs;
mod plan;
mod replay;
mod report;
mod run;
mod runtime;
mod scorecard;
mod server;
mod server_flags;
mod settings;
mod setup;

use std::process::ExitCode;

use clap::CommandFactory;

use args::{Action, Cli};
use console::Stream;
pub use embedded::{Audit, Error, Outcome};
use error::{CliError, Exit};
use runtime::block_on;

/// Runs the `mcp-audit` command line with this process's arguments.
pub fn run_cli() -> ExitCode {
    let action = settings::parse(adapt::adapt(std::env::args_os().collect()));
    let exit = action.and_then(run).unwrap_or_else(|error| {
        Stream::Err.print(&error.render(&Stream::Err.style()));
        error.exit()
    });
    ExitCode::from(exit as u8)
}

fn run(action: Action) -> Result<Exit, CliError> {
    block_on(async {
        match action {
            Action::Audit(args) => audit::audit(*args).await,
            Action::Run(args) => audit::run(*args).await,
            Action::Load(args) => audit::load(*args).await,
            Action::Compare(args) => compare::compare(args),
            Action::Merge(args) => merge::merge(&args),
            Action::Call(args) => call::call(args).await,
            Action::Lint(args) => lint::lint(*args).await,
            Action::Replay(args) => replay::replay(args).await,
            Action::Report(args) => report::report(&args),
            Action::Scorecard(args) => scorecard::command::scorecard(*args).await,
            Action::Init(args) => init::init(args),
            Action::Demo(args) => demo::command::demo(args).await,
            Action::Explain { rule } => explain::explain(rule.as_deref()),
            Action::Completions(args) => manual::completions(&args, Cli::command()),
            Action::Man(args) => manual::man(&args, Cli::command()),
            Action::DemoServer => {
                demo::serve().await.map(|()| Exit::Passed).map_err(|error| std::io::Error::other(error).into())
            }
        }
    })
}
