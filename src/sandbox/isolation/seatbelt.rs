//! Containment outside Linux: a `sandbox-exec` profile on macOS, and none elsewhere.

use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use super::network::Host;
use super::self_check::Probe;
use super::{AllowedHost, Policy, Unavailable};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
const PROBE_SCRIPT: &str = r#"/usr/bin/touch "$1" "$2"; /usr/bin/nc -z -w 1 "$3" "$4"; test $? -lt 126"#;

const RESOLVER: &str = "(allow network-outbound (literal \"/private/var/run/mDNSResponder\"))\n";

/// The last rule that matches wins. POSIX semaphores and shared memory are no files here, so the default allows them.
const BASE_PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(deny network*)
(allow network-bind network-inbound (local tcp "*:*"))
(deny ipc-sysv*)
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
        let mut command = self.command(&policy.for_self_check(), "/bin/sh")?.into_std();
        command.args(["-c", PROBE_SCRIPT, "sh"]).args([&probe.inside, &probe.outside]);
        command.args([probe.listener.ip().to_string(), probe.listener.port().to_string()]);
        let output = command.stdin(Stdio::null()).output()?;
        if output.status.success() {
            return Ok(());
        }
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }

    pub fn caveats(&self) -> Vec<String> {
        let caveat = "On macOS the sandbox does not stop requests to system services, --allow-net for another machine \
                      opens that port on every host, and memory may not be capped.";
        vec![caveat.to_owned()]
    }
}

/// Paths go in as parameters, so that no character of theirs is read as part of the profile.
fn arguments(policy: &Policy) -> io::Result<Vec<String>> {
    let mut profile = format!("{BASE_PROFILE}(allow network-outbound (remote tcp \"localhost:{}\"))\n", policy.port);
    for allowed in &policy.allowed {
        profile += &outbound(allowed)?;
    }
    let mut arguments = Vec::new();
    // The sandbox sees resolved paths, and /tmp and /var are links.
    let folders = policy.writable.iter().filter_map(|folder| folder.canonicalize().ok());
    for (index, folder) in folders.enumerate() {
        profile += &format!("(allow file-write* (subpath (param \"WRITABLE_{index}\")))\n");
        // With a path, this is about Unix sockets.
        profile += &format!("(allow network* (subpath (param \"WRITABLE_{index}\")))\n");
        arguments.extend(["-D".to_owned(), format!("WRITABLE_{index}={}", unicode(&folder)?)]);
    }
    arguments.extend(["-p".to_owned(), profile, "--".to_owned()]);
    Ok(arguments)
}

/// A profile knows two hosts: `localhost` and `*`.
fn outbound(allowed: &AllowedHost) -> io::Result<String> {
    let (is_local, resolver) = match &allowed.host {
        Host::Localhost => (true, ""),
        Host::Address(address) => (address.is_loopback(), ""),
        Host::Name(_) => (false, RESOLVER),
    };
    let remote = match (is_local, allowed.port) {
        (true, Some(port)) => format!("localhost:{port}"),
        (true, None) => "localhost:*".to_owned(),
        (false, Some(port)) => format!("*:{port}"),
        (false, None) => return Err(io::Error::other(format!("on macOS, --allow-net {allowed} needs a port"))),
    };
    Ok(format!("(allow network-outbound (remote ip \"{remote}\"))\n{resolver}"))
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
             (allow file-write* (subpath (param \"WRITABLE_0\")))\n\
             (allow network* (subpath (param \"WRITABLE_0\")))\n"
        );
    }

    #[test]
    fn an_allowed_host_opens_as_little_as_a_profile_can_say() {
        let rule = |host: &str| outbound(&host.parse().unwrap());
        assert_eq!(rule("[::1]:5432").unwrap(), "(allow network-outbound (remote ip \"localhost:5432\"))\n");
        assert_eq!(rule("db.test:443").unwrap(), format!("(allow network-outbound (remote ip \"*:443\"))\n{RESOLVER}"));
        assert!(rule("db.test").unwrap_err().to_string().contains("needs a port"));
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
