//! The library's way in. It takes the command line's flags and gives the JSON report, since those are kept stable.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Args, Command, FromArgMatches};
use tokio::sync::oneshot;

use super::error::{CliError, Exit, usage};
use super::run::RunArgs;
use super::runtime::block_on;
use super::setup::{AuditArgs, Mode, Setup};
use crate::report::Passed;
use crate::report::outputs;

/// An audit, or a run of evals, that has not begun.
#[derive(Debug, Clone)]
#[must_use]
pub struct Audit {
    subject: Subject,
    flags: Vec<OsString>,
}

#[derive(Debug, Clone)]
enum Subject {
    Server(String),
    Suite(PathBuf),
}

/// What a run found.
#[derive(Debug, Clone)]
pub struct Outcome {
    passed: Passed,
    score: Option<u8>,
    json: String,
}

/// Why a run has no [`Outcome`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A flag or a file is wrong.
    #[error("{0}")]
    BadInput(String),
    /// The server could not be launched or reached.
    #[error("{0}")]
    CouldNotAudit(String),
}

impl Audit {
    /// Audits a command or a URL, as `mcp-audit --server` does.
    pub fn server(server: &str) -> Self {
        Self { subject: Subject::Server(server.to_owned()), flags: Vec::new() }
    }

    /// Runs a file or folder of evals alone, as `mcp-audit run --suite` does.
    pub fn suite(path: impl AsRef<Path>) -> Self {
        Self { subject: Subject::Suite(path.as_ref().to_owned()), flags: Vec::new() }
    }

    /// Adds flags of the command line, such as `["--threshold", "95"]`: any but `--oauth…`, `--settings` and
    /// `--emit-suite`.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Runs on a thread of its own, so any async runtime will do. It prints nothing and handles no signal.
    /// Dropping the future stops the run and its servers.
    pub async fn run(self) -> Result<Outcome, Error> {
        let (mut done, outcome) = oneshot::channel();
        let work = move || {
            let result = block_on(async {
                tokio::select! {
                    result = self.pass() => result,
                    () = done.closed() => Err(CliError::Interrupted),
                }
            });
            done.send(result.map_err(Error::of)).ok();
        };
        let thread = std::thread::Builder::new().name("mcp-audit".to_owned()).stack_size(8 << 20);
        thread.spawn(work).map_err(|error| Error::CouldNotAudit(error.to_string()))?;
        outcome.await.unwrap_or_else(|_| Err(Error::CouldNotAudit("the run's thread stopped".to_owned())))
    }

    fn resolve(self) -> Result<(AuditArgs, Mode), CliError> {
        match self.subject {
            Subject::Server(server) => {
                let mut args: AuditArgs = parse(self.flags)?;
                if args.server.is_named() || !args.words.is_empty() {
                    return Err(usage("name the server once: `Audit::server` has it, so the flags may not"));
                }
                args.server.server = Some(server);
                Ok((args, Mode::Audit))
            }
            Subject::Suite(path) => {
                let mut args: RunArgs = parse(self.flags)?;
                args.shared.evals.evals.insert(0, path);
                args.resolve().map(|(args, extras)| (args, Mode::Evals(extras)))
            }
        }
    }

    async fn pass(self) -> Result<Outcome, CliError> {
        let (mut args, mode) = self.resolve()?;
        if args.server.oauth.asks_for_login() || args.emit_suite.is_some() || args.server.file.settings.is_some() {
            return Err(usage("--oauth…, --settings and --emit-suite work only on the command line"));
        }
        let (setup, mut warnings) = (Setup::new(&mut args, mode)?, Vec::new());
        let mut pass = setup.pass(Arc::new(|_| {}), &mut warnings)?;
        warnings.iter().for_each(|warning| pass.evals.context.notice(warning.to_string()));
        let ran = if args.scope.dry_run { pass.rehearse().await } else { pass.run().await };
        let (listed, evals) = (pass.listed(), pass.evals.context.clone());
        let report = pass.finish(false).await;
        ran.map_err(|error| CliError::audit(error, &setup.secrets))?;
        let mut report = report.ok_or(CliError::Interrupted)?;
        if !args.scope.dry_run {
            setup.compare(&mut report, listed, Arc::new(|_| {}), std::future::pending()).await;
        }
        setup.gate.decide(&mut report, false);
        let kept = setup.write(&report)?;
        if report.verdict() == Passed::Yes {
            evals.check_kept()?;
        }
        report.notices.extend(kept);
        Ok(Outcome { passed: report.verdict(), score: report.score, json: outputs::json(&report) })
    }
}

fn parse<T: Args + FromArgMatches>(flags: Vec<OsString>) -> Result<T, CliError> {
    let matches = T::augment_args(Command::new("mcp-audit").no_binary_name(true)).try_get_matches_from(flags);
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(usage)
}

impl Outcome {
    /// Whether the gate passed.
    pub fn passed(&self) -> bool {
        self.passed == Passed::Yes
    }

    /// Why it did not.
    pub fn reason(&self) -> Option<&str> {
        match &self.passed {
            Passed::Yes => None,
            Passed::No(reason) | Passed::Undecided(reason) => Some(reason),
        }
    }

    /// From 0 to 100, if anything could be scored.
    pub fn score(&self) -> Option<u8> {
        self.score
    }

    /// The whole report, as `--json` writes it.
    pub fn json(&self) -> &str {
        &self.json
    }
}

impl Error {
    fn of(error: CliError) -> Self {
        if error.exit() == Exit::BadInput {
            Self::BadInput(error.message())
        } else {
            Self::CouldNotAudit(error.message())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_or_a_suite_is_never_read_as_a_flag() {
        let (args, _) = Audit::server("--help").flags(["--threshold", "95"]).resolve().unwrap();
        assert_eq!((args.server.server.as_deref(), args.output.threshold), (Some("--help"), Some(95)));
        let (args, _) = Audit::suite("-a").flags(["--suite", "b"]).resolve().unwrap();
        assert_eq!(args.evals.evals, [Path::new("-a"), Path::new("b")]);
    }

    #[test]
    fn a_second_server_or_an_unknown_flag_is_bad_input() {
        for flags in [["--server", "other"], ["--config", "other"], ["--", "other"], ["--no-such", "flag"]] {
            let error = Audit::server("one").flags(flags).resolve().err().unwrap();
            assert_eq!(error.exit(), Exit::BadInput, "{flags:?}");
        }
    }
}
