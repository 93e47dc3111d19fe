//! Errors that end a run, with advice and an exit code for each.

use std::fmt::Display;
use std::io::ErrorKind;

use super::client_config::ConfigError;
use crate::audit::{AuditError, NotStarted};
use crate::checks::registry::UnknownRule;
use crate::protocol::auth::LoginError;
use crate::protocol::client::ConnectError;
use crate::report::outputs::Style;
use crate::report::{Passed, Report, Severity, StoredError};
use crate::sandbox::ScratchError;
use crate::sandbox::{InstallError, SetupError};
use crate::util::files::FileError;
use crate::util::secrets::Secrets;
use crate::util::text::printable;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    BadInput = 2,
    CouldNotAudit = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn of(report: &Report) -> Self {
        match report.verdict() {
            _ if report.interrupted => Self::Interrupted,
            Passed::Yes => Self::Passed,
            Passed::No(_) => Self::Failed,
            Passed::Undecided(_) => Self::CouldNotAudit,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Stored(#[from] StoredError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Rule(#[from] UnknownRule),
    /// With the secrets that its text may hold.
    #[error("{0}")]
    Audit(Box<AuditError>, Secrets),
    #[error("{0}")]
    Login(LoginError, Secrets),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Perform(#[from] crate::engine::perform::PerformError),
    #[error("{0}")]
    Machine(#[from] std::io::Error),
}

/// A flag or a file is wrong.
pub fn usage(problem: impl Display) -> CliError {
    CliError::Usage(problem.to_string())
}

impl CliError {
    pub fn audit(error: impl Into<AuditError>, secrets: &Secrets) -> Self {
        Self::Audit(Box::new(error.into()), secrets.clone())
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Audit(error, _)
                if matches!(
                    **error,
                    AuditError::Scratch(ScratchError::Fixture { .. })
                        | AuditError::NoSuchArgument { .. }
                        | AuditError::Unmatched(_)
                        | AuditError::Pattern(_)
                        | AuditError::Bridged
                ) =>
            {
                Exit::BadInput
            }
            Self::Interrupted => Exit::Interrupted,
            Self::Audit(..) | Self::Login(..) | Self::Perform(_) | Self::Machine(_) => Exit::CouldNotAudit,
            Self::Usage(_) | Self::File(_) | Self::Stored(_) | Self::Config(_) | Self::Rule(_) => Exit::BadInput,
        }
    }

    /// With no secret in it.
    pub fn message(&self) -> String {
        match self {
            Self::Audit(_, secrets) | Self::Login(_, secrets) => secrets.redact(&self.to_string()),
            _ => self.to_string(),
        }
    }

    pub fn render(&self, style: &Style) -> String {
        let headline = format!("{}: {}\n", style.by_severity("error", Severity::Error), printable(&self.message()));
        match self {
            Self::Login(error, _) => headline + &style.field("help", error.advice()),
            Self::Audit(error, secrets) if let AuditError::Connect(error) = &**error => {
                headline + &style.stderr(&secrets.redact(error.stderr())) + &style.field("help", advice(error))
            }
            Self::Audit(error, secrets) if let AuditError::NotStarted(failure) = &**error => {
                let notices = failure.notices.iter().map(|notice| style.field("note", &secrets.redact(notice)));
                let stderr = style.stderr(&secrets.redact(failure.source.stderr()));
                headline
                    + &stderr
                    + &notices.collect::<String>()
                    + &style.field("help", &secrets.redact(&start_advice(failure)))
            }
            Self::Audit(error, secrets) if let AuditError::Setup(SetupError::Install(error)) = &**error => {
                headline + &style.stderr(&secrets.redact(error.stderr())) + &style.field("help", install_advice(error))
            }
            _ => headline,
        }
    }
}

fn start_advice(failure: &NotStarted) -> String {
    match &failure.denial {
        Some(denial) => denial.clone(),
        None if failure.was_contained => format!(
            "{} It ran in the sandbox; if it works by hand, --no-sandbox runs it outside and calls only read-only tools.",
            advice(&failure.source)
        ),
        None => advice(&failure.source).to_owned(),
    }
}

fn install_advice(error: &InstallError) -> &'static str {
    match error {
        InstallError::Launch { .. } => "Check the name, and that it is on PATH.",
        InstallError::Failed { .. } | InstallError::NoProgram { .. } => {
            "Check the package's name, and that the command works by hand."
        }
        InstallError::Slow { .. } => "Raise --startup-timeout, or run the command once by hand.",
    }
}

fn advice(error: &ConnectError) -> &'static str {
    match error {
        ConnectError::Launch { source, .. } if source.kind() == ErrorKind::NotFound => {
            "Check the name, and that it is on PATH. The command runs without a shell, so aliases, `~`, `VAR=x` and \
             `&&` do not work; use --env and --cwd. A URL needs its http:// or https://."
        }
        ConnectError::Launch { .. } => {
            "Check that the file is a program that you may run. A script needs its interpreter, as in `python \
             server.py`."
        }
        ConnectError::Exited(_) => {
            "Run the command by hand to see why it stops. Give it variables with --env and a directory with --cwd."
        }
        ConnectError::Silent { .. } => {
            "Check that the server speaks MCP on stdio and flushes each line; if it listens on a port, start it \
             yourself and give its URL. For a slow start, raise --startup-timeout."
        }
        ConnectError::Unreachable(cause) if cause.contains("certificate") => {
            "To trust a private certificate authority, name its PEM file in SSL_CERT_FILE."
        }
        ConnectError::Unreachable(_) => {
            "Check that the server is running, and that the scheme, host and port are right."
        }
        ConnectError::Unauthorized { .. } => {
            "Give a valid key or token, as in -H \"Authorization: Bearer $TOKEN\"; or log in through the browser \
             with --oauth; or use client credentials, with --oauth-client-id ID and the secret in \
             MCP_AUDIT_OAUTH_CLIENT_SECRET."
        }
        ConnectError::Unavailable(_) => "Try again once the server is up, or look at its logs.",
        ConnectError::Redirected(_) => "If you trust that address, give it as --server.",
        ConnectError::NotMcp(_) => "Check the path: most servers answer at /mcp, and older ones at /sse.",
        ConnectError::Refused(_) => {
            "Leave out --protocol and --transport to have them detected, or name the ones that the server speaks."
        }
    }
}
