//! Finds a launch's descendants even after they leave its process group and lose their parent.
//!
//! Linux keeps `RLIMIT_LOCKS` but does not enforce it. A random value there is a mark that every descendant
//! inherits, that survives `setsid` and a cleared environment, and that one system call reads.

use std::collections::HashSet;
use std::ptr;
use std::time::Duration;

use libc::{RLIMIT_LOCKS, pid_t, rlimit64};
use tokio::process::Command;

/// Bounds the chase after processes that fork while they are being killed.
const MOST_SWEEPS: usize = 16;

pub struct Lineage {
    mark: u64,
}

impl Lineage {
    pub fn begin(command: &mut Command, mark: u64) -> Self {
        // SAFETY: the closure makes system calls only, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                set_mark(Some(mark));
                Ok(())
            });
        }
        Self { mark }
    }

    fn members(&self) -> impl Iterator<Item = pid_t> {
        process_ids().filter(|&id| locks_limit(id).is_some_and(|limit| limit.rlim_cur == self.mark))
    }

    /// How long its processes were ready to run and had no core: the second figure of `schedstat`.
    pub fn time_kept_waiting(&self) -> Duration {
        let nanoseconds =
            |id| std::fs::read_to_string(format!("/proc/{id}/schedstat")).ok()?.split(' ').nth(1)?.parse().ok();
        self.members().filter_map(nanoseconds).map(Duration::from_nanos).sum()
    }

    pub fn kill(&self) {
        let mut killed = HashSet::new();
        for _ in 0..MOST_SWEEPS {
            let before = killed.len();
            for id in self.members() {
                if killed.insert(id) {
                    // SAFETY: takes plain integers.
                    unsafe { libc::kill(id, libc::SIGKILL) };
                }
            }
            if killed.len() == before {
                return;
            }
        }
    }
}

/// Marks this process, or with `None` unmarks it.
pub fn set_mark(mark: Option<u64>) {
    if let Some(limit) = locks_limit(0) {
        let limit = rlimit64 { rlim_cur: mark.unwrap_or(limit.rlim_max), ..limit };
        // SAFETY: the new limit outlives the call. Under a finite hard limit it fails, and nothing is marked.
        unsafe { libc::prlimit64(0, RLIMIT_LOCKS, &limit, ptr::null_mut()) };
    }
}

fn process_ids() -> impl Iterator<Item = pid_t> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn locks_limit(id: pid_t) -> Option<rlimit64> {
    let mut limit = rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` outlives the call.
    (unsafe { libc::prlimit64(id, RLIMIT_LOCKS, ptr::null(), &mut limit) } == 0).then_some(limit)
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::super::Process;
    use super::*;

    #[tokio::test]
    async fn a_process_that_is_woken_has_waited_for_a_core() {
        let mut command = Command::new("sh");
        command.args(["-c", "for _ in $(seq 20); do sleep 0; done; echo; read line"]);
        let (server, mut pipes) = Process::spawn(command).unwrap();
        pipes.stdout.read_u8().await.unwrap();
        assert_eq!(server.time_kept_waiting() > Duration::ZERO, std::fs::exists("/proc/self/schedstat").unwrap());
    }

    #[tokio::test]
    async fn an_orphan_in_its_own_session_ends_with_its_server_alone() {
        let launch = |script| {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            Process::spawn(command).unwrap()
        };
        let (mut other, other_pipes) = launch("read line; exit 7");
        let (mut server, mut pipes) = launch("env -i setsid sh -c 'echo; exec sleep 60' &");
        pipes.stdout.read_u8().await.unwrap();
        server.wait().await.unwrap();
        server.end().await;
        // The orphan holds the pipe open for as long as it lives.
        let closed = tokio::time::timeout(Duration::from_secs(30), pipes.stdout.read(&mut [0])).await;
        assert_eq!(closed.unwrap().unwrap(), 0);
        drop(other_pipes);
        assert_eq!(other.wait().await.unwrap().code(), Some(7));
    }
}
