//! The process's own ends: its name, stdout, stderr and signals.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use console::Term;

use crate::report::Severity;
use crate::report::outputs::Style;
use crate::util::files::{self, FileError};
use crate::util::text::printable;

const PIPED_WIDTH: usize = 100;
const WIDEST: usize = 120;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    pub fn style(self) -> Style {
        let (term, colour) = match self {
            Self::Out => (Term::stdout(), console::colors_enabled()),
            Self::Err => (Term::stderr(), console::colors_enabled_stderr()),
        };
        let width = term.size_checked().map_or(PIPED_WIDTH, |(_, columns)| usize::from(columns).clamp(40, WIDEST));
        let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Style { colour: colour && !is_refused, width, is_verbose: false, call_command: None }
    }

    /// A closed pipe means that the reader has seen enough.
    pub fn print(self, text: &str) {
        let text = defuse_workflow_commands(text);
        match self {
            Self::Out => std::io::stdout().write_all(text.as_bytes()).ok(),
            Self::Err => std::io::stderr().write_all(text.as_bytes()).ok(),
        };
    }
}

pub fn warn(warning: impl Display) {
    let label = Stream::Err.style().by_severity("warning", Severity::Warning);
    Stream::Err.print(&format!("{label}: {}\n", printable(&warning.to_string())));
}

/// A CI runner obeys a log line that starts with `::` or holds `##[`, and wrapping can start a line with server text.
fn defuse_workflow_commands(text: &str) -> String {
    let defuse =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.to_owned() };
    text.split_inclusive('\n').map(defuse).collect::<String>().replace("##[", "##\\u005b")
}

/// This program as the user ran it, so that a pasted command works before it is installed.
pub fn own_name() -> String {
    let invoked = std::env::args_os().next().map_or("mcp-audit".to_owned(), |name| name.to_string_lossy().into_owned());
    shell_words::quote(&invoked).into_owned()
}

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn deliver(path: &Path, content: &str) -> Result<(), FileError> {
    if !is_stdout(path) {
        return files::write_whole(path, content);
    }
    match std::io::stdout().write_all(content.as_bytes()) {
        Err(source) if source.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(FileError::Write { path: "stdout".into(), source })
        }
        _ => Ok(()),
    }
}

/// Runs the work until it ends, or until Ctrl-C or a request to terminate, which gives `None`.
pub async fn until_interrupted<T>(work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        // The handlers are in place before the work launches anything.
        biased;
        Ok(()) = interruption() => None,
        result = work => Some(result),
    }
}

#[cfg(unix)]
async fn interruption() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate, mut hangup) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn interruption() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}
