//! The output formats, and `mcp-audit report`.

mod real;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::common::{Folder, Run, Say, ScriptedModel, faulty};

const FORMATS: [&str; 7] = ["html", "markdown", "junit", "sarif", "badge", "shields", "annotations"];
const MARKUP: &str = "<img src=x onerror=\"window.forged=1\"><script>window.forged=1</script>]]> `|\\| [a](//forged.invalid) \
                      @forged www.forged.invalid \u{ffff}\x1b[2J\u{202e}\r\n::error::forged ##[error]forged\n```\n# forged";

/// An audit with evals of a server that answers in markup, by two models that speak it too.
static AUDIT: LazyLock<Value> = LazyLock::new(|| {
    let folder = Folder::new();
    let questions = folder
        .write("a.xml", "<evaluation><qa_pair><question>6 / 3?</question><answer>2</answer></qa_pair></evaluation>");
    let model = ScriptedModel::turns([
        Say::call("divide", json!({"a": MARKUP, "b": null})),
        Say::text(format!(
            "<summary>{MARKUP}</summary><feedback>Say what b is. {MARKUP}</feedback><response>3</response>"
        )),
    ]);
    let audit = Run::audit(&faulty("--tools basic --tools markup --fault internal-error --break ping")).with_writers();
    let audit = audit.flags("--tool divide --tool 'get_<*' --cases 30 --model openai/one,openai/two --base-url");
    serde_json::from_str(&audit.arg(model.url()).arg("--evals").arg(&questions).exits(1).json).unwrap()
});

/// That audit, with markup added to every text that is not one of the schema's constants.
fn marked_up() -> Value {
    fn mark(value: &mut Value) {
        const CONSTANTS: [&str; 9] =
            ["transport", "grade", "status", "section", "severity", "level", "support", "format", "type"];
        match value {
            Value::String(text) => text.push_str(MARKUP),
            Value::Array(items) => items.iter_mut().for_each(mark),
            Value::Object(map) => {
                map.iter_mut().filter(|(key, _)| !CONSTANTS.contains(&key.as_str())).for_each(|(_, value)| mark(value))
            }
            _ => {}
        }
    }
    let mut report = AUDIT.clone();
    mark(&mut report);
    report
}

/// Every format, in a file of its name, rendered in `folder`.
fn render_in(folder: Folder, report: &Value) -> Folder {
    folder.write("stored.json", report.to_string());
    let flags: String = FORMATS.iter().map(|format| format!(" --{format} out.{format}")).collect();
    let script = format!("cd \"$1\" && exec \"$0\" report stored.json{flags}");
    let outcome = Run::program("sh").arg("-c").arg(&script).arg(crate::common::BINARY).arg(folder.root()).exits(0);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("", ""));
    folder
}

fn render(report: &Value) -> Folder {
    render_in(Folder::new(), report)
}

fn parsed(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

fn finding_of_divide() -> &'static Value {
    AUDIT["findings"].as_array().unwrap().iter().find(|finding| finding["tool"] == "divide").unwrap()
}

#[test]
fn a_stored_report_renders_as_its_run_did() {
    let live = Folder::new();
    let audit = Run::audit(&faulty("--fault banner")).flags("--tool divide --cases 5 --only robustness --threshold 70");
    let audit = FORMATS.iter().fold(audit, |run, format| run.arg(&format!("--{format}")).arg(&live.path(format)));
    let outcome = audit.exits(0);
    let report: Value = serde_json::from_str(&outcome.json).unwrap();
    assert_eq!(report["gate"], json!({"status": "passed"}));
    let later = render(&report);
    for format in FORMATS {
        assert_eq!(later.read(&format!("out.{format}")), live.read(format), "{format}");
    }
    Run::bare("report")
        .arg(&later.path("stored.json"))
        .exits(0)
        .prints("Score 75/100")
        .prints("1 error")
        .prints("Passed");
    assert!(live.read("badge").contains(">C 75 · 1/6 tools</text>"));
    assert_eq!(parsed(&live, "shields")["message"], "C 75 · 1/6 tools");
}

#[test]
fn a_bad_file_is_refused_and_a_failed_gate_is_not() {
    let folder = Folder::new();
    let mut report = AUDIT.clone();
    assert_eq!(report.as_object_mut().unwrap().remove("gate").unwrap()["status"], "failed");
    let stored = folder.write("a.json", format!("\u{feff}{report}\r\n"));
    Run::bare("report").arg(&stored).exits(0).prints("Failed: 2 errors and 2 failed evals");
    Run::bare("report").arg(&stored).arg("--html").arg(&stored).exits(2).complains("--html would overwrite");
    Run::bare("report").arg(&stored).flags("--junit - --annotations").exits(2).complains("would both write to stdout");
    Run::bare("report").arg(&folder.write("b.json", "{}")).exits(2).complains("is not a report of mcp-audit");
}

#[test]
fn a_real_report_fits_the_published_schema() {
    let schema = serde_json::from_str(include_str!("../../docs/report.schema.json")).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    validator.validate(&AUDIT).unwrap();
    let mut wrong = AUDIT.clone();
    wrong["gate"]["status"] = json!("fine");
    assert!(!validator.is_valid(&wrong));
}

