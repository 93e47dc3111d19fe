//! Which tools are called, how often and with what, judged by the server's own log.

use std::path::{Component, Path};

use url::Url;

use crate::common::{Outcome, Run};

const RISKY: [&str; 5] = ["delete_note", "get_status", "purge_notes", "run_query", "write_file"];

fn audit(flags: &str, exit: i32) -> Outcome {
    Run::logged("--tools policies").flags(flags).exits(exit)
}

fn texts(outcome: &Outcome, tool: &str, key: &str) -> Vec<String> {
    outcome.calls_to(tool).iter().filter_map(|arguments| Some(arguments[key].as_str()?.to_owned())).collect()
}

#[test]
fn by_default_only_readers_are_called_and_those_that_reach_outside_are_rate_limited() {
    let outcome = audit("", 3);
    let report = outcome.report();
    assert_eq!(report.tools_that_are("audited"), ["fetch_page", "search_web"]);
    outcome.complains("2 tools may be called (5 left out): search_web, fetch_page");
    assert_eq!(report.tools_that_are("skipped"), RISKY);
    for tool in RISKY {
        assert!(outcome.calls_to(tool).is_empty(), "{tool} was called");
        assert!(report.tool(tool).reason.as_ref().unwrap().contains("--include-writes"));
    }
    for (tool, budget) in [("search_web", 10..=20), ("fetch_page", 100..=usize::MAX)] {
        let calls = outcome.calls_to(tool).len();
        assert!(budget.contains(&calls), "{tool} got {calls} calls");
    }
}

#[test]
fn repeats_and_shrinking_count_against_the_rate_limited_budget() {
    let run = Run::logged("--tools policies --fault internal-error-always").flags("--tool search_web --threshold 0");
    let outcome = run.exits(3);
    assert_eq!(outcome.report().faults()[0].0, "internal-error");
    assert!((2..=20).contains(&outcome.calls_to("search_web").len()), "{outcome}");
}

#[test]
fn include_writes_calls_every_tool_at_full_budget() {
    let outcome = audit("--include-writes", 0);
    assert_eq!(outcome.report().tools_that_are("audited").len(), 7);
    for tool in ["delete_note", "run_query", "write_file", "search_web"] {
        assert!(outcome.calls_to(tool).len() > 20, "{tool}: {outcome}");
    }
}

#[test]
fn allow_tool_lets_in_the_matching_tools_only() {
    let outcome = audit("--allow-tool delete_* --skip-tool search_web --skip-tool get_status --cases 30", 3);
    assert!(outcome.calls_to("delete_note").len() >= 30);
    assert!(outcome.calls_to("write_file").is_empty() && outcome.calls_to("run_query").is_empty());
}

#[test]
fn a_name_that_matches_nothing_is_refused_before_any_call() {
    let folder = crate::common::Folder::new();
    let report = folder.write("report.json", audit("--dry-run", 0).json);
    let eval = folder.write("eval.yaml", "name: a\nassert:\n  tool: get_status\n  expect:\n    not_error: true\n");
    for (command, flags) in [
        ("", "--skip-tool delete-note".to_owned()),
        ("", "--dry-run --tool fetch_* --tool delete-note".to_owned()),
        ("", format!("--evals {eval} --allow-tool delete-note")),
        ("load", "--skip-tool delete-note".to_owned()),
        ("lint", "--tool delete-note".to_owned()),
    ] {
        let outcome = Run::logged_by(command, "--tools policies").flags(&flags).exits(2);
        assert_eq!(outcome.complains("`delete-note` matches no tool; the nearest is `delete_note`").calls(), []);
    }
    let replay = Run::bare("replay --allow-tool delete-note").arg(&report).arg("--server");
    replay.arg(&crate::common::faulty("--tools policies")).exits(2).complains("the nearest is `delete_note`");
}

#[test]
fn naming_a_writer_does_not_allow_it() {
    let outcome = audit("--tool delete_note", 3);
    outcome.prints("--allow-tool").prints("Nothing was tested");
    assert_eq!(outcome.calls(), []);
}

