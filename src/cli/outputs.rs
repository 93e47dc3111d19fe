//! Where a report goes: the terminal, and the files that were asked for.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::Args;

use super::console::{self, Stream};
use super::error::{CliError, usage};
use crate::checks::registry::Ignore;
use crate::report::Report;
use crate::report::outputs::{FileArgs, Format};
use crate::util::files;

#[derive(Args, Default)]
#[command(next_help_heading = "Gate and output")]
pub struct OutputArgs {
    /// Fail below this score, in place of failing on any error
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=100))]
    pub threshold: Option<u8>,
    /// Take a rule's findings out of the score and the gate
    #[arg(long, value_name = "RULE[:TOOL]")]
    pub ignore: Vec<Ignore>,
    /// Show notes in full, and every conformance check
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    files: FileArgs,
}

impl OutputArgs {
    pub fn files(&self) -> Vec<Output> {
        self.files.asked()
    }
}

pub fn percent(text: &str) -> Result<u8, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|number| *number <= 100).ok_or("give a whole number from 0 to 100")
}

pub type Output = (Format, PathBuf);

pub struct Outputs(Vec<Output>);

fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or(path.to_owned())
}

/// Refuses before the work a file that would fail after it, or would destroy one of the `inputs`.
pub fn check(flag: impl Display, path: &Path, inputs: &[&Path]) -> Result<(), CliError> {
    if inputs.iter().any(|input| real(input) == real(path)) {
        return Err(usage(format!("{flag} would overwrite {}, which is read", path.display())));
    }
    if console::is_stdout(path) { Ok(()) } else { Ok(files::check_writable(path)?) }
}

impl Outputs {
    /// Checks each, and that no two go to one place.
    pub fn prepare(outputs: Vec<Output>, inputs: &[&Path]) -> Result<Self, CliError> {
        for (index, (format, path)) in outputs.iter().enumerate() {
            let clash = outputs[..index].iter().find(|(_, other)| real(other) == real(path) && path != "/dev/null");
            if let Some((other, _)) = clash {
                let place = if console::is_stdout(path) { "stdout".into() } else { path.to_string_lossy() };
                return Err(usage(format!("{other} and {format} would both write to {place}")));
            }
            check(format, path, inputs)?;
        }
        Ok(Self(outputs))
    }

    /// The output that would be written to this file.
    pub fn aimed_at(&self, file: &Path) -> Option<Format> {
        self.0.iter().find(|(_, path)| real(path) == real(file)).map(|(format, _)| *format)
    }

    pub fn without(&self, file: &Path) -> Self {
        Self(self.0.iter().filter(|(_, path)| real(path) != real(file)).cloned().collect())
    }

    /// For the terminal report, which gives way to any other on stdout.
    pub fn stream(&self) -> Stream {
        if self.0.iter().any(|(_, path)| console::is_stdout(path)) { Stream::Err } else { Stream::Out }
    }

    /// One that cannot be written does not cost the others.
    pub fn write(&self, report: &Report) -> Result<(), CliError> {
        let written = self.0.iter().map(|(format, path)| console::deliver(path, &format.render(report)));
        Ok(written.fold(Ok(()), Result::and)?)
    }
}