#[test]
fn markup_stays_text_in_every_format() {
    for report in [AUDIT.clone(), marked_up()] {
        let folder = render(&report);
        for format in FORMATS {
            let output = folder.read(&format!("out.{format}"));
            assert_eq!(output.contains("forged"), !["badge", "shields"].contains(&format), "{format}");
            assert!(output.chars().all(|c| c == '\n' || !(c.is_control() || c == '\u{202e}')), "{format}");
            assert!(!output.contains("##["), "{format}");
            let is_ours =
                |line: &str| format == "annotations" && line.split("::").nth(1).unwrap().contains("title=mcp-audit ");
            assert!(output.lines().all(|line| !line.trim_start().starts_with("::") || is_ours(line)), "{format}");
        }
        let page = folder.read("out.html");
        assert!(!page.contains("<script") && !page.contains("<img") && page.contains("&lt;script&gt;"));
        let junit = folder.read("out.junit");
        let junit = roxmltree::Document::parse(&junit).unwrap();
        assert!(
            junit.descendants().any(|node| node.attribute("name").is_some_and(|name| name.starts_with("get_<img")))
        );
        roxmltree::Document::parse(&folder.read("out.badge")).unwrap();
        let sarif = folder.read("out.sarif");
        assert!(
            sarif.contains(r"\\[a\\](//forged")
                && !sarif.lines().any(|line| line.contains("\"text\"") && line.contains("[a]("))
        );
    }
}

#[test]
fn the_page_and_the_comment_show_findings_and_evals() {
    let folder = render(&AUDIT);
    for name in ["out.html", "out.markdown"] {
        let output = folder.read(name);
        for text in ["Fix first", "float division by zero", "Catch the exception", "Say what b is.", "Misused", "two"] {
            assert!(output.contains(text), "{name} lacks {text}");
        }
    }
}

#[test]
fn findings_are_placed_at_the_tool_or_else_the_server() {
    let folder = Folder::new();
    folder.write("my src/a,b.py", "mcp = FastMCP('a')\n\n@mcp.tool()\ndef divide(a, b):\n");
    folder.write("tests/test_divide.py", "call_tool('divide')");
    let folder = render_in(folder, &AUDIT);
    let sarif = parsed(&folder, "out.sarif");
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), AUDIT["findings"].as_array().unwrap().len());
    let own = format!("{}:1", finding_of_divide()["id"].as_str().unwrap());
    assert!(results.iter().any(|result| result["partialFingerprints"]["primaryLocationLineHash"] == own));
    for result in results {
        let place = &result["locations"][0]["physicalLocation"];
        let line = if result["message"]["text"].as_str().unwrap().starts_with("In divide:") { 4 } else { 1 };
        assert_eq!(
            (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
            (&json!("my%20src/a%2Cb.py"), &json!(line))
        );
    }
    let commands = folder.read("out.annotations");
    assert!(commands.contains("::error file=my src/a%2Cb.py,line=4,title=mcp-audit internal-error::In divide: "));
    assert!(
        commands.contains("forged,%250A") && commands.contains("::error title=mcp-audit eval failed%3A "),
        "{commands}"
    );
}

#[test]
fn junit_fails_errors_failed_evals_and_the_gate() {
    let junit = render(&AUDIT).read("out.junit");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let suites_with = |tag: &str| -> Vec<_> {
        let cases = junit.descendants().filter(|node| node.has_tag_name(tag)).filter_map(|node| node.parent());
        cases.map(|case| case.attribute("classname").unwrap().trim_start_matches("mcp-audit.")).collect()
    };
    assert_eq!(suites_with("failure"), ["gate", "robustness", "conformance", "evals", "evals"]);
    assert!(suites_with("skipped").contains(&"robustness"));
}

#[test]
fn junit_skips_what_the_baseline_knows() {
    let mut report = AUDIT.clone();
    report["findings"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|finding| finding["baseline_state"] = "known".into());
    let mut evals = report["sections"]["evals"]["tests"].clone();
    evals.as_array_mut().unwrap().iter_mut().for_each(|test| test["state"] = "known".into());
    let baseline = json!({"file": "old.json", "fixed": [], "unchecked": [], "evals": evals, "breaking_changes": []});
    (report["baseline"], report["gate"]) = (baseline, json!({"status": "passed"}));
    let stored = Folder::new();
    let junit = Run::bare("report --junit -").arg(&stored.write("a.json", report.to_string())).exits(0).stdout;
    assert!(!junit.contains("<failure") && junit.contains("error[internal-error]"), "{junit}");
    assert_eq!(junit.matches("Known from the baseline: ").count(), 4, "{junit}");
}

#[test]
fn a_huge_report_is_cut_to_fit_a_comment_and_says_so() {
    let mut report = AUDIT.clone();
    report["findings"] = json!(vec![finding_of_divide(); 600]);
    let stored = Folder::new();
    let comment = Run::bare("report --markdown -").arg(&stored.write("a.json", report.to_string())).exits(0).stdout;
    assert!((60_000..65_536).contains(&comment.len()), "{}", comment.len());
    let cut = 600 - comment.matches("**error** `internal-error`").count();
    assert!(comment.contains(&format!("size limit: {cut} more findings.")));
    assert!(comment.contains("### Evals") && comment.contains("| `divide` |"));
    assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
}
