//! `replay` and `--emit-suite`: a fault that is on still fails, and one that is off is fixed.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::common::{Folder, Listening, Outcome, Run, faulty, quote, side_by_side};

const SECRET: &str = "sk-replay-0123456789";

fn audit(server_flags: &str, flags: &str, code: i32) -> Value {
    serde_json::from_str(&Run::audit(&faulty(server_flags)).flags(flags).exits(code).json).unwrap()
}

fn replay(report: &Value, server_flags: &str, flags: &str, code: i32) -> Outcome {
    let folder = Folder::new();
    let path = folder.write("report.json", report.to_string());
    Run::bare("replay --json -").arg(&path).arg("--server").arg(&faulty(server_flags)).flags(flags).exits(code)
}

/// The status of each warning and error.
fn statuses(outcome: &Outcome) -> Vec<String> {
    let replayed: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let serious = replayed["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
    serious.map(|finding| finding["status"].as_str().unwrap().to_owned()).collect()
}

/// A real report of `divide`, with its one finding changed.
fn report_with(changes: Value) -> Value {
    static REPORT: LazyLock<Value> = LazyLock::new(|| audit("--fault internal-error", "--tool divide", 1));
    let mut report = REPORT.clone();
    let mut finding = report["findings"][0].take();
    finding.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    report["findings"] = json!([finding]);
    report
}

#[test]
fn a_fault_still_fails_until_it_is_switched_off() {
    let faults = [
        ("internal-error", "divide", 1),
        ("missing-is-error", "get_user", 1),
        ("stdout-noise", "format_text", 1),
        ("crash-after-reply", "format_text", 1),
        ("hang", "count_items", 1),
        ("output-schema", "get_weather", 1),
        ("stack-trace", "list_tags", 0),
        ("banner", "divide", 1),
        ("noise-at-exit", "divide", 1),
    ];
    side_by_side(faults, |(fault, tool, code)| {
        let (fault, limit) = (format!("--fault {fault}"), if fault == "hang" { "--timeout 1s" } else { "" });
        let report = audit(&fault, &format!("--tool {tool} {limit}"), code);
        assert_eq!(statuses(&replay(&report, &fault, limit, 1)), ["still-failing"], "{fault}");
        assert_eq!(statuses(replay(&report, "", "", 0).complains("0 still failing")), ["fixed"], "{fault}");
    });
}

#[test]
fn what_was_not_really_tried_is_never_fixed() {
    let failing = json!([{"tool": "divide", "arguments": {"a": 1, "b": 0}}]);
    for (changes, reason) in [
        (json!({"called": "multiply"}), "no longer lists `multiply`"),
        (json!({"rule": "from-the-future"}), "cannot run findings of this rule"),
        (json!({"arguments": {"a": "[redacted]"}}), "were redacted"),
        (json!({"arguments": {"a": "{{1:$.id}}"}}), "no earlier call returned"),
        (json!({"before": failing}), "earlier call of `divide` failed"),
        (json!({"rule": "concurrency"}), "does not succeed"),
        (json!({"rule": "read-only-mutates"}), "does not succeed"),
    ] {
        replay(&report_with(changes), "", "", 3).complains("1 could not run").complains(reason);
    }
    let crash = report_with(json!({"rule": "crash"}));
    replay(&crash, "--fault internal-error", "", 3).complains("hides the fault");
}

#[test]
fn a_capture_is_filled_in_and_stored_arguments_pass_the_sanitiser() {
    let folder = Folder::new();
    let logged = format!("--log {}", quote(&folder.path("log")));
    let before = json!([{"tool": "get_user", "arguments": {"id": "ada"}}]);
    let arguments = json!({"tags": ["{{1:$.plan}}", "http://outside.example/page"]});
    let report = report_with(json!({"called": "list_tags", "before": before, "arguments": arguments}));
    replay(&report, &logged, "--no-sandbox", 3).complains("not safe to send");
    let log = folder.read("log");
    assert!(log.contains(r#"["free","http://127.0.0.1:"#) && !log.contains("outside.example"), "{log}");
}

#[test]
fn a_writing_tool_keeps_to_its_call_policy() {
    let all = audit("--tools policies", "--no-sandbox --dry-run", 0);
    let writes = |tool: &&Value| tool["reason"].as_str().unwrap().contains("--allow-tool");
    let tool = all["tools"].as_array().unwrap().iter().find(writes).unwrap()["name"].as_str().unwrap();
    let folder = Folder::new();
    let server = format!("--tools policies --log {}", quote(&folder.path("log")));
    let report = report_with(json!({"called": tool, "arguments": {}}));
    replay(&report, &server, "--no-sandbox", 3).complains("--allow-tool");
    assert_eq!(folder.read("log"), "");
    replay(&report, &server, &format!("--allow-tool {tool}"), 0);
    assert!(folder.read("log").contains(tool));
}

#[test]
fn text_from_a_report_shows_no_secret_and_no_escape() {
    let report = report_with(json!({"message": format!("\x1b[31m {SECRET}")}));
    let outcome = replay(&report, "", &format!("--env API_KEY={SECRET}"), 0);
    assert!(outcome.mentions("[redacted]") && !outcome.mentions(SECRET) && !outcome.mentions("\x1b"), "{outcome}");
}

#[test]
fn a_bad_file_says_what_is_wrong_and_utf16_is_read() {
    let folder = Folder::new();
    let run = |content: &[u8]| Run::bare("replay").arg(&folder.write("r.json", content)).arg("--").flags(&faulty(""));
    run(b"{").exits(2).complains("is not JSON");
    run(b"[]").exits(2).complains("is not a report");
    run(br#"{"format_version": 1}"#).exits(2).complains("missing field");
    run(br#"{"format_version": 2}"#).exits(2).complains("update mcp-audit");
    let text = format!("\u{feff}{:#}", report_with(json!({}))).replace('\n', "\r\n");
    run(&text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).exits(0).prints("1 fixed");
}

fn test_named(folder: &Folder, start: &str) -> String {
    let names = folder.names();
    names.iter().find(|name| name.starts_with(start)).unwrap_or_else(|| panic!("no {start} in {names:?}")).clone()
}

#[test]
fn a_suite_holds_successes_and_findings_and_spares_edited_files() {
    let folder = Folder::new();
    let emit = || {
        let run = Run::audit(&faulty("--fault missing-is-error --fault stdout-noise"));
        let flags = format!("--tool get_user --tool format_text --env API_KEY={SECRET} --env DATA={{{{fixture}}}}");
        run.flags(&flags).arg("--emit-suite").arg(folder.root()).exits(1)
    };
    emit().prints("Set API_KEY first").prints(&format!("--fixture {}", folder.path("fixtures/world")));
    let success = test_named(&folder, "success-get-user-");
    let text = folder.read(&success);
    assert!(text.contains(r#"expect: {"not_error": true}"#) && text.contains("${API_KEY}"), "{text}");
    assert!(folder.read(&test_named(&folder, "finding-missing-is-error-")).contains(r#"expect: {"is_error": true}"#));
    assert!(folder.read(&test_named(&folder, "finding-stdout-corruption-")).contains("\nskip: true\n"));
    assert!(std::fs::read_dir(folder.path("fixtures/world")).unwrap().count() > 3);

    let (names, edited) = (folder.names(), text + "# mine\n");
    assert!(names.iter().all(|name| !folder.read(name).contains(SECRET)));
    folder.write(&success, &edited);
    assert_eq!(emit().stdout.matches("Kept ").count(), 1);
    assert_eq!((folder.names(), folder.read(&success)), (names, edited));
}

#[test]
fn a_suite_for_a_url_refers_to_its_credential() {
    let (folder, server) = (Folder::new(), Listening::start(&faulty("--transport http")));
    let run = Run::audit(&server.url).flags("--tool divide --cases 5 --emit-suite").arg(folder.root());
    run.arg("-H").arg(&format!("Authorization: Bearer {SECRET}")).exits(0);
    let text = folder.read(&test_named(&folder, "success-divide-"));
    assert!(text.contains("${MCP_HEADER_AUTHORIZATION}") && text.contains(r#"transport: "http""#), "{text}");
    assert!(!text.contains(SECRET));
}
