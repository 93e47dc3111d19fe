//! `run` on test files in the format of mcp-assert.

use serde_json::{Value, json};

use crate::common::{BINARY, Folder, Listening, Outcome, Run, faulty, faulty_path, quote};
use crate::field::{JAIL, installed};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/evals/mcp-assert");
const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/samples/mcp-assert");
const TICKETS: &str = "--full --tools tickets";

fn run(suite: &str) -> Run {
    Run::bare("run --json - --suite").arg(suite)
}

fn tests(outcome: &Outcome) -> Vec<Value> {
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    report["sections"]["evals"]["tests"].as_array().unwrap().clone()
}

/// Each test's status, and a part of its reason.
#[track_caller]
fn assert_verdicts(outcome: &Outcome, expected: &[(&str, &str)]) {
    let tests = tests(outcome);
    assert_eq!(tests.len(), expected.len(), "{tests:#?}");
    for (test, (status, reason)) in tests.iter().zip(expected) {
        assert!(test["status"] == *status && test["reason"].as_str().unwrap_or("").contains(reason), "{test:#}");
    }
}

/// One file for each body, in this order, all with the faulty server.
fn suite(server_flags: &[&str], bodies: &[&str]) -> Folder {
    let (folder, server) = (Folder::new(), json!({"command": faulty_path(), "args": server_flags}));
    for (index, body) in bodies.iter().enumerate() {
        folder.write(&format!("{index:02}.yaml"), format!("server: {server}\n{body}"));
    }
    folder
}

#[test]
fn every_block_passes_with_and_without_a_handshake() {
    let stdio = faulty(&format!("{TICKETS} --protocol 2026-07-28"));
    let http = Listening::start(&faulty(&format!("{TICKETS} --transport http --stream --protocol 2025-11-25")));
    for server in [&stdio, &http.url] {
        assert_verdicts(&run(SUITE).arg("--server").arg(server).exits(0), &[("passed", ""); 9]);
    }
}

#[test]
fn each_way_not_to_pass_has_its_status_and_reason() {
    let folder = suite(
        &["--fault", "internal-error", "--fault", "crash", "--fault", "hang"],
        &[
            "assert: {tool: divide, args: {a: 1, b: 0}, expect: {is_error: true}}",
            "assert: {tool: format_text, args: {text: é}}",
            "timeout: 200ms\nassert: {tool: count_items, args: {limit: -1}}",
            "setup: [{tool: get_user, args: {id: u}, capture: {x: $.none}}]\nassert: {tool: divide}",
            "assert:\n  tool: divide\n  expect: {matches_regex: ['(']}",
            "trace: [{tool: b}, {tool: a}]\ntrajectory: [{type: order, tools: [a, b]}]",
            "skip_unless_env: NOT_SET\nassert: {tool: divide}",
        ],
    );
    folder.write("z.yaml", "server: {command: ./no-such-server}\nassert: {tool: divide}");
    let expected = [
        ("failed", "-32603"),
        ("failed", "ascii codec"),
        ("failed", "timeout of 200ms"),
        ("failed", "could not capture `x`"),
        ("failed", "04.yaml:4: `(` is not a valid pattern"),
        ("failed", "b does not come in its turn"),
        ("skipped", "NOT_SET"),
        ("errored", "no-such-server"),
    ];
    assert_verdicts(&run(folder.root()).exits(1), &expected);
}

#[test]
fn each_trial_gets_its_own_copy_of_the_fixture() {
    let (fixture, save) = (Folder::new(), "assert: {tool: save_report, args: {message: m}, expect: ");
    fixture.write("report", "old");
    let folder = suite(
        &["--tools", "effects", "--target-file", "{{fixture}}/report"],
        &[
            &[save, "{file_contains: {'{{fixture}}/report': written}, file_not_exists: ['{{fixture}}/x']}}"].concat(),
            &[save, "{file_unchanged: ['{{fixture}}/report']}}"].concat(),
        ],
    );
    let outcome = run(folder.root()).flags("--trials 2 --fixture").arg(fixture.root()).exits(1);
    assert_verdicts(&outcome, &[("passed", ""), ("passed", ""), ("failed", "changed"), ("failed", "changed")]);
    assert_eq!(fixture.read("report"), "old");
}

#[test]
fn a_server_is_shared_only_on_request() {
    let create = "assert: {tool: create_ticket, args: {name: a}, expect: {not_error: true}}";
    let folder = suite(&["--tools", "tickets"], &[create, create]);
    assert_verdicts(&run(folder.root()).exits(0), &[("passed", ""); 2]);
    assert_verdicts(&run(folder.root()).arg("--reuse-server").exits(1), &[("passed", ""), ("failed", "exists")]);
}

