//! `mcp-audit merge`: one report from those of load runs that were made side by side.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::Args;

use super::error::{CliError, Exit, usage};
use super::load::LimitArgs;
use super::outputs::Outputs;
use crate::report::outputs::{self, FileArgs};
use crate::report::{Gate, MergeError, Report};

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

pub fn merge(args: &MergeArgs) -> Result<Exit, CliError> {
    let inputs: Vec<_> = args.reports.iter().map(PathBuf::as_path).collect();
    let outputs = Outputs::prepare(args.files.asked(), &inputs)?;
    let refusal = |path: &Path, why: &dyn Display| usage(format!("{} cannot be merged: {why}", path.display()));
    let mut merged = Report::read(inputs[0])?;
    if !merged.is_of_load() {
        return Err(refusal(inputs[0], &MergeError::NotOfLoad));
    }
    for path in &inputs[1..] {
        merged.merge_load(Report::read(path)?).map_err(|error| refusal(path, &error))?;
    }
    Gate::new(args.threshold, args.limits.limits()).decide(&mut merged, false);
    outputs.stream().print(&outputs::terminal(&merged, &outputs.stream().style()));
    outputs.write(&merged)?;
    Ok(Exit::of(&merged))
}