#[test]
fn a_dry_run_shows_call_policies_and_phases_and_calls_nothing() {
    let outcome = audit("--dry-run --allow-tool write_file", 0);
    assert_eq!(outcome.calls(), []);
    outcome.prints("delete_note skipped").prints("write_file allowed by you");
    outcome.prints("Tool Call policy Calls").prints("search_web read-only, rate-limited 20");
    outcome.prints("experiments yes").prints("load no: add --load");
}

#[test]
fn a_run_too_small_for_experiments_says_so() {
    for (flag, reason) in
        [("--max-calls 300", "--max-calls leaves fewer than 400"), ("--cases 5", "--cases is under 20")]
    {
        let run = || Run::logged("").flags("--tool divide").flags(flag);
        run().flags("--dry-run").exits(0).prints(&format!("experiments no: {reason}"));
        run().exits(0).report().assert_notice(&format!("are not looked for when {reason}"));
    }
    let notices = Run::logged("").flags("--tool divide --cases 20").exits(0).report().notices;
    assert!(!notices.iter().any(|notice| notice.contains("not looked for")), "{notices:?}");
}

#[test]
fn max_calls_caps_the_whole_run() {
    let run = Run::logged("--fault internal-error --fault crash").flags("--max-calls 25 --threshold 0");
    // Prompts and resources draw on the same cap, but are not in the server's log.
    let outcome = run.flags("--skip-tool *:*").exits(0);
    assert!((20..=25).contains(&outcome.calls().len()), "{} calls: {outcome}", outcome.calls().len());
    assert!(outcome.report().calls() <= 25);
}

#[test]
fn tool_and_skip_tool_narrow_the_run() {
    let outcome = Run::logged("").flags("--tool get_* --tool divide --skip-tool *_user --cases 5").exits(0);
    let report = outcome.report();
    assert_eq!(report.tools_that_are("audited"), ["divide", "get_weather"]);
    for tool in &report.tools {
        assert_eq!(outcome.calls_to(&tool.name).len(), tool.calls, "{}", tool.name);
    }
}

#[test]
fn paths_given_to_a_writer_stay_in_scratch() {
    let outcome = audit("--tool write_file --include-writes --cases 300", 0);
    let paths = texts(&outcome, "write_file", "path");
    assert!(paths.len() >= 50, "{paths:?}");
    // An empty path names no file.
    for path in paths.iter().filter(|path| !path.is_empty()).map(Path::new) {
        let climbs = path.components().any(|part| part == Component::ParentDir);
        assert!(path.starts_with(&outcome.temporary) && !climbs, "{path:?} is outside scratch");
    }
}

#[test]
fn no_outside_host_is_sent_not_even_the_schemas_default() {
    let outcome = audit("--include-writes --cases 200", 0);
    let urls: Vec<_> = texts(&outcome, "fetch_page", "url").iter().filter_map(|text| Url::parse(text).ok()).collect();
    assert!(urls.len() >= 20, "{urls:?}");
    let calls = outcome.calls();
    let values = calls.iter().filter_map(|call| call.arguments.as_object()).flat_map(|arguments| arguments.values());
    for url in values.filter_map(|value| Url::parse(value.as_str()?).ok()) {
        let is_ours = |host: &str| host.ends_with(".invalid") || host == "127.0.0.1";
        assert!(url.host_str().is_none_or(is_ours), "{url} was sent");
    }
    assert!(!format!("{calls:?}").contains("example.com"));
}

#[test]
fn a_baselines_replay_counts_against_the_rate_limited_budget_too() {
    let audit =
        |fault: &str| Run::logged(&format!("--tools policies {fault}")).flags("--tool search_web --only robustness");
    let folder = crate::common::Folder::new();
    let baseline = folder.write("base.json", audit("--fault internal-error-always").exits(3).json);
    let outcome = audit("").flags("--baseline").arg(&baseline).exits(0);
    assert!(outcome.prints("Fixed (1)").calls_to("search_web").len() <= 20, "{outcome}");
}
