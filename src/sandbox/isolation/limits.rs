//! The memory cap, and no core dumps.

use tokio::process::Command;

#[cfg(unix)]
pub fn impose(command: &mut Command) {
    let cap = cap_in_bytes(std::env::var("MCP_AUDIT_MEMORY_MB").ok().as_deref());
    let lower_limits = move || {
        for (resource, most) in [(libc::RLIMIT_DATA, cap), (libc::RLIMIT_CORE, Some(0))] {
            let Some(most) = most else { continue };
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: `limit` outlives both calls. A system that refuses the limit still runs the server.
            unsafe {
                if libc::getrlimit(resource, &mut limit) == 0 {
                    limit = libc::rlimit { rlim_cur: limit.rlim_cur.min(most), rlim_max: limit.rlim_max.min(most) };
                    libc::setrlimit(resource, &limit);
                }
            }
        }
        Ok(())
    };
    // SAFETY: the closure makes system calls only, and neither allocates nor locks.
    unsafe { command.pre_exec(lower_limits) };
}

#[cfg(not(unix))]
pub fn impose(_: &mut Command) {}

#[cfg(unix)]
fn cap_in_bytes(megabytes: Option<&str>) -> Option<libc::rlim_t> {
    const DEFAULT_MEGABYTES: libc::rlim_t = 2048;
    let megabytes = megabytes.and_then(|text| text.trim().parse().ok()).unwrap_or(DEFAULT_MEGABYTES);
    (megabytes > 0).then(|| megabytes.saturating_mul(1 << 20))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_variable_overrides_the_cap() {
        assert_eq!(cap_in_bytes(None), Some(2 << 30));
        assert_eq!(cap_in_bytes(Some("plenty")), Some(2 << 30));
        assert_eq!(cap_in_bytes(Some("64")), Some(64 << 20));
        assert_eq!(cap_in_bytes(Some("0")), None);
    }

    #[tokio::test]
    async fn limits_are_lowered_and_never_raised() {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -Sd; ulimit -Hd; ulimit -Hc"]);
        let lower = libc::rlimit { rlim_cur: 100 << 20, rlim_max: 3 << 30 };
        // SAFETY: one system call on a value that the closure owns.
        unsafe {
            command.pre_exec(move || {
                libc::setrlimit(libc::RLIMIT_DATA, &lower);
                Ok(())
            })
        };
        impose(&mut command);
        assert_eq!(command.output().await.unwrap().stdout, b"102400\n2097152\n0\n");
    }
}
