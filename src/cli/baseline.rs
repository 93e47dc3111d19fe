//! The file that `--baseline` names.

use std::path::{Path, PathBuf};

use clap::Args;

use super::error::{CliError, usage};
use crate::report::{Passed, Report};
use crate::util::secrets::Secrets;

#[derive(Args, Default)]
pub struct BaselineArgs {
    /// Fail only on what is new since this report; with --threshold, both must hold
    #[arg(long, value_name = "REPORT.json", help_heading = "Gate and output")]
    pub baseline: Option<PathBuf>,
}

pub struct BaselineFile {
    pub path: PathBuf,
    pub report: Report,
}

impl BaselineFile {
    pub fn read(path: &Path, secrets: &Secrets) -> Result<Self, CliError> {
        let refuse = |problem: String| usage(secrets.redact(&format!("--baseline: {problem}")));
        if !path.exists() {
            let path = path.display();
            return Err(refuse(format!("there is no {path}; write it with --json {path}, in a run with no baseline")));
        }
        let report = Report::read(path).map_err(|error| refuse(error.to_string()))?;
        if report.interrupted {
            return Err(refuse(format!("{} is the report of an interrupted run; write it again", path.display())));
        }
        Ok(Self { path: path.to_owned(), report })
    }

    /// Why this report may not take the baseline's place.
    pub fn objection(&self, report: &Report) -> Option<&'static str> {
        if report.interrupted {
            Some("the run was interrupted")
        } else if report.baseline.is_none() {
            Some("this was a dry run")
        } else if report.verdict() != Passed::Yes {
            Some("the gate did not pass")
        } else {
            report.is_narrower_than(&self.report).then_some("this run tested less than it holds")
        }
    }
}
