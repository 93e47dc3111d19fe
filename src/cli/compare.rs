//! `mcp-audit compare`: what changed between two stored reports.

use std::path::PathBuf;

use clap::Args;

use super::console::{self, Stream};
use super::error::{CliError, Exit, usage};
use super::outputs;
use crate::load::config::OutputFormat;
use crate::report::Report;
use crate::report::outputs::{Comparison, Style};

#[derive(Args)]
#[command(after_help = "Exit codes: 0 whatever changed, 2 bad flags or files.")]
pub struct CompareArgs {
    /// The earlier report, then the later one
    #[arg(value_name = "REPORT.json", num_args = 2, required_unless_present = "current", conflicts_with = "current")]
    reports: Vec<PathBuf>,
    /// The earlier report, by name
    #[arg(long, value_name = "REPORT.json", requires = "current")]
    baseline: Option<PathBuf>,
    /// The later report, by name
    #[arg(long, value_name = "REPORT.json", requires = "baseline")]
    current: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value = "console")]
    format: OutputFormat,
    /// Write the comparison here, in place of stdout
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
}

pub fn compare(args: CompareArgs) -> Result<Exit, CliError> {
    let paths: Vec<_> = args.baseline.into_iter().chain(args.current).chain(args.reports).collect();
    let [before, after] = &paths[..] else { return Err(usage("give two reports")) };
    let comparison = Comparison::of(&Report::read(before)?, &Report::read(after)?);
    let text = match args.format {
        OutputFormat::Console if args.output.is_none() => comparison.terminal(&Stream::Out.style()),
        OutputFormat::Console => comparison.terminal(&Style::PLAIN),
        OutputFormat::Markdown => comparison.markdown(),
        OutputFormat::Json => crate::report::outputs::json(&comparison),
    };
    match args.output {
        Some(path) => {
            outputs::check("--output", &path, &[before, after])?;
            console::deliver(&path, &text)?;
        }
        None => Stream::Out.print(&text),
    }
    Ok(Exit::Passed)
}
