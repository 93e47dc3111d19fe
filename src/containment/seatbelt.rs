//! Containment outside Linux: a `sandbox-exec` profile on macOS, and none elsewhere.

use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use super::self_check::Probe;
use super::{Policy, Unavailable};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
const PROBE_SCRIPT: &str = r#"/usr/bin/touch "$1" "$2"; /usr/bin/nc -z -w 1 "$3" "$4"; test $? -lt 126"#;

/// The last rule that matches wins.
const BASE_PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(deny network*)
(allow network-bind network-inbound (local tcp "*:*"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny user-preference-write)
"#;

#[derive(Clone)]
pub struct Platform;

impl Platform {
    pub fn detect() -> Result<Self, Unavailable> {
        if cfg!(target_os = "macos") { Ok(Self) } else { Err(Unavailable::Platform(std::env::consts::OS)) }
    }

    pub fn command(&self, policy: &Policy, program: &str) -> io::Result<Command> {
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(arguments(policy)?).arg(program);
        Ok(command)
    }

    pub fn attempt(&self, policy: &Policy, probe: &Probe) -> io::Result<()> {
        let mut command = self.command(policy, "/bin/sh")?.into_std();
        command.args(["-c", PROBE_SCRIPT, "sh"]).args([&probe.inside, &probe.outside]);
        command.args([probe.listener.ip().to_string(), probe.listener.port().to_string()]);
        let output = command.stdin(Stdio::null()).output()?;
        if output.status.success() {
            return Ok(());
        }
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }

    pub fn caveats(&self) -> Vec<String> {
        vec!["On macOS the sandbox does not stop requests to system services, and memory may not be capped.".to_owned()]
    }
}

/// Paths go in as parameters, so that no character of theirs is read as part of the profile.
fn arguments(policy: &Policy) -> io::Result<Vec<String>> {
    let mut profile = format!("{BASE_PROFILE}(allow network-outbound (remote tcp \"localhost:{}\"))\n", policy.port);
    let mut arguments = Vec::new();
    // The sandbox sees resolved paths, and /tmp and /var are links.
    let folders = policy.writable.iter().filter_map(|folder| folder.canonicalize().ok());
    for (index, folder) in folders.enumerate() {
        profile += &format!("(allow file-write* (subpath (param \"WRITABLE_{index}\")))\n");
        arguments.extend(["-D".to_owned(), format!("WRITABLE_{index}={}", unicode(&folder)?)]);
    }
    arguments.extend(["-p".to_owned(), profile, "--".to_owned()]);
    Ok(arguments)
}

fn unicode(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| io::Error::other(format!("{} is not Unicode", path.display())))
}

#[cfg(test)]
mod tests {
    use super::super::self_check;
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile() {
        let folder = tempfile::Builder::new().prefix("a)) (allow default) ;").tempdir().unwrap();
        let policy = Policy {
            writable: vec![folder.path().join("missing"), folder.path().into()],
            port: 4321,
            ..Policy::default()
        };
        let arguments = arguments(&policy).unwrap();
        let [_, parameter, _, profile, _] = arguments.as_slice() else { panic!("{arguments:?}") };
        assert_eq!(*parameter, format!("WRITABLE_0={}", folder.path().canonicalize().unwrap().display()));
        let rules = profile.strip_prefix(BASE_PROFILE).unwrap();
        assert_eq!(
            rules,
            "(allow network-outbound (remote tcp \"localhost:4321\"))\n\
             (allow file-write* (subpath (param \"WRITABLE_0\")))\n"
        );
    }

    #[test]
    fn only_macos_passes_the_self_check() {
        let scratch = tempfile::tempdir().unwrap();
        let policy = Policy { writable: vec![scratch.path().into()], port: 1, ..Policy::default() };
        let checked = self_check::run(scratch.path(), |probe| Platform.attempt(&policy, probe));
        assert_eq!(checked.is_ok(), Platform::detect().is_ok(), "{checked:?}");
        assert_eq!(Platform.caveats().len(), 1);
    }
}
