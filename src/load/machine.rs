//! What the operating system can tell of the server's processes, and of ours. Where it cannot, the answer is `None`.

use std::fs;
use std::time::Duration;

const MOST_PROCESSES: usize = 512;
const LISTENING: &str = "0A";

/// The resident memory of a process and its descendants.
pub fn resident_bytes(root: u32) -> Option<u64> {
    let (mut family, mut visited) = (vec![root], 0);
    while let Some(id) = family.get(visited).copied()
        && visited < MOST_PROCESSES
    {
        let threads = fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten();
        for children in threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()) {
            family.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        visited += 1;
    }
    let resident = |id: &u32| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    family.iter().filter_map(resident).reduce(|sum, kibibytes| sum + kibibytes).map(|kibibytes| kibibytes << 10)
}

/// The first process that listens on this TCP port.
pub fn listener(port: u16) -> Option<u32> {
    let tables: String =
        ["tcp", "tcp6"].iter().filter_map(|name| fs::read_to_string(format!("/proc/net/{name}")).ok()).collect();
    let socket = tables.lines().find_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, _, _, _, _, _, inode, ..] if local.ends_with(&format!(":{port:04X}")) => {
            Some(format!("socket:[{inode}]"))
        }
        _ => None,
    })?;
    let holds_it = |id: &u32| {
        let mut files = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
        files.any(|file| fs::read_link(file.path()).is_ok_and(|target| target.as_os_str() == socket.as_str()))
    };
    fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).find(holds_it)
}

/// How long this thread has been running.
pub fn busy_time() -> Option<Duration> {
    #[cfg(unix)]
    {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` outlives the call.
        let is_known = unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) } == 0;
        is_known.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
    #[cfg(not(unix))]
    None
}

/// Raises our limit on open files, which is often 256 or 1,024, as far as it goes.
pub fn allow_many_connections() {
    #[cfg(unix)]
    // macOS refuses more than 10,240, whatever its hard limit says.
    for wanted in [10_240, 4 * super::MOST_SESSIONS as libc::rlim_t] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` outlives both calls.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
                limit.rlim_cur = limit.rlim_cur.max(wanted.min(limit.rlim_max));
                libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
            }
        }
    }
}
