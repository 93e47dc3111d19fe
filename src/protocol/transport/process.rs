//! Owns a server's process group from launch to the last child.

#[cfg(target_os = "linux")]
mod lineage;
#[cfg(unix)]
mod watchdog;

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{error::Elapsed, timeout};

/// How long a server has to exit once stdin closes, and again after SIGTERM.
const GRACE: Duration = Duration::from_millis(1000);
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_PATIENCE: Duration = Duration::from_secs(12);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// Close stdin, then SIGTERM, then SIGKILL, so that buffered output still arrives.
    Gently,
    /// The same, with time enough to judge whether it exits by itself.
    Patiently,
    Now,
}

pub struct Process {
    child: Box<dyn ChildWrapper>,
    #[cfg(target_os = "linux")]
    lineage: lineage::Lineage,
    #[cfg(unix)]
    watched: Option<watchdog::Watched>,
    ended: bool,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(target_os = "linux")]
        let lineage = lineage::Lineage::begin(&mut command, watchdog::new_mark());
        #[cfg(all(unix, not(target_os = "linux")))]
        command.env(watchdog::VARIABLE, watchdog::new_mark().to_string());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        // With `KillOnDrop`, the job ends when its handle closes, and so when we die.
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut child = command.wrap(KillOnDrop).spawn()?;
        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::Error::other("the process has no pipes"));
        };
        let process = Self {
            #[cfg(unix)]
            watched: child.id().map(watchdog::Watched::group),
            child,
            #[cfg(target_os = "linux")]
            lineage,
            ended: false,
        };
        Ok((process, Pipes { stdin, stdout, stderr }))
    }

    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    /// Waits for the process that we launched, not for its children.
    pub async fn wait(&mut self) -> Option<ExitStatus> {
        self.child.inner_mut().wait().await.ok()
    }

    /// Stops a process whose stdin is closed. Returns its status if it left by itself.
    pub async fn stop(&mut self, stop: Stop) -> Option<ExitStatus> {
        if stop == Stop::Now {
            return None;
        }
        let waited = match stop {
            Stop::Patiently => self.wait_patiently().await,
            _ => timeout(GRACE, self.wait()).await,
        };
        if let Ok(status) = waited {
            return status;
        }
        if self.terminate() {
            timeout(GRACE, self.wait()).await.ok();
        }
        None
    }

    /// Time in which a busy machine kept the server from running does not count.
    async fn wait_patiently(&mut self) -> Result<Option<ExitStatus>, Elapsed> {
        let (before, mut allowed, mut limit) = (self.time_kept_waiting(), PATIENCE, PATIENCE);
        loop {
            let waited = timeout(limit, self.wait()).await;
            let deserved = PATIENCE + self.time_kept_waiting().saturating_sub(before);
            if waited.is_ok() || allowed >= deserved.min(MOST_PATIENCE) {
                return waited;
            }
            (allowed, limit) = (allowed + GRACE / 4, GRACE / 4);
        }
    }

    fn time_kept_waiting(&self) -> Duration {
        #[cfg(target_os = "linux")]
        return self.lineage.time_kept_waiting();
        #[cfg(not(target_os = "linux"))]
        Duration::ZERO
    }

    /// Sends SIGTERM to the group; false where that cannot be done.
    pub fn terminate(&self) -> bool {
        #[cfg(unix)]
        return self.child.signal(libc::SIGTERM).is_ok();
        #[cfg(not(unix))]
        false
    }

    /// Kills whatever is left of the group and, on Linux, descendants that left it.
    pub async fn end(&mut self) {
        self.kill();
        timeout(GRACE, self.wait()).await.ok();
    }

    fn kill(&mut self) {
        if !std::mem::replace(&mut self.ended, true) {
            // Fails only when the group is already empty.
            self.child.start_kill().ok();
            #[cfg(target_os = "linux")]
            self.lineage.kill();
            #[cfg(unix)]
            drop(self.watched.take());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn describe(status: ExitStatus) -> String {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return format!("was killed by signal {signal}");
    }
    status.code().map_or_else(|| "exited".to_owned(), |code| format!("exited with code {code}"))
}
