//! A write that fails costs no earlier file, and a reader that has gone is no error.

use std::process::{Command, Stdio};

use crate::common::{BINARY, Folder, Run, faulty, quote, words};

const BRIEF: &str = "--only robustness --tool get_user --cases 1";

fn with_report() -> Folder {
    let folder = Folder::new();
    Run::audit(&faulty("")).flags(BRIEF).flags("--json good.json").within(&folder).exits(0);
    folder
}

#[test]
fn a_full_disk_or_a_kill_leaves_the_earlier_report() {
    let folder = with_report();
    let good = folder.read("good.json");
    folder.write("earlier.json", &good);
    // Past the size limit a write kills the process, or fails if that signal is ignored.
    let limited = |trap: &str| {
        let script = format!(r#"ulimit -c 0; ulimit -f 1; {trap} "$0" report good.json --json earlier.json; exit $?"#);
        Run::program("sh").arg("-c").arg(&script).arg(BINARY).within(&folder)
    };
    limited("trap '' XFSZ;").exits(2).complains("could not write earlier.json");
    assert_eq!(folder.names(), ["earlier.json", "good.json"]);
    limited("").exits(128 + libc::SIGXFSZ);
    assert_eq!(folder.read("earlier.json"), good);
}

#[test]
fn no_command_writes_over_what_it_reads() {
    let folder = with_report();
    let config = r#"{"mcpServers": {"a": {"command": "unused"}}}"#;
    folder.write("client.json", config);
    for line in [
        "audit --config client.json --json client.json",
        "lint --config client.json --json client.json",
        "replay good.json --config client.json --json client.json",
        "replay good.json --config client.json --json ./good.json",
        "compare good.json good.json --output ./good.json",
    ] {
        Run::bare(line).within(&folder).exits(2).complains("which is read");
    }
    assert_eq!(folder.read("client.json"), config);
    // A pipe has no real path, and neither has a file that is yet to be written.
    let piped = r#"cat good.json | "$0" compare /dev/stdin good.json --format json --output new/changes.json"#;
    Run::program("sh").arg("-c").arg(piped).arg(BINARY).within(&folder).exits(0);
    assert!(folder.read("new/changes.json").starts_with('{'));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = with_report();
    let server = format!("--server {}", quote(&faulty("")));
    folder.write(
        "eval.yaml",
        "name: lists\nassert:\n  tool: divide\n  args: {a: 4, b: 2}\n  expect: {not_error: true}\n",
    );
    folder.write("servers.yaml", format!("- {{name: a, server: {:?}, flags: {:?}}}", faulty(""), words(BRIEF)));
    for line in [
        format!("audit {server} {BRIEF}"),
        format!("run eval.yaml {server}"),
        format!("load {server} --tool get_user --duration 200ms --max-concurrency 1"),
        format!(r#"call divide '{{"a":4,"b":2}}' {server}"#),
        format!("lint {server}"),
        format!("replay good.json {server}"),
        format!("init {server}"),
        "scorecard servers.yaml --out site".into(),
        "scorecard merge site --out merged".into(),
        "demo".into(),
        "report good.json".into(),
        "report good.json --json -".into(),
        "compare good.json good.json".into(),
        "explain".into(),
        "completions bash".into(),
        "man".into(),
        "--help".into(),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(BINARY);
        command.args(words(&line)).env_clear().env("HOME", folder.root()).current_dir(folder.root());
        let output = command.stdin(Stdio::null()).stdout(writer).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !stderr.contains("pipe"), "{line}: {}\n{stderr}", output.status);
    }
}
