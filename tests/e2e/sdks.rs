//! Plain servers on each SDK lose nothing for what the SDK does, and the same fault by an author still counts.

use serde_json::Value;

use crate::common::{BINARY, Folder, Listening, Outcome, Run, faulty, plain, quote};
use crate::field::{JAIL, installed};

const PLAIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/plain");
const FLAGS: &str = "--cases 20 --seed 1 --threshold 100";

/// Starts `$1` on a port of the jail's own loopback, then runs the rest.
const SERVE_THEN_AUDIT: &str = r#"
eval "$1 3001" >/dev/null 2>&1 &
for _ in {1..600}; do (: <>/dev/tcp/127.0.0.1/3001) 2>/dev/null && break; sleep 0.1; done
"${@:2}"
"#;

fn assert_full_marks(json: &str, rule: &str, sdk: &str) {
    let report: Value = serde_json::from_str(json).unwrap();
    let findings = report["findings"].as_array().unwrap();
    assert!(report["score"] == 100 && findings.iter().all(|finding| finding["severity"] == "note"), "{findings:#?}");
    let is_marked = |finding: &Value| finding["rule"] == rule && finding["sdk"]["name"] == sdk;
    assert!(findings.iter().any(is_marked), "{findings:#?}");
}

fn in_jail(prefix: &[&str], flags: &str, server: &str) -> Outcome {
    let jail = Run::program(JAIL).env("PATH", &std::env::var("PATH").unwrap());
    let run = prefix.iter().fold(jail, |run, word| run.arg(word)).arg(BINARY);
    run.flags(FLAGS).flags(flags).flags("--json - --server").arg(server).exits(0)
}

fn on_stdio(command: &str) -> String {
    in_jail(&[], "", command).stdout
}

fn on_http(command: &str) -> String {
    in_jail(&["bash", "-c", SERVE_THEN_AUDIT, "bash", command], "--include-writes", "http://127.0.0.1:3001/mcp").stdout
}

/// The script beside the packages of an installed server, and its command line.
#[cfg(unix)]
fn node(script: &str, packages_of: &str) -> (Folder, String) {
    let folder = Folder::new();
    let path = folder.write(script, std::fs::read(format!("{PLAIN}/{script}")).unwrap());
    std::os::unix::fs::symlink(installed(&format!("{packages_of}/node_modules")), folder.path("node_modules")).unwrap();
    (folder, format!("node {}", quote(&path)))
}

#[test]
fn rmcp_scores_100() {
    let listening = Listening::start(&plain("--http"));
    for server in [&plain(""), &listening.url] {
        let outcome = Run::audit(server).flags("--cases 20 --threshold 100 --include-writes").exits(0);
        outcome.prints("none of yours (the SDK's: rpc-batch)");
        assert_full_marks(&outcome.json, "rpc-batch", "rmcp");
    }
}

#[test]
fn an_author_who_writes_an_sdks_words_is_still_blamed() {
    let report = Run::audit(&faulty("--break tool-unknown")).flags("--only conformance").exits(0).report();
    let reply = &report.only("tool-unknown", "warning").evidence["reply"];
    assert!(reply.as_str().unwrap().contains(r#""text":"Unknown tool: mcp-audit-no-such-thing""#), "{reply}");
}

#[test]
#[cfg(unix)]
#[ignore = "needs ../shared"]
fn the_typescript_sdk_scores_100() {
    let (_folder, server) = node("high-level.mjs", "everything");
    assert_full_marks(&on_stdio(&server), "tool-unknown", "TypeScript SDK");
    assert_full_marks(&on_http(&server), "log-level-invalid", "TypeScript SDK");
    let (_folder, server) = node("low-level.mjs", "everything");
    assert_full_marks(&on_stdio(&server), "tool-call-malformed", "TypeScript SDK");
    let (_folder, server) = node("version-2.mjs", "scenario-modeler");
    assert_full_marks(&on_stdio(&server), "version-unsupported", "TypeScript SDK");
    assert_full_marks(&on_http(&server), "log-level-invalid", "TypeScript SDK");
}

#[test]
#[ignore = "needs ../shared, and the FastMCP that .ci/run installs"]
fn the_python_sdk_and_fastmcp_score_100() {
    for (script, packages_of, sdk) in
        [("python_1", "math", "Python SDK"), ("python_2", "time", "Python SDK"), ("fast", "fastmcp", "FastMCP")]
    {
        let python = installed(&format!("{packages_of}/bin/python"));
        let server = format!("{} {}", quote(&python), quote(&format!("{PLAIN}/{script}.py")));
        assert_full_marks(&on_stdio(&server), "tool-unknown", sdk);
        assert_full_marks(&on_http(&server), "tool-unknown", sdk);
    }
}
