//! Patterns, and mcp-load-test's files and flags.

use super::{assert_flawless, number, operations, section, soak};
use crate::common::{Folder, Listening, Run, faulty, loadable};

fn with_file(server: &str, content: impl AsRef<[u8]>) -> (Run, Folder) {
    let folder = Folder::new();
    (soak(server, 4, "--config").arg(&folder.write("load.yaml", content)), folder)
}

#[test]
fn shares_follow_the_weights_and_an_error_is_no_success() {
    let file = "patterns:
      - {name: good, weight: 3, steps: [{tool: work}]}
      - {name: stops, onStepError: abort, steps: [{tool: fail}, {tool: ping}]}
      - {name: goes on, weight: 1, steps: [{tool: fail}, {tool: tools/list}]}
      - {name: never, weight: 0, steps: [{tool: create}]}";
    let folder = Folder::new();
    let flags = "--rate 5000 --duration 1m --max-calls 2000 --config";
    let outcome = super::load(&loadable("--full"), flags).arg(&folder.write("load.yaml", file)).exits(0);
    let section = section(&outcome);
    assert_eq!(operations(&section), ["fail", "work", "tools/list"]);
    let runs: Vec<_> = section["patterns"].as_array().unwrap().iter().map(|pattern| number(&pattern["runs"])).collect();
    for (runs_of_one, share) in runs.iter().zip([0.6, 0.2, 0.2, 0.0]) {
        assert!((runs_of_one / runs.iter().sum::<f64>() - share).abs() < 0.06, "{runs:?}");
    }
    assert_eq!(section["errors_by_category"]["tool_error"], section["operations"][0]["requests"]);
}

#[test]
fn variables_are_filled_at_each_step() {
    let file = r#"{"patterns": [{"name": "all", "steps": [
        {"tool": "tools/call", "args": {"name": "register", "arguments": {"name": "n-{{random.string}}"}}},
        {"tool": "create"},
        {"tool": "tools/call", "args": {"name": "cleanup", "arguments": {"id": "{{previous.id}}"}}},
        {"tool": "tools/call", "args": {"name": "{{random.tool}}", "arguments": {}}},
        {"tool": "resources/read", "args": {"uri": "{{random.uri}}"}},
        {"tool": "resources/read", "args": {"uri": "{{previous.uri}}"}}]}]}"#;
    let saved_on_windows: Vec<u8> =
        format!("\u{feff}{}", file.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (run, _folder) = with_file(&loadable("--full"), saved_on_windows);
    let outcome = run.exits(0);
    assert_flawless(&outcome);
    assert_eq!(operations(&section(&outcome)), ["cleanup", "create", "echo", "register", "work", "resources/read"]);
}

#[test]
fn the_built_in_patterns_run() {
    for (pattern, expected) in [
        ("explore-then-act --tool work", &["work", "tools/list"][..]),
        ("read-then-write --tool register", &["register", "resources/read"]),
        ("Multi-Step-Workflow", &["cleanup", "create", "process"]),
    ] {
        let outcome =
            soak(&loadable("--full"), 2, &format!("--think-time 1 --patterns {pattern}")).with_writers().exits(0);
        assert_flawless(&outcome);
        assert_eq!(operations(&section(&outcome)), expected);
    }
}

#[test]
fn the_originals_file_and_flags_run_unchanged() {
    let (folder, server) = (Folder::new(), Listening::start(&loadable("--http")));
    let file = format!(
        "endpoint: {}\ntransport: http\nauth: {{bearerToken: '${{LOAD_TOKEN}}'}}
profile: {{type: custom, concurrencyCurve: [{{timeMs: 400, concurrency: 3}}, {{timeMs: 0, concurrency: 3}}]}}
patterns: [{{name: explore-then-act, weight: 0.7}}]
breakingPoint: {{enabled: true, thresholds: {{latencyP99: 5000}}}}
output: {{format: markdown, file: {}}}",
        server.url,
        folder.path("out.md")
    );
    let from_file = || Run::bare("load --config").arg(&folder.write("load.yaml", &file));
    from_file().exits(2).complains("load.yaml:3: the variable LOAD_TOKEN is not set");
    assert_eq!(from_file().env("LOAD_TOKEN", "t0ps3cr3t-value").exits(0).stderr.matches("warning").count(), 0);
    assert!(folder.read("out.md").contains("curve up to 3 sessions"));

    let flags =
        "spike --transport auto --baseline 1 --spike 4 --duration 0.7 --breaking-point --format json --endpoint";
    let spikes = section(&Run::bare(flags).arg(&server.url).exits(0));
    let sessions: Vec<_> =
        spikes["timeline"].as_array().unwrap().iter().map(|tick| number(&tick["sessions"])).collect();
    assert_eq!(sessions, [1.0, 4.0, 1.0, 4.0, 1.0, 4.0, 1.0]);
}

#[test]
fn a_bad_file_is_refused_before_any_call() {
    for (file, complaint) in [
        (
            "- steps:\n  - tool: get_wether",
            "load.yaml:2: the server has no tool `get_wether`; the nearest is `get_weather`",
        ),
        ("- weight: -1\n  steps: [{tool: ping}]", "load.yaml:1: a weight cannot be -1"),
        ("steps: [{tool: ping, args: {a: [{b: '{{random.sting}}'}]}}]", "the nearest is `{{random.string}}`"),
        ("patterns: [explore]", "is none of explore-then-act"),
        ("profile: {type: soak, concurrency: 2}", "needs `durationMs`"),
        ("profile: {type: soak, concurrency: 2, durationMs: 999999999999}", "at most a day"),
    ] {
        let folder = Folder::new();
        let outcome = Run::logged_by("load", "").flags("--config").arg(&folder.write("load.yaml", file)).exits(2);
        assert!(outcome.complains(complaint).calls().is_empty());
    }
    soak(&faulty(""), 1, "--patterns explore").exits(2).complains("is no file");
}
