//! Each fault gives one finding of its rule, and a healthy server gives none.

use serde_json::{Value, json};

use crate::common::{Finding, Listening, Run, clean, faulty};

/// What the audit of one tool must say when one fault is on.
struct Case {
    fault: &'static str,
    audited: &'static str,
    flags: &'static str,
    rule: &'static str,
    severity: &'static str,
    /// `None` for the server as a whole.
    blamed: Option<&'static str>,
    /// `None` where several inputs are equally small.
    arguments: Option<Value>,
    /// Part of the message or the evidence.
    says: &'static str,
    intermittent: bool,
    /// Whether enough works for a score.
    is_scored: bool,
}

fn case(severity: &'static str, rule: &'static str, fault: &'static str, tool: &'static str) -> Case {
    let blamed = Some(tool);
    Case {
        fault,
        audited: tool,
        flags: "",
        rule,
        severity,
        blamed,
        arguments: None,
        says: "",
        intermittent: false,
        is_scored: true,
    }
}

impl Case {
    fn shrunk(self, arguments: Value) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    fn says(self, says: &'static str) -> Self {
        Self { says, ..self }
    }

    fn flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }

    fn server_wide(self) -> Self {
        Self { blamed: None, ..self }
    }

    fn intermittent(self) -> Self {
        Self { intermittent: true, ..self }
    }

    fn unscored(self) -> Self {
        Self { is_scored: false, ..self }
    }

    fn check(self) {
        let fault = format!("--fault {}", self.fault);
        // That fault remembers, beside the log, that it has struck.
        let run = if self.intermittent { Run::logged(&fault) } else { Run::audit(&faulty(&fault)) };
        let exit = if self.is_scored { (self.severity == "error").into() } else { 3 };
        let outcome = run.flags("--tool").arg(self.audited).flags(self.flags).exits(exit);
        let report = outcome.report();
        let finding = report.only(self.rule, self.severity);
        assert_eq!(report.serious().len(), usize::from(self.severity != "note"), "{outcome}");
        assert_eq!((finding.tool.as_deref(), finding.intermittent), (self.blamed, self.intermittent), "{outcome}");
        if let Some(arguments) = &self.arguments {
            assert_eq!(&finding.arguments, arguments, "{outcome}");
        }
        assert!(format!("{} {}", finding.message, finding.evidence).contains(self.says), "{finding:#?}");
        let scores = match self.severity {
            "error" => 0..=79,
            "warning" => 80..=99,
            _ => 100..=100,
        };
        let score = (!report.grade.is_empty()).then_some(report.score);
        assert_eq!(score.map(|score| scores.contains(&score)), self.is_scored.then_some(true), "{outcome}");
        outcome.prints(&format!("{}[{}]", self.severity, self.rule));
    }
}

macro_rules! cases {
    ($($name:ident: $case:expr;)*) => {$(
        #[test]
        fn $name() {
            $case.check();
        }
    )*};
}

cases! {
    internal_error: case("error", "internal-error", "internal-error", "divide")
        .shrunk(json!({"a": 0, "b": 0})).says("division by zero");
    every_call_fails_alike: case("warning", "internal-error", "internal-error-always", "*")
        .server_wide().unscored().flags("--cases 20").says("API key");
    missing_is_error: case("error", "missing-is-error", "missing-is-error", "get_user").says("Error:");
    noise_in_a_call: case("error", "stdout-corruption", "stdout-noise", "format_text")
        .shrunk(json!({"text": "", "style": "title"})).says("DEBUG");
    banner: case("error", "stdout-corruption", "banner", "divide").server_wide().says("running on stdio");
    glued_banner: case("error", "stdout-corruption", "banner-glued", "divide").server_wide().says("Loading plugins");
    noise_at_exit: case("error", "stdout-corruption", "noise-at-exit", "divide").server_wide().says("Shutting down");
    crash: case("error", "crash", "crash", "format_text").says("ascii codec");
    crash_after_reply: case("error", "crash", "crash-after-reply", "format_text")
        .shrunk(json!({"text": ""})).says("code 0");
    crash_that_does_not_repeat: case("warning", "crash", "flaky-crash", "count_items")
        .intermittent().says("connection pool");
    hang: case("error", "hang", "hang", "count_items")
        .flags("--timeout 1s").shrunk(json!({"limit": -1})).says("still answers");
    wedge: case("error", "hang", "wedge", "count_items")
        .flags("--timeout 1s").shrunk(json!({"limit": -1})).says("stops answering");
    late_reply: case("note", "slow", "slow", "count_items").flags("--timeout 1200ms");
    wrong_output_type: case("error", "output-schema", "output-schema", "get_weather")
        .shrunk(json!({"city": "", "days": 7})).says("temperature");
    missing_output: case("error", "output-schema", "output-missing", "get_weather")
        .shrunk(json!({"city": "", "days": 7})).says("structuredContent");
    disguised_output_error: case("error", "output-schema", "output-disguised", "get_weather")
        .shrunk(json!({"city": "", "days": 7})).says("Output validation error");
    accepts_invalid: case("warning", "accepts-invalid", "accepts-invalid", "get_weather")
        .shrunk(json!({"city": "", "days": 0})).says("days");
    malformed_response: case("error", "malformed-response", "malformed-response", "list_tags")
        .shrunk(json!({"tags": []})).says("content");
    disguised_malformed_response: case("error", "malformed-response", "malformed-disguised", "list_tags")
        .shrunk(json!({"tags": []})).says("Invalid tools/call result");
    stack_trace: case("warning", "stack-trace", "stack-trace", "list_tags").says("server.py");
    oversized_response: case("warning", "oversized-response", "oversized", "list_tags")
        .shrunk(json!({"tags": ["", "", ""]}));
    sdk_behaviour: case("note", "internal-error", "non-object-internal", "get_*").server_wide();
}

