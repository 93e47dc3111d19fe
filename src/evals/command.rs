//! Runs a command that an eval file names, within limits, and leaves nothing of it running.

use std::collections::VecDeque;
use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::protocol::target::CommandLine;
use crate::protocol::transport::process::{self, Pipes, Process};
use crate::util::text;

/// Bytes kept of each stream. Of a longer one, the start and the end are kept.
const OUTPUT_LIMIT: usize = 1 << 20;
/// How long a pipe may stay open once every process that we can find is dead.
const DRAIN: Duration = Duration::from_secs(1);

pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, Clone, Copy)]
pub enum Exit {
    Status(ExitStatus),
    TimedOut(Duration),
}

#[derive(Debug, thiserror::Error)]
#[error("could not run `{program}`: {source}")]
pub struct LaunchError {
    program: String,
    source: io::Error,
}

/// Runs it with an empty stdin. What it leaves in the background is killed, also if the future is dropped.
pub async fn run(line: &CommandLine, limit: Duration) -> Result<Finished, LaunchError> {
    run_keeping(line, limit, None).await
}

/// As [`run`], but what a command that succeeds leaves in the background lives for as long as `kept` holds it.
pub async fn run_keeping(
    line: &CommandLine,
    limit: Duration,
    kept: Option<&mut Option<Process>>,
) -> Result<Finished, LaunchError> {
    let (mut process, Pipes { stdin, stdout, stderr }) =
        Process::spawn(line.command()).map_err(|source| LaunchError { program: line.program.clone(), source })?;
    drop(stdin);
    let (stdout, stderr) = (Capture::begin(stdout), Capture::begin(stderr));
    let exit = match timeout(limit, process.wait()).await {
        Ok(Some(status)) => Exit::Status(status),
        Ok(None) | Err(_) => Exit::TimedOut(limit),
    };
    match kept {
        Some(kept) if exit.is_success() => *kept = Some(process),
        _ => process.end().await,
    }
    let (stdout, stderr) = tokio::join!(stdout.text(), stderr.text());
    Ok(Finished { exit, stdout, stderr })
}

/// A line for the system's shell.
pub fn shell(script: &str) -> CommandLine {
    let (program, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    CommandLine::new(program, &[flag, script])
}

impl Exit {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Status(status) if status.success())
    }
}

impl Finished {
    /// `None` after a success; else how it ended and its last words, as in `exited with code 1: no such file`.
    pub fn failure(&self) -> Option<String> {
        let how = match self.exit {
            Exit::Status(status) if status.success() => return None,
            Exit::Status(status) => process::describe(status),
            Exit::TimedOut(limit) => format!("did not finish in {}", humantime::format_duration(limit)),
        };
        let said: Vec<_> = [&self.stdout, &self.stderr].into_iter().flat_map(|stream| last_lines(stream)).collect();
        Some(if said.is_empty() { how } else { format!("{how}: {}", said.join("\n")) })
    }
}

fn last_lines(stream: &str) -> Vec<String> {
    let lines = stream.lines().rev().map(str::trim).filter(|line| !line.is_empty());
    let mut lines: Vec<_> = lines.take(4).map(|line| text::clip(line, 300)).collect();
    lines.reverse();
    lines
}

/// Reads a pipe to its end, so that its writer never blocks.
struct Capture {
    kept: Arc<Mutex<Kept>>,
    reader: JoinHandle<()>,
}

#[derive(Default)]
struct Kept {
    start: Vec<u8>,
    end: VecDeque<u8>,
    is_cut: bool,
}

impl Capture {
    fn begin(mut pipe: impl AsyncRead + Unpin + Send + 'static) -> Self {
        let kept = Arc::<Mutex<Kept>>::default();
        let shared = kept.clone();
        let reader = tokio::spawn(async move {
            let mut chunk = Vec::with_capacity(16 << 10);
            while let Ok(1..) = pipe.read_buf(&mut chunk).await {
                shared.lock().add(&chunk);
                chunk.clear();
            }
        });
        Self { kept, reader }
    }

    async fn text(self) -> String {
        timeout(DRAIN, self.reader).await.ok();
        let Kept { mut start, end, is_cut } = std::mem::take(&mut *self.kept.lock());
        if is_cut {
            start.extend("\n…\n".bytes());
        }
        start.extend(end);
        String::from_utf8_lossy(&start).into_owned()
    }
}

impl Kept {
    fn add(&mut self, chunk: &[u8]) {
        let room = (OUTPUT_LIMIT / 2).saturating_sub(self.start.len());
        let (start, end) = chunk.split_at(room.min(chunk.len()));
        self.start.extend(start);
        self.end.extend(end);
        let excess = self.end.len().saturating_sub(OUTPUT_LIMIT / 2);
        self.end.drain(..excess);
        self.is_cut |= excess > 0;
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn a_failure_gives_the_code_and_the_last_words() {
        let finished = run(&shell("cat; echo out; echo err >&2; exit 3"), AMPLE).await.unwrap();
        assert_eq!(finished.failure().unwrap(), "exited with code 3: out\nerr");
        assert_eq!(run(&shell("echo fine"), AMPLE).await.unwrap().failure(), None);
    }

    #[tokio::test]
    async fn a_flood_keeps_its_start_and_its_end() {
        let finished = run(&shell("echo first; head -c 5000000 /dev/zero; echo last"), AMPLE).await.unwrap();
        assert!(finished.stdout.starts_with("first\n") && finished.stdout.ends_with("last\n"));
        assert_eq!(finished.stdout.len(), OUTPUT_LIMIT + "\n…\n".len());
    }

    #[tokio::test]
    async fn a_command_past_its_limit_is_ended() {
        let finished = run(&shell("sleep 600 & sleep 600"), Duration::from_millis(50)).await.unwrap();
        assert_eq!(finished.failure().unwrap(), "did not finish in 50ms");
    }
}
