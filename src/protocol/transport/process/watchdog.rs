//! Ends every launch when this process dies, however it dies.
//!
//! One shell, in a session of its own, reads a pipe that only we hold. It is told of each process group, and at the
//! end of input it kills those that are left, and every process that bears our mark. A shell, since a library cannot
//! run its own binary again.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

/// Holds the mark where there is no limit to hold it.
#[cfg(any(test, not(target_os = "linux")))]
pub const VARIABLE: &str = "MCP_AUDIT_LAUNCH";
const LAUNCHES: u64 = 100_000_000;

/// A mark is these eleven digits and the launch's number: far above any limit that someone would choose.
static OWNER: LazyLock<u64> = LazyLock::new(|| 50_000_000_000 + RandomState::new().hash_one(()) % 40_000_000_000);
static WATCHDOG: Mutex<Option<ChildStdin>> = Mutex::new(None);

/// Each prints the ids of the processes whose mark begins with `$1`.
const BY_LIMIT: &str = r#"grep -l "^Max file locks  *$1[0-9]\{8\} " /proc/[0-9]*/limits |
    while IFS=/ read -r _ _ id _; do echo "$id"; done"#;
const BY_VARIABLE: &str = r#"ps axeww -o pid= -o command= | grep "MCP_AUDIT_LAUNCH[=]$1" |
    while read -r id _; do echo "$id"; done"#;

/// It goes into the background, so that it is no child of ours to wait for. It sweeps again for what forked meanwhile.
const SCRIPT: &str = r#"
trap '' HUP INT QUIT TERM
exec 3<&0
{
    while read -r change id; do
        case $change in +) eval "group_$id=1" ;; -) unset "group_$id" ;; esac
    done
    set | while IFS== read -r name _; do
        case $name in group_*) kill -KILL "-${name#group_}" ;; esac
    done
    for sweep in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do
        found=$(marked "$1")
        [ "$found" = "$killed" ] && break
        kill -KILL $found
        killed=$found
    done
} <&3 &
"#;

/// The mark for one launch. The watchdog runs from here on, if this system has a shell.
pub fn new_mark() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let mut watchdog = WATCHDOG.lock();
    if watchdog.is_none() {
        *watchdog = start(if cfg!(target_os = "linux") { BY_LIMIT } else { BY_VARIABLE }, *OWNER).ok();
    }
    *OWNER * LAUNCHES + COUNT.fetch_add(1, Ordering::Relaxed) % LAUNCHES
}

/// A process group that the watchdog knows of until this is dropped, after which its id may be another's.
pub struct Watched(u32);

impl Watched {
    pub fn group(id: u32) -> Self {
        tell('+', id);
        Self(id)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        tell('-', self.0);
    }
}

fn tell(change: char, group: u32) {
    // One write, so that our death cannot cut an id short. If the watchdog has gone, the next launch starts another.
    WATCHDOG.lock().take_if(|pipe| pipe.write_all(format!("{change} {group}\n").as_bytes()).is_err());
}

fn start(finder: &str, owner: u64) -> io::Result<ChildStdin> {
    let mut path = std::ffi::OsString::from("/usr/bin:/bin");
    path.extend(std::env::var_os("PATH").into_iter().flat_map(|ours| [":".into(), ours]));
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("marked() {{ {finder}; }}{SCRIPT}"), "watchdog", &owner.to_string()]);
    command.env_clear().env("PATH", path).current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: the closure makes system calls only, and neither allocates nor locks.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            // We may be a launch ourselves, as under `scorecard`, and it must outlive our end.
            #[cfg(target_os = "linux")]
            super::lineage::set_mark(None);
            Ok(())
        });
    }
    let mut shell = command.spawn()?;
    let pipe = shell.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    shell.wait().ok();
    Ok(pipe)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Child;

    use super::*;

    /// Exits with 0 when its stdin closes, which `wait` does.
    fn idler(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Child {
        prepare(Command::new("cat").stdin(Stdio::piped()).process_group(0)).spawn().unwrap()
    }

    fn assert_kills_only(pipe: ChildStdin, mut doomed: Child, mut spared: Child) {
        let _held = doomed.stdin.take();
        drop(pipe);
        assert_eq!(doomed.wait().unwrap().signal(), Some(libc::SIGKILL));
        assert!(spared.wait().unwrap().success());
    }

    #[test]
    fn a_group_is_killed_unless_it_was_taken_back() {
        let mut pipe = start(":", 0).unwrap();
        let (doomed, spared) = (idler(|command| command), idler(|command| command));
        write!(pipe, "+ {0}\n+ {1}\n- {0}\n", spared.id(), doomed.id()).unwrap();
        assert_kills_only(pipe, doomed, spared);
    }

    #[test]
    #[cfg_attr(target_os = "linux", ignore = "needs ps")]
    fn the_variable_finds_a_process_in_no_known_group() {
        let marked = |owner: u64| idler(|command| command.env(VARIABLE, (owner * LAUNCHES).to_string()));
        assert_kills_only(start(BY_VARIABLE, *OWNER + 1).unwrap(), marked(*OWNER + 1), marked(*OWNER + 2));
    }
}
