//! `lint` on saved lists and on servers, and lints in `explain` and `replay`.

use serde_json::{Value, json};

use crate::common::{Folder, Run, clean, faulty, quote};

fn tools() -> Value {
    let tool = |name: &str, tags: Value| {
        let schema = json!({"type": "object", "properties": {"tags": tags}});
        json!({"name": name, "description": format!("Does {name}"), "inputSchema": schema})
    };
    json!([tool("tag", json!({"type": "array"})), tool("books.find", json!({"type": "string"}))])
}

fn lint(folder: &Folder, content: impl ToString, flags: &str) -> Run {
    Run::bare("lint").arg(&folder.write("tools.json", content.to_string())).flags(flags).reported()
}

#[test]
fn each_form_of_a_saved_list_gives_the_same_findings() {
    let folder = Folder::new();
    for list in [tools(), json!({"tools": tools()}), json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools()}})] {
        let outcome = lint(&folder, list, "").exits(0);
        outcome.prints("/inputSchema/properties/tags").prints("VS Code").prints("Score 98/100").prints("a saved list");
        let report = outcome.report();
        assert_eq!(report.faults(), [("array-without-items", Some("tag")), ("name-charset", Some("books.find"))]);
        assert_eq!(report.only("name-charset", "warning").evidence["pointers"], json!(["/name"]));
        assert_eq!(report.server.name, "tools.json");
        assert!(report.sections["robustness"].is_null() && report.sections["compatibility"]["score"] == 98);
    }
}

#[test]
fn the_gate_and_the_filters_apply() {
    let folder = Folder::new();
    lint(&folder, tools(), "--threshold 99").exits(1);
    let narrowed = lint(&folder, tools(), "--threshold 100 --skip-tool tag --ignore name-charset").exits(0).report();
    assert_eq!((narrowed.findings.len(), narrowed.ignored.len()), (0, 1));
    lint(&folder, tools(), "--tool tga").exits(2).complains("the nearest is `tag`");
    lint(&folder, tools(), "--skip-tool *").exits(0).report().assert_notice("no tool to check");
    let invalid = json!([{"name": "a", "inputSchema": {"type": "string"}}]);
    lint(&folder, invalid, "").exits(1).report().only("tool-input-schema", "error");
}

#[test]
fn a_file_that_is_no_list_is_refused() {
    let folder = Folder::new();
    let cases = [
        ("", "not JSON"),
        ("7", "no list of tools"),
        (r#"{"result": 7}"#, "no list of tools"),
        (r#"{"error": {"message": "nope"}}"#, "nope"),
        (r#"[{"name": "a"}, 7]"#, "item 2 has no `name`"),
    ];
    for (content, complaint) in cases {
        lint(&folder, content, "").exits(2).complains("tools.json").complains(complaint);
    }
    lint(&folder, tools(), &format!("--json {}", quote(&folder.path("tools.json")))).exits(2).complains("overwrite");
    Run::bare("lint missing.json").exits(2).complains("could not read");
    Run::bare("lint").exits(2).complains("saved list");
}

#[test]
fn a_server_is_linted_without_a_call() {
    let folder = Folder::new();
    let server = faulty(&format!("--tools basic --tools broken --log {}", quote(&folder.path("log"))));
    let report = Run::bare("lint --server").arg(&server).uncontained().reported().exits(1).report();
    assert!(report.faults().iter().any(|(rule, _)| *rule == "tool-input-schema"));
    assert_eq!((report.calls(), folder.read("log").as_str()), (0, ""));
    Run::bare("lint --threshold 95 --server").arg(&clean("")).reported().exits(0);
    Run::bare("lint --server").arg(&faulty("--fault exit-at-launch")).exits(3);
}

#[test]
fn replay_lints_again() {
    let folder = Folder::new();
    let replayed = |name: &str, server: &str| {
        let list = json!([{"name": name, "description": "Tells the state", "inputSchema": {"type": "object", "properties": {}}}]);
        let report = folder.write("report.json", lint(&folder, list, "--protocol 2025-06-18").exits(0).json);
        Run::bare("replay").arg(&report).arg("--server").arg(&faulty(server))
    };
    replayed("get status", "--full --break tool-name-format").exits(1).prints("still failing");
    replayed("get status", "--full").exits(0).prints("1 fixed");
}

#[test]
fn replay_checks_definitions_again() {
    let (folder, broken) = (Folder::new(), faulty("--full --break tool-input-schema"));
    let report = folder.write("report.json", Run::bare("lint --server").arg(&broken).reported().exits(1).json);
    let replayed = |server: &str| Run::bare("replay").arg(&report).arg("--server").arg(server);
    replayed(&broken).exits(1).prints("still failing error[tool-input-schema]");
    replayed(&faulty("--full")).exits(0).prints("fixed error[tool-input-schema]");
}

#[test]
fn explain_gives_sources_and_sections() {
    Run::bare("explain").exits(0).prints("Conformance").prints("Compatibility").prints("root-combinator");
    Run::bare("explain schema-ref").exits(0).prints("Gemini").prints("https://github.com/google-gemini/");
    Run::bare("explain rpc-batch").exits(0).prints("MUST").prints("2025-03-26").prints("sends");
}

#[test]
fn an_audit_runs_the_sections_that_are_chosen() {
    let ran = |flags: &str| {
        let report = Run::audit(&faulty("")).flags("--tool divide --cases 3").flags(flags).exits(0).report();
        ["robustness", "conformance", "compatibility"].map(|section| !report.sections[section].is_null())
    };
    assert_eq!(ran(""), [true, true, true]);
    assert_eq!(ran("--skip conformance"), [true, false, true]);
    assert_eq!(ran("--only compatibility"), [false, false, true]);
    Run::audit(&faulty("")).flags("--only robustness --skip robustness").exits(2).complains("no section");
}
