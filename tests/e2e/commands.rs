//! `call`, `explain` and `demo`.

use crate::common::{Folder, Listening, Run, faulty, quote};

fn call(server_flags: &str, words: &str) -> Run {
    Run::bare("call --server").arg(&faulty(server_flags)).flags(words)
}

#[test]
fn call_shows_the_reply_and_its_verdict() {
    call("", r#"divide '{"a": 9, "b": 2}'"#).exits(0).prints("4.5").prints("verdict");
    call("", r#"divide '{"a": 9, "b": 0}'"#).exits(0).prints("Cannot divide by zero");
    call("--fault internal-error", r#"divide '{"a": 9, "b": 0}'"#).exits(1).prints("error[internal-error]");
}

#[test]
fn call_makes_the_named_calls_and_no_others() {
    let folder = Folder::new();
    let server = format!("--tools policies --log {}", quote(&folder.path("log")));
    call(&server, r#"--after delete_note '{"id":"7"}' get_status"#).exits(0);
    let expected = [r#"{"name":"delete_note","arguments":{"id":"7"}}"#, r#"{"name":"get_status"}"#];
    assert_eq!(folder.read("log").lines().collect::<Vec<_>>(), expected);
}

#[test]
fn call_refuses_bad_input() {
    call("", "divid {}").exits(2).complains("`divide`");
    call("", "divide {a:1}").exits(2).complains("not JSON");
    call("--fault exit-at-launch", "divide {}").exits(3).complains("DATABASE_URL");
}

#[test]
fn the_printed_commands_repeat_their_findings() {
    let server = faulty(
        "--fault crash-after-reply --fault missing-is-error --fault output-missing --fault accepts-invalid \
         --fault malformed-disguised --fault stack-trace",
    );
    Run::audit(&server).flags("--skip-tool divide --skip-tool count_items").exits(1).assert_repeatable(6);
}

#[test]
fn the_printed_command_repeats_a_hang() {
    let run = Run::audit(&faulty("--fault hang")).flags("--tool count_items --timeout 500ms");
    run.exits(1).assert_repeatable(1);
}

#[test]
fn the_printed_command_repeats_a_finding_on_a_url() {
    let server = Listening::start(&faulty("--transport sse --fault internal-error"));
    Run::audit(&server.url).flags("--tool divide --transport sse -H 'X-Team: a'").exits(1).assert_repeatable(1);
}

#[test]
fn explain_lists_and_explains_every_rule() {
    let list = Run::bare("explain").exits(0);
    let rules = "internal-error missing-is-error stdout-corruption crash hang slow malformed-response output-schema \
                 accepts-invalid stack-trace oversized-response unsatisfiable-schema";
    for rule in rules.split(' ') {
        list.prints(rule);
        Run::bare("explain").arg(rule).exits(0).prints(&format!("[{rule}] when")).prints("why").prints("fix");
    }
    Run::bare("explain stacktrace").exits(2).complains("`stack-trace`");
}

#[test]
fn the_demo_finds_its_five_bugs_and_exits_0() {
    let outcome = Run::bare("demo").reported().exits(0);
    let expected = [
        ("crash", Some("find_shelf")),
        ("internal-error", Some("get_sales")),
        ("missing-is-error", Some("get_book")),
        ("output-schema", Some("average_rating")),
        ("stdout-corruption", Some("list_books")),
    ];
    assert_eq!(outcome.report().faults(), expected);
    outcome.assert_repeatable(5);
}
