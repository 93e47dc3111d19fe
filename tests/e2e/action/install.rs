//! Where the binary comes from. The releases are made by the steps of the release workflow.

use std::process::Command;

use serde_json::Value;

use super::runner::{Finished, Job, VERSION};
use super::workflow::{self, CHECKOUT};
use crate::common::{BINARY, Folder, quote};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const LINUX: &str = "mcp-audit-x86_64-unknown-linux-musl";

/// Stands in for the binary, which is too large to pack here, and for `cargo install`.
fn job() -> Job {
    let job = Job::new();
    job.script("built", "echo 'ran: built'");
    let install = r#"echo "cargo $*"; while [ "$1" != --root ]; do shift; done; mkdir "$2/bin""#;
    job.script("bin/cargo", &format!(r#"test -f Cargo.lock && {install} && cp "$HOME/built" "$2/bin/mcp-audit""#));
    job
}

fn release_step(release: &Value, job: &str, name: &str, folder: &Folder, variables: &[(&str, &str)]) -> bool {
    let step = release["jobs"][job]["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]).current_dir(folder.root());
    bash.envs(variables.iter().copied()).output().unwrap().status.success()
}

/// Publishes the workflow's targets that hold `part`, also as the latest release. Returns the folder that has `dist`.
fn publish(job: &Job, part: &str) -> Folder {
    let (release, folder) = (workflow::read(".github/workflows/release.yml"), Folder::new());
    std::os::unix::fs::symlink(format!("{CHECKOUT}/action"), folder.path("action")).unwrap();
    std::os::unix::fs::symlink(format!("{CHECKOUT}/Cargo.toml"), folder.path("Cargo.toml")).unwrap();
    for name in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        folder.write(name, name);
    }
    for build in release["jobs"]["build"]["strategy"]["matrix"]["include"].as_array().unwrap() {
        let [target, binary] = ["target", "binary"].map(|key| build[key].as_str().unwrap());
        let body = format!("[ $1 = audit ] || exec {} \"$@\"\necho 'ran: {target}'", quote(BINARY));
        let variables = [("TARGET", target), ("BINARY", &job.script(&format!("{target}/{binary}"), &body))];
        assert!(!target.contains(part) || release_step(&release, "build", "Package", &folder, &variables));
    }
    let index = |tag: &str| {
        let variables = [("GITHUB_REF_NAME", tag), ("GITHUB_SHA", COMMIT)];
        release_step(&release, "publish", "Write the checksums", &folder, &variables)
    };
    assert!(!index("v99.0.0") && index(&format!("v{VERSION}")));
    for file in std::fs::read_dir(folder.path("dist")).unwrap().map(Result::unwrap) {
        for place in [format!("download/v{VERSION}"), "latest/download".to_owned()] {
            let path = format!("{place}/{}", file.file_name().display());
            job.github.state.lock().assets.insert(path, std::fs::read(file.path()).unwrap());
        }
    }
    folder
}

fn ran(run: Finished) -> String {
    let run = run.passes();
    assert_eq!(run.commands(), [""; 0]);
    assert!(std::fs::exists(format!("{}/mcp-audit", run.path.trim_end())).unwrap(), "{run:?}");
    run.log.lines().find_map(|line| line.strip_prefix("ran: ")).unwrap().to_owned()
}

#[test]
fn every_runner_finds_its_archive_in_a_release() {
    let mut job = job();
    let folder = publish(&job, "");
    for (platform, binary) in [
        (("Linux", "X64"), "x86_64-unknown-linux-musl"),
        (("Linux", "ARM64"), "aarch64-unknown-linux-musl"),
        (("macOS", "X64"), "x86_64-apple-darwin"),
        (("macOS", "ARM64"), "aarch64-apple-darwin"),
        (("Linux", "ARM"), "built"),
    ] {
        job.platform = platform;
        assert_eq!(ran(job.uses(&[("version", "")])), binary);
    }
    // Git Bash's `pwd -W`, for a shell that lacks it.
    let startup = job.machine.write("git-bash", "pwd() { builtin pwd; }");
    job.script("bin/bash", &format!("BASH_ENV={} exec /bin/bash \"$@\"", quote(&startup)));
    job.platform = ("Windows", "X64");
    assert!(job.uses(&[("version", "")]).passes().log.contains("ran: x86_64-pc-windows-msvc"));

    let listing = Command::new("tar").args(["-tf", &folder.path(&format!("dist/{LINUX}.tar.gz"))]).output().unwrap();
    let listing = String::from_utf8(listing.stdout).unwrap();
    for file in ["LICENSE-APACHE", "LICENSE-MIT", "man/mcp-audit.1", "completions/_mcp-audit"] {
        assert!(listing.lines().any(|line| line == format!("{LINUX}/{file}")), "{file} is not in {listing}");
    }
}

#[test]
fn a_release_is_used_only_where_it_is_the_code_that_was_asked_for() {
    let mut job = job();
    publish(&job, "x86_64-unknown-linux");
    let (major, later) = (concat!("v", env!("CARGO_PKG_VERSION_MAJOR")), COMMIT.replace('0', "f"));
    for (reference, is_released) in [(major, true), (COMMIT, true), (&later, false), ("main", false)] {
        job.take_action_at(reference);
        // As inside another composite action.
        job.context["action_repository"] = "owner/outer".into();
        assert_eq!(ran(job.uses(&[("version", "")])) != "built", is_released, "{reference}");
    }
    for (version, is_released) in [(VERSION, true), ("latest", true), ("source", false)] {
        assert_eq!(ran(job.uses(&[("version", version)])) != "built", is_released, "{version}");
    }
    job.uses(&[("version", "99.0.0")]).fails("Found no release v99.0.0");
    job.uses(&[("version", "../../other")]).fails("must be a release such as");
}

#[test]
fn an_archive_with_a_wrong_checksum_is_refused() {
    let job = job();
    publish(&job, "x86_64-unknown-linux");
    job.github.state.lock().assets.get_mut(&format!("download/v{VERSION}/{LINUX}.tar.gz")).unwrap().push(0);
    let run = job.uses(&[("version", "")]).fails("does not match its checksum");
    assert!(!run.log.contains("ran: ") && !run.log.contains("cargo") && run.path.is_empty(), "{run:?}");
}

#[test]
fn without_a_release_the_checkout_is_built() {
    let job = job();
    let run = job.uses(&[("version", "")]);
    assert!(run.log.contains("cargo install --locked --path ."), "{}", run.log);
    assert_eq!(ran(run), "built");
    job.script("bin/cargo", "exit 101");
    job.uses(&[("version", "")]).fails("did not build");
}
