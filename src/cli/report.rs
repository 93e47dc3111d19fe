//! `mcp-audit report`: any output, from a stored report.

use std::path::PathBuf;

use clap::Args;

use super::console::Stream;
use super::error::{CliError, Exit};
use super::outputs::Outputs;
use crate::report::Report;
use crate::report::outputs::{self, FileArgs, Style};

#[derive(Args)]
#[command(after_help = "Exit codes: 0 whatever the report's verdict, 2 bad flags or files.")]
pub struct ReportArgs {
    /// A report that a run wrote with --json
    #[arg(value_name = "REPORT.json")]
    report: PathBuf,
    /// Show notes in full, and every conformance check
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten, next_help_heading = "Output, in place of the terminal report")]
    files: FileArgs,
}

pub fn report(args: &ReportArgs) -> Result<Exit, CliError> {
    let stored = Report::read(&args.report)?;
    let files = args.files.asked();
    if files.is_empty() {
        Stream::Out.print(&outputs::terminal(&stored, &Style { is_verbose: args.verbose, ..Stream::Out.style() }));
    }
    Outputs::prepare(files, &[&args.report])?.write(&stored)?;
    Ok(Exit::Passed)
}
