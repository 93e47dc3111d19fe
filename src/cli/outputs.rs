//! Where a report goes: the terminal, and the files that were asked for.

use std::path::{Path, PathBuf};

use super::console::{self, Stream};
use super::error::CliError;
use crate::files;
use crate::report::Format;
use crate::scorecard::Report;

pub type Output = (Format, PathBuf);

pub struct Outputs(Vec<Output>);

fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or(path.to_owned())
}

impl Outputs {
    /// Refuses before the work what would fail after it, or would destroy one of the `inputs`.
    pub fn prepare(outputs: Vec<Output>, inputs: &[&Path]) -> Result<Self, CliError> {
        for (index, (format, path)) in outputs.iter().enumerate() {
            let clash = outputs[..index].iter().find(|(_, other)| real(other) == real(path) && path != "/dev/null");
            if let Some((other, _)) = clash {
                let place = if console::is_stdout(path) { "stdout".into() } else { path.to_string_lossy() };
                return Err(CliError::Usage(format!("{other} and {format} would both write to {place}")));
            }
            if inputs.iter().any(|input| real(input) == real(path)) {
                return Err(CliError::Usage(format!("{format} would overwrite {}, which is read", path.display())));
            }
            if !console::is_stdout(path) {
                files::check_writable(path)?;
            }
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