#[test]
fn the_healthy_twin_is_clean() {
    let report = Run::audit(&faulty("")).exits(0).report();
    report.assert_clean();
    assert_eq!((report.score, report.tools_that_are("audited").len()), (100, 6));
    assert!(report.tools.iter().all(|tool| tool.calls >= 100), "{:#?}", report.tools);
}

#[test]
fn a_flood_on_stderr_is_harmless() {
    let report = Run::audit(&faulty("--fault stderr-flood")).flags("--tool divide --cases 30").exits(0).report();
    report.assert_clean();
    assert!(report.tool("divide").calls >= 30);
}

#[test]
fn faults_side_by_side_are_each_reported_once() {
    let server = faulty(
        "--fault banner --fault crash --fault stdout-noise --fault internal-error --fault missing-is-error \
         --fault output-schema --fault accepts-invalid --fault malformed-response --fault stack-trace",
    );
    let report = Run::audit(&server).exits(1).report();
    let expected = [
        ("accepts-invalid", Some("get_weather")),
        ("crash", Some("format_text")),
        ("internal-error", Some("divide")),
        ("malformed-response", Some("list_tags")),
        ("missing-is-error", Some("get_user")),
        ("output-schema", Some("get_weather")),
        ("stack-trace", Some("list_tags")),
        ("stdout-corruption", None),
        ("stdout-corruption", Some("format_text")),
    ];
    assert_eq!(report.faults(), expected);
    assert_eq!(report.tools_that_are("audited").len(), 6);
}

#[test]
fn inputs_with_no_single_smallest_form_are_still_minimal() {
    let server = faulty("--fault crash --fault stack-trace");
    let report = Run::audit(&server).flags("--tool format_text --tool list_tags").exits(1).report();
    let crash = &report.only("crash", "error").arguments;
    let text = crash["text"].as_str().unwrap();
    assert!(crash.get("style").is_none() && text.chars().count() == 1 && !text.is_ascii(), "{crash}");
    let tags = report.only("stack-trace", "warning").arguments["tags"].as_array().unwrap();
    assert!(matches!(&tags[..], [first, second] if first == second), "{tags:?}");
}

#[test]
fn a_finding_keeps_its_id_under_another_seed() {
    let ids = |seed| {
        let server = faulty("--fault internal-error --fault output-schema");
        let run = Run::audit(&server).flags("--tool divide --tool get_weather --seed").arg(seed);
        let id = |finding: &Finding| finding.id.clone();
        run.exits(1).report().serious().into_iter().map(id).collect::<std::collections::BTreeSet<_>>()
    };
    let first = ids("1");
    assert_eq!((first.len(), &first), (2, &ids("2")));
}

#[test]
fn unusable_schemas_are_reported_and_other_tools_still_audited() {
    let report = Run::audit(&faulty("--tools basic --tools broken")).flags("--cases 5").exits(1).report();
    assert_eq!(report.only("tool-input-schema", "error").tool.as_deref(), Some("bad_schema"));
    assert_eq!(report.only("unsatisfiable-schema", "warning").tool.as_deref(), Some("unsatisfiable"));
    let remote = report.tool("remote_ref");
    assert!(remote.reason.as_ref().is_some_and(|reason| reason.contains("schemas.invalid")), "{remote:?}");
    assert_eq!(report.tools_that_are("audited").len(), 6);
}

#[test]
fn the_clean_server_scores_100_on_stdio() {
    let outcome = Run::audit(&clean("")).exits(0);
    let report = outcome.report();
    report.assert_clean();
    assert_eq!((report.score, &*report.grade, report.tools_that_are("audited").len()), (100, "A", 20));
    assert!(report.calls() >= 2000, "{outcome}");
    assert!(outcome.stdout.lines().count() <= 24, "a clean report should fit one screen: {outcome}");
}

#[test]
fn the_clean_server_is_clean_on_http() {
    let server = Listening::start(&clean("--http"));
    for flags in ["--cases 12", "--cases 5 --protocol 2025-11-25"] {
        let report = Run::audit(&server.url).flags(flags).exits(0).report();
        report.assert_clean();
        assert_eq!(report.tools_that_are("audited").len(), 20, "{flags}: {:#?}", report.tools);
    }
}

#[test]
fn a_late_crash_is_traced_to_its_call() {
    let run = Run::audit(&faulty("--fault crash-late")).flags("--tool format_text --only robustness");
    let report = run.exits(1).report();
    let finding = report.only("crash", "error");
    assert_eq!((finding.tool.as_deref(), &finding.arguments["text"]), (Some("format_text"), &json!(" ")));
}
