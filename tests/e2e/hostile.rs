//! Whatever a server sends, a run ends with a report, within a cap on its memory.

use crate::common::{BINARY, Folder, Listening, Run, eventually, hostile, quote, side_by_side};
use crate::processes::Stubborn;

const TOO_LARGE: &str = "a reply of more than 32 MiB";
const REACHED: &str = "reached 1 of 1 tool";
const HANGS: &str = "[hang]";
const CUT_SHORT: &str = "`tools/list` did not end";
/// For a server that never answers a call; the others have all the time that a busy machine needs.
const IMPATIENT: &str = "--timeout 500ms --max-calls 1";

/// The mode, more flags, the exit code, and what the report says.
type Row = (&'static str, &'static str, i32, &'static str);

const ON_STDIO: &[Row] = &[
    ("endless-line", "", 0, TOO_LARGE),
    ("huge-reply", "", 0, TOO_LARGE),
    ("tiny-values", "--max-calls 1", 0, TOO_LARGE),
    ("deep", "", 0, REACHED),
    ("notification-flood", "", 0, REACHED),
    ("large-notifications", "", 0, REACHED),
    ("request-flood", "", 0, REACHED),
    ("large-requests", IMPATIENT, 0, HANGS),
    ("stderr-flood", "", 0, REACHED),
    ("drip", IMPATIENT, 0, HANGS),
    ("deaf", IMPATIENT, 0, HANGS),
    ("endless-pages", "", 0, CUT_SHORT),
    ("large-pages", "--max-calls 1", 0, CUT_SHORT),
    ("many-tools 1001", "--max-calls 1", 0, "an audit calls 1,000 tools at most"),
    ("many-patterns 3", "--dry-run --value search_2.p0=1", 0, "set aside for schemas"),
    ("many-webs", "--dry-run", 0, "set aside for schemas"),
    ("ref-cycle", "", 3, "leads back to itself"),
    ("backtracking", "", 3, "no arguments were found"),
    ("min-items", "", 3, "no arguments were found"),
];

const ON_HTTP: &[Row] = &[
    ("gzip-bomb", "--max-calls 1", 0, "malformed-response"),
    ("endless-stream", IMPATIENT, 0, HANGS),
    ("stream-of-requests", IMPATIENT, 0, HANGS),
    ("stream-after-reply", "", 0, REACHED),
];

/// An allocation past 256 MB aborts the run, and so does not give the exit code that is expected.
fn capped() -> Run {
    Run::program("sh").arg("-c").arg(r#"ulimit -d 250000 && exec "$@""#).arg("sh").arg(BINARY)
}

fn audit(server: &str) -> Run {
    capped().arg("--server").arg(server).reported()
}

fn check(server: &str, (_, flags, code, text): &Row) {
    let outcome = audit(server).flags("--only robustness --cases 1 --min-reach 0").flags(flags).exits(*code);
    assert!(outcome.mentions(text) && !outcome.mentions("panicked"), "expected {text:?}: {outcome}");
    assert_eq!(outcome.report().server.name, "hostile");
}

#[test]
fn on_stdio() {
    side_by_side(ON_STDIO, |row| check(&hostile(row.0), row));
}

#[test]
fn over_http() {
    ON_HTTP.iter().for_each(|row| check(&Listening::start(&hostile(row.0)).url, row));
}

#[test]
fn the_sessions_of_a_load_run_share_the_cap() {
    let folder = Folder::new();
    let steps = folder.write("steps.yaml", "steps: [{tool: search_0}]");
    let server = Listening::start(&hostile("endless-body"));
    let run = capped().arg("load").arg("--server").arg(&server.url).arg("--patterns").arg(&steps);
    run.flags("--profile soak --max-concurrency 12 --duration 300ms").exits(1).prints("no request succeeded");
}

#[test]
fn files_that_multiply_are_refused() {
    let list = |item: &str, times| format!("[{}]", vec![item; times].join(","));
    let aliased = |times| format!("a: &a {}\nb: {}", list("[0]", 300), list("*a", times));
    let aliases = aliased(300);
    let agents: Vec<_> = (0..30).map(|number| format!("{{name: a{number}}}")).collect();
    let tests = format!("sessions: [{{tests: {}}}]\n", list("{prompt: a}", 1000));
    let folder = Folder::new();
    folder.write("task/description.md", "A task.");
    folder.write("member.yaml", format!("name: &a {}\ndescription: {}\n{tests}", list("[0]", 100), list("*a", 300)));
    let evals = "run --dry-run --server none --model openai/none";
    for (flags, name, content, cause) in [
        (format!("{evals} a.yaml"), "a.yaml", &aliases, "aliases written out"),
        (format!("{evals} task"), "task/meta.json", &aliases, "aliases written out"),
        ("load --server none --config a.yaml".into(), "a.yaml", &aliases, "aliases written out"),
        ("load --server none --patterns a.yaml".into(), "a.yaml", &aliases, "aliases written out"),
        // A list of servers may be twice as large.
        ("scorecard a.yaml --out site".into(), "a.yaml", &aliased(600), "aliases written out"),
        (format!("{evals} a.yaml"), "a.yaml", &format!("test_files: {}", list("member.yaml", 99)), "its test files"),
        (format!("{evals} a.yaml"), "a.yaml", &format!("{tests}agents: [{}]", agents.join(",")), "times its agents"),
        (format!("{evals} a.xml"), "a.xml", &"<!DOCTYPE e [<!ENTITY a 'b'>]><e>&a;</e>".to_owned(), "entity"),
    ] {
        folder.write(name, content);
        capped().flags(&flags).within(&folder).exits(2).complains(cause);
    }
}

#[test]
fn the_longest_list_of_servers_is_read_to_its_end() {
    let entry = |number| serde_json::json!({"name": format!("s{number}"), "command": "npx", "args": ["-y", "a"]});
    let entries: Vec<_> = (1..20_000).chain([1]).map(entry).collect();
    let folder = Folder::new();
    folder.write("a.json", serde_json::to_string_pretty(&entries).unwrap());
    capped().flags("scorecard a.json --out site").within(&folder).exits(2).complains("the name `s1` is taken");
}

#[test]
#[cfg(target_os = "linux")]
fn children_that_ignore_sigterm_or_leave_the_group_are_ended() {
    let ids = Stubborn::new();
    let server = hostile(&format!("children {}", quote(&ids.0.path("pids"))));
    audit(&server).uncontained().flags("--only robustness --cases 1").exits(0);
    ids.assert_gone(2);
}

#[test]
fn ctrl_c_is_heard_during_a_flood() {
    let folder = Folder::new();
    let log = quote(&folder.path("requests"));
    let server = format!(r#"sh -c 'tee "$0" | "$@"' {log} {}"#, hostile("noise-flood"));
    let running = audit(&server).uncontained().flags("--cases 1000000 --timeout 10m").start();
    assert!(eventually(|| folder.read("requests").contains("tools/call")));
    running.signal(libc::SIGINT);
    assert!(running.exits(130).report().interrupted);
}
