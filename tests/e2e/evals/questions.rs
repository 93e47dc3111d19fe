//! `qa_pair` XML.

use serde_json::json;

use super::{QUESTION, run, statuses, tests, with_model};
use crate::common::{Folder, Say, ScriptedModel};

fn questions(pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().map(|(question, answer)| {
        format!("<qa_pair><question>{question}</question><answer>{answer}</answer></qa_pair>")
    });
    format!("<evaluation>\n{}\n</evaluation>\n", pairs.collect::<Vec<_>>().join("\n"))
}

#[test]
fn only_the_exact_answer_in_the_last_response_passes() {
    let folder = Folder::new();
    folder.write("q.xml", questions(&[("spaced", "7"), ("decimal", "7"), ("lower", "Oslo"), ("bare", "7")]));
    let model = ScriptedModel::start(|heard| {
        Say::text(match heard.prompt() {
            "spaced" => "<response>6</response> No: <response>\n 7 </response>",
            "decimal" => "<response>7.0</response>",
            "lower" => "<response>oslo</response>",
            _ => "7",
        })
    });
    let outcome = with_model(run(&folder, ""), &model).exits(1);
    assert_eq!(statuses(&outcome), ["passed", "failed", "failed", "failed"]);
    outcome.prints("expected `7`, got `7.0`").prints("the model wrote no <response>");
}

#[test]
fn the_report_has_the_models_summary_and_feedback() {
    let folder = Folder::new();
    folder.write("q.xml", QUESTION);
    let answer = "<summary>I divided.</summary><feedback>Rename a and b.</feedback><response>2</response>";
    let model = ScriptedModel::turns([Say::text(answer)]);
    let outcome = with_model(run(&folder, ""), &model).flags("--verbose").exits(0);
    let test = &tests(&outcome)[0];
    assert_eq!([&test["summary"], &test["feedback"], &test["answer"]], ["I divided.", "Rename a and b.", "2"]);
    outcome.prints("I divided.").prints("Rename a and b.");
}

#[test]
fn tools_that_write_are_neither_offered_nor_run() {
    let folder = Folder::new();
    folder.write("q.xml", QUESTION);
    let model = ScriptedModel::turns([
        Say::call("create_ticket", json!({"name": "a"})),
        Say::call("list_tickets", json!({})),
        Say::text("<response>2</response>"),
    ]);
    with_model(run(&folder, "--tools tickets"), &model).exits(0);
    let heard = model.requests().pop().unwrap();
    assert_eq!(heard.tools, ["get_ticket", "list_tickets", "check_database"]);
    assert!(heard.results[0].text.contains("there is no tool named `create_ticket`"), "{heard:?}");
    assert_eq!(heard.result(), r#"{"tickets":[]}"#);
}

#[test]
fn a_crash_does_not_take_the_server_from_later_calls() {
    let folder = Folder::new();
    folder.write("q.xml", QUESTION);
    let model = ScriptedModel::turns([
        Say::call("format_text", json!({"text": "é"})),
        Say::call("format_text", json!({"text": "e"})),
        Say::text("<response>2</response>"),
    ]);
    let outcome = with_model(run(&folder, "--fault crash"), &model).exits(1);
    assert_eq!(statuses(&outcome), ["passed"]);
    assert_eq!(outcome.report().only("crash", "error").tool.as_deref(), Some("format_text"));
    assert_eq!(model.requests()[2].result(), "Formatted: E");
}

#[test]
fn questions_read_alike_however_they_were_saved() {
    let folder = Folder::new();
    let clean = questions(&[("Which\ncafé?", "é")]);
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.write("a.xml", format!("\u{feff}\n<?xml version=\"1.0\"?>\n{clean}").replace('\n', "\r\n"));
    folder.write("b.XML", clean.replace("qa_pair", "QA_Pair"));
    folder.write("c.xml", utf16);
    let model = ScriptedModel::turns([Say::text("<response>é</response>")]);
    assert_eq!(statuses(&with_model(run(&folder, ""), &model).exits(0)), ["passed"; 3]);
    assert!(model.requests().iter().all(|heard| heard.prompt() == "Which\ncafé?"));
}

#[test]
fn an_entity_bomb_is_refused() {
    let (folder, model) = (Folder::new(), ScriptedModel::turns([Say::text("")]));
    let entities = (1..12).map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10)));
    let entities: String = entities.collect();
    folder.write("q.xml", format!("<!DOCTYPE e [\n<!ENTITY e0 'ha'>{entities}]>{}", questions(&[("&e11;", "a")])));
    with_model(run(&folder, ""), &model).exits(2).complains("q.xml:2: entity declarations are refused");
    assert!(model.requests().is_empty());
}