#[test]
fn snapshots_are_saved_and_compared() {
    let folder = suite(&[], &["assert: {tool: format_text, args: {text: A, style: lower}}"]);
    assert_verdicts(&run(folder.root()).arg("--snapshot").exits(1), &[("failed", "--update")]);
    let file = folder.read("00.yaml");
    run(folder.root()).arg("--update").exits(0);
    assert!(folder.read(".snapshots.json").contains("\"checksum\": \"354d64e3a0fbf52b\""));
    run(folder.root()).arg("--snapshot").exits(0);
    folder.write("00.yaml", file.replace("lower", "upper"));
    assert_verdicts(&run(folder.root()).arg("--snapshot").exits(1), &[("failed", "is now \"Formatted: A\"")]);
}

#[test]
fn docker_gets_the_command_and_a_secret_by_name_only() {
    let folder = Folder::new();
    let script = format!("#!/bin/sh\necho \"$API_KEY $*\" >{}\nexec {}\n", quote(&folder.path("seen")), faulty(""));
    let docker = folder.write("docker", script);
    std::fs::set_permissions(docker, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let server = "server: {command: serve, args: [now], env: {API_KEY: $GIVEN, MODE: '${GIVEN}x'}}";
    let file = folder.write("test.yaml", format!("{server}\nassert: {{tool: divide}}"));
    run(&file).flags("--docker image").env("PATH", folder.root()).env("GIVEN", "v").exits(0);
    let seen = folder.read("seen");
    assert!(
        seen.starts_with("v run --rm -i -v /") && seen.ends_with(" -e MODE=vx -e API_KEY image serve now\n"),
        "{seen}"
    );
}

#[test]
fn an_emitted_suite_fails_until_the_fault_is_fixed() {
    let folder = Folder::new();
    let audit = Run::audit(&faulty("--fault missing-is-error")).flags("--tool get_user --emit-suite");
    audit.arg(folder.root()).exits(1).prints("mcp-audit run --suite");
    assert_verdicts(&run(folder.root()).exits(1), &[("failed", "is_error"), ("passed", "")]);
    assert_verdicts(&run(folder.root()).arg("--server").arg(&faulty("")).exits(0), &[("passed", ""); 2]);
}

#[test]
fn a_broken_test_is_never_taken_for_data() {
    for (name, text) in [("a.json", r#"{"assert": {"tool": "divide"}"#), ("deep/er/a.yaml", "assert: {tool: divide")] {
        let folder = suite(&[], &["assert: {tool: divide}"]);
        folder.write("data.json", "{\"a\": 1}\n{\"a\": 2}\n");
        folder.write("deep/er/latin1.xml", b"<a>caf\xe9</a>");
        run(folder.root()).arg("--dry-run").exits(0);
        folder.write(name, text);
        run(folder.root()).exits(2).complains(name);
    }
}

#[test]
fn data_past_the_limits_on_a_test_is_left_out() {
    let folder = suite(&[], &["assert: {tool: divide}"]);
    let numbers = format!("[{}0]", "0,".repeat(300_000));
    folder.write("data/api.yaml", format!("values: {numbers}"));
    folder.write("data/export.xml", format!("<a>{}</a>", "<b/>".repeat(600_000)));
    folder.write("data/log.json", format!(r#"{{"user": {{"sessions": {numbers}}}}}"#));
    run(folder.root()).arg("--dry-run").exits(0).complains("api.yaml: left out").complains("export.xml: left out");
    folder.write("data/log.json", format!(r#"{{"sessions": {numbers}}}"#));
    run(folder.root()).arg("--dry-run").exits(2).complains("log.json");
}

#[test]
fn a_missing_fixture_is_refused_before_any_test() {
    let folder = suite(&[], &["assert: {tool: divide}"]);
    run(folder.root()).flags("--fixture no-such-folder").exits(2).complains("the fixture no-such-folder");
}

#[test]
fn a_dry_run_tells_trials_apart_under_the_whole_path() {
    let folder = Folder::new();
    let path = folder.write(&format!("{}.yaml", "long-".repeat(30)), "{name: first, assert: {tool: divide}}");
    let outcome = Run::bare("run --dry-run --trials 2 --server none").arg(&path).exits(0);
    outcome.prints(&format!("{path}\n  first (trial 1)\n  first (trial 2)\n"));
}

#[test]
fn its_fuzz_command_is_an_audit() {
    let run = Run::bare("fuzz --runs 3 --seed 1 --tool divide --only robustness --server").arg(&faulty(""));
    assert_eq!(run.reported().exits(0).report().tool("divide").calls, 3);
}

#[test]
#[ignore = "needs ../shared"]
fn file_and_text_checks_pass_on_the_filesystem_server() {
    let server = quote(&installed("filesystem/node_modules/.bin/mcp-server-filesystem")) + " {{fixture}}";
    let jail = Run::program(JAIL).env("PATH", &std::env::var("PATH").unwrap()).arg(BINARY);
    let run = jail.flags("run --json - --suite").arg(&format!("{SAMPLES}/written-for-this-project"));
    let run = run.arg("--fixture").arg(&format!("{SAMPLES}/examples/filesystem/fixtures"));
    assert_verdicts(&run.arg("--server").arg(&server).exits(0), &[("passed", ""); 4]);
}
