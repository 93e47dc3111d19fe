//! `--record` and `--replay-model`.

use serde_json::{Value, json};

use super::{QUESTION, run, statuses, tests, with_model};
use crate::common::{Folder, Run, Say, ScriptedModel, faulty, quote};

const KEY: &str = "made-up-key-0123";

/// A suite of one question, and a recording of a model that answers it.
struct Recorded {
    suite: Folder,
    store: Folder,
}

impl Recorded {
    fn new() -> Self {
        let recorded = Self { suite: Folder::new(), store: Folder::new() };
        recorded.suite.write("q.xml", QUESTION);
        let model = ScriptedModel::turns([
            Say::call("get_user", json!({"id": ""})),
            Say::call("divide", json!({"a": 6, "b": 3})),
            Say::text("<response>2</response>"),
        ]);
        recorded.record(&model).exits(0);
        recorded
    }

    fn record(&self, model: &ScriptedModel) -> Run {
        let run = with_model(run(&self.suite, ""), model).env("OPENAI_API_KEY", KEY);
        run.arg("--record").arg(&self.store.path("turns.json"))
    }

    fn replay(&self, server_flags: &str) -> Run {
        run(&self.suite, server_flags).arg("--replay-model").arg(&self.store.path("turns.json"))
    }
}

#[test]
fn a_replay_calls_the_live_server_with_no_model_and_no_key() {
    let recorded = Recorded::new();
    assert!(!recorded.store.read("turns.json").contains(KEY));
    let outcome = recorded.replay(&format!("--log {}", recorded.store.path("calls"))).exits(0);
    let test = &tests(&outcome)[0];
    assert_eq!([&test["status"], &test["model"], &test["answer"]], ["passed", "openai/scripted", "2"]);
    assert_eq!(recorded.store.read("calls").lines().count(), 2);
}

#[test]
fn a_changed_reply_fails_the_test_and_stops_the_replay() {
    let outcome = Recorded::new().replay("--fault missing-is-error").exits(1);
    assert_eq!((statuses(&outcome), &tests(&outcome)[0]["tool_calls"]), (vec!["failed".to_owned()], &json!(1)));
    outcome.prints("the server's reply has drifted for `get_user`").prints("now `Error: user not found");
}

#[test]
fn a_new_tool_is_told_but_fails_nothing() {
    let outcome = Recorded::new().replay("--tools basic --tools tickets").exits(0);
    outcome.prints("the tool `get_ticket` is new");
}

#[test]
fn a_question_that_was_not_recorded_is_errored() {
    let recorded = Recorded::new();
    recorded.suite.write("r.xml", QUESTION);
    let outcome = recorded.replay("").exits(3);
    assert_eq!(statuses(&outcome), ["passed", "errored"]);
    outcome.prints("the recording has no conversation `r.xml: 6 / 3? (trial 1)`");
}

#[test]
fn an_outage_leaves_the_last_recording_as_it_was() {
    let recorded = Recorded::new();
    let before = recorded.store.read("turns.json");
    recorded.record(&ScriptedModel::turns([Say::status(401)])).exits(3);
    assert_eq!(recorded.store.read("turns.json"), before);
}

#[test]
fn a_recording_or_a_result_that_cannot_be_saved_fails_the_run_after_its_report() {
    let (suite, store) = (Folder::new(), Folder::new());
    suite.write("chores/tidy/description.md", "Tidy up.");
    suite.write("chores/tidy/state/empty", "");
    suite.write("chores/tidy/verify.sh", format!("rm -r {}", quote(&store.path("kept"))));
    let model = ScriptedModel::turns([Say::text("Done.")]);
    for flag in ["--record", "--output-dir"] {
        let outcome = with_model(run(&suite, ""), &model).arg(flag).arg(&store.path("kept/it")).exits(2);
        outcome.complains("could not write").report().assert_notice("was not kept");
        assert_eq!(statuses(&outcome), ["passed"]);
    }
}

#[test]
fn a_file_that_is_no_recording_is_refused() {
    let recorded = Recorded { suite: Folder::new(), store: Folder::new() };
    recorded.suite.write("q.xml", QUESTION);
    recorded.replay("").exits(2).complains("could not read");
    for (text, cause) in [("{\n,", "turns.json:2: not a recording"), (r#"{"recording_version": 9}"#, "only 1 is known")]
    {
        recorded.store.write("turns.json", text);
        recorded.replay("").exits(2).complains(cause);
    }
    recorded.store.write("turns.json", QUESTION);
    recorded.record(&ScriptedModel::turns([Say::text("")])).exits(2).complains("--record would overwrite");
    assert_eq!(recorded.store.read("turns.json"), QUESTION);
}

#[test]
fn a_replay_follows_the_ids_that_the_server_makes_afresh() {
    let (suite, store) = (Folder::new(), Folder::new());
    suite.write("tickets/close/description.md", "Open a ticket, and close it.");
    suite.write("tickets/close/state/empty", "");
    suite.write("tickets/close/verify.sh", r#"grep -q 'open\\*":false}' "$MCP_MESSAGES""#);
    let model = ScriptedModel::start(|heard| match heard.turn {
        0 => Say::call("create_ticket", json!({"name": "a"})),
        1 => {
            let ticket: Value = serde_json::from_str(heard.result()).unwrap();
            Say::call("update_ticket", json!({"ticket_id": ticket["id"], "open": false}))
        }
        _ => Say::text("Done."),
    });
    let task = || run(&suite, "--tools tickets");
    with_model(task(), &model).arg("--record").arg(&store.path("turns.json")).exits(0);
    let outcome = task().arg("--replay-model").arg(&store.path("turns.json")).exits(0);
    assert_eq!(outcome.report().tool("update_ticket").successes, 1);
}

#[test]
fn the_arguments_that_a_model_wrote_for_the_fuzzer_are_replayed() {
    let (store, model) = (Folder::new(), ScriptedModel::turns([Say::text(r#"{"waybill": "QX-7731-ZK"}"#)]));
    let audit = || Run::audit(&faulty("--tools picky")).flags("--tool get_parcel --cases 10 --only robustness");
    with_model(audit(), &model).arg("--record").arg(&store.path("turns.json")).exits(0);
    let report = audit().arg("--replay-model").arg(&store.path("turns.json")).exits(0).report();
    assert_eq!(report.tool("get_parcel").status, "audited");
}
