//! `mcp-audit compare` and `mcp-audit merge`, which work on stored reports.

use std::path::{Path, PathBuf};

use clap::Args;

use super::console::{self, Stream};
use super::error::{CliError, Exit};
use super::load::LimitArgs;
use super::outputs::Outputs;
use crate::load::config::OutputFormat;
use crate::report::{self, Comparison, FileArgs, Style};
use crate::scorecard::{Gate, Report};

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

#[derive(Args)]
pub struct MergeArgs {
    /// Reports of `mcp-audit load` runs that had the same --duration
    #[arg(value_name = "REPORT.json", num_args = 2.., required = true)]
    reports: Vec<PathBuf>,
    /// Fail below this score, in place of failing on any error
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=100))]
    threshold: Option<u8>,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten, next_help_heading = "Output")]
    files: FileArgs,
}

fn read(path: &Path) -> Result<Report, CliError> {
    Report::read(path).map_err(|error| CliError::Usage(error.to_string()))
}

pub fn compare(args: CompareArgs) -> Result<Exit, CliError> {
    let paths: Vec<_> = args.baseline.into_iter().chain(args.current).chain(args.reports).collect();
    let [before, after] = &paths[..] else { return Err(CliError::Usage("give two reports".to_owned())) };
    let comparison = Comparison::of(&read(before)?, &read(after)?);
    let text = match args.format {
        OutputFormat::Console if args.output.is_none() => comparison.terminal(&Stream::Out.style()),
        OutputFormat::Console => comparison.terminal(&Style::PLAIN),
        OutputFormat::Markdown => comparison.markdown(),
        OutputFormat::Json => report::json(&comparison),
    };
    match args.output {
        Some(path) if paths.iter().any(|read| read.canonicalize().ok() == path.canonicalize().ok()) => {
            return Err(CliError::Usage(format!("--output would overwrite {}, which is read", path.display())));
        }
        Some(path) => console::deliver(&path, &text)?,
        None => Stream::Out.print(&text),
    }
    Ok(Exit::Passed)
}

pub fn merge(args: &MergeArgs) -> Result<Exit, CliError> {
    let inputs: Vec<_> = args.reports.iter().map(PathBuf::as_path).collect();
    let outputs = Outputs::prepare(args.files.asked(), &inputs)?;
    let refusal = |path: &Path, why: &dyn std::fmt::Display| {
        CliError::Usage(format!("{} cannot be merged: {why}", path.display()))
    };
    let mut merged = read(inputs[0])?;
    if !merged.is_of_load() {
        return Err(refusal(inputs[0], &crate::scorecard::MergeError::NotOfLoad));
    }
    for path in &inputs[1..] {
        merged.merge_load(read(path)?).map_err(|error| refusal(path, &error))?;
    }
    Gate::new(args.threshold, args.limits.limits()).decide(&mut merged, false);
    outputs.stream().print(&report::terminal(&merged, &outputs.stream().style()));
    outputs.write(&merged)?;
    Ok(Exit::of(&merged))
}
