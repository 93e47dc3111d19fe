//! What goes to stdout, stderr and the report file.

use crate::common::{Folder, Outcome, Run, faulty};

fn audit(fault: &str) -> Run {
    Run::audit(&faulty(&format!("--fault {fault}"))).flags("--tool divide")
}

#[track_caller]
fn assert_plain(outcome: &Outcome) {
    let is_plain = |character: char| character == '\n' || !(character.is_control() || character == '\u{202e}');
    for output in [&outcome.stdout, &outcome.stderr] {
        assert!(output.chars().all(is_plain), "{output:?}");
        assert!(!output.contains("##["), "{output}");
        assert!(!output.lines().any(|line| line.trim_start().starts_with("::")), "{output}");
    }
}

#[test]
fn a_finding_says_what_happened_why_it_matters_and_what_to_do() {
    let outcome = audit("internal-error").exits(1);
    outcome.prints("error[internal-error] divide").prints(r#"sent divide {"a":0,"b":0}"#).prints("got error -32603");
    for label in ["why", "fix", "repeat"] {
        assert!(outcome.stdout.lines().any(|line| line.trim_start().starts_with(label)), "{label}: {outcome}");
    }
    outcome.prints(&format!("Score {}/100", outcome.report().score)).prints("reached 1 of 6 tools");
}

#[test]
fn json_on_stdout_carries_nothing_else() {
    let outcome = audit("banner").flags("--json -").exits(1);
    let report = outcome.report();
    assert_eq!((report.format_version, report.seed, report.interrupted), (1, 1, false));
    assert!(report.sections["robustness"]["score"].is_u64());
    assert_eq!(report.sections.get("evals"), Some(&serde_json::Value::Null));
    let divide = report.tool("divide");
    assert!(0 < divide.successes && divide.successes < divide.calls && divide.reason.is_none(), "{divide:?}");
    outcome.complains("error[stdout-corruption]");
}

#[test]
fn the_report_file_gets_its_folder_and_survives_a_run_that_fails() {
    let folder = Folder::new();
    let name = "out/reports/audit.json";
    audit("banner").flags("--json").arg(&folder.path(name)).exits(1);
    let written = folder.read(name);
    assert!(written.contains("stdout-corruption"));
    audit("exit-at-launch").flags("--json").arg(&folder.path(name)).exits(3);
    assert_eq!(folder.read(name), written);
}

#[test]
fn escapes_from_a_server_stay_text() {
    assert_plain(audit("terminal-escapes").exits(1).prints("forged"));
    let call = Run::bare(r#"call divide '{"a":0,"b":0}' --server"#).arg(&faulty("--fault terminal-escapes"));
    assert_plain(call.exits(1).prints("forged"));
    let dying = r#"sh -c 'printf "\033[2Jcleared\n::error::forged\n" >&2; exit 1'"#;
    assert_plain(Run::audit(dying).exits(3).complains("cleared"));
}

/// A terminal that shows the JSON would obey the one-byte escapes that JSON allows unescaped.
#[test]
fn escapes_from_a_server_stay_text_in_json() {
    let outcome = audit("terminal-escapes").flags("--json -").exits(1);
    assert_plain(&outcome);
    assert!(outcome.report().only("internal-error", "error").evidence.to_string().contains("forged"));
}

#[test]
fn colour_is_off_in_a_pipe_and_under_no_color() {
    assert_plain(&audit("internal-error").exits(1));
    let forced = || audit("internal-error").env("CLICOLOR_FORCE", "1");
    assert!(forced().exits(1).stdout.contains("\x1b["));
    assert_plain(&forced().env("NO_COLOR", "1").exits(1));
}
