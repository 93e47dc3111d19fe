use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::catalog::Tool;
use crate::engine::fake::{self, Asked, Fake, Reply};
use crate::report::Severity;
use crate::util::secrets::Secrets;

async fn fuzzed(tools: &[Arc<Tool>], script: impl Fn(Asked) -> Reply + 'static) -> Engine<Fake> {
    let mut engine = fake::engine(tools, script);
    engine.effort.cases = Some(40);
    let values = Values::new(engine.sanitiser.placeholders.clone(), Secrets::default(), Vec::new(), Vec::new());
    let (mut inputs, all) = (Inputs { values, seed: 1, completes: false, advisor: None }, engine.tools.ids().collect());
    let order = survey(&mut engine, &mut inputs, all).await.unwrap();
    fuzz(&mut engine, &mut inputs, &order, false).await.unwrap();
    confirm::isolate(&mut engine).await.unwrap();
    engine
}

fn faults(engine: &Engine<Fake>) -> Vec<(String, Option<Value>)> {
    let serious = engine.findings().into_iter().filter(|finding| finding.severity == Severity::Error);
    serious.map(|finding| (finding.rule, finding.arguments)).collect()
}

fn tickets() -> [Arc<Tool>; 2] {
    let id = json!({"ticket_id": {"type": "string"}});
    [fake::tool("delete_ticket", id, &["ticket_id"]), fake::tool("create_ticket", json!({}), &[])]
}

/// Deleting a ticket twice ends the server if it `is_faulty`.
fn ticket_server(is_faulty: bool) -> impl Fn(Asked) -> Reply {
    move |Asked { tool, arguments, state, .. }| {
        if tool == "create_ticket" {
            let id = format!("T-{}", 48_100 + state.as_object().map_or(0, |all| all.len()));
            state[&id] = true.into();
            return Reply::Text(json!({"ticket_id": id}).to_string());
        }
        match state.get_mut(arguments["ticket_id"].as_str().unwrap_or_default()).map(Value::take) {
            Some(Value::Bool(_)) => Reply::Text("Deleted".into()),
            Some(_) if is_faulty => Reply::Exit("TypeError: the ticket is gone".into()),
            _ => Reply::Refusal("No such ticket".into()),
        }
    }
}

#[tokio::test]
async fn a_tool_is_reached_with_an_id_that_another_gave_out() {
    let engine = fuzzed(&tickets(), ticket_server(false)).await;
    let example = &engine.tools[engine.first()].example;
    assert_eq!(example.last().unwrap().arguments, Some(json!({"ticket_id": "{{1:$.ticket_id}}"})));
    assert_eq!(faults(&engine), []);
}

#[tokio::test]
async fn what_was_deleted_is_used_again() {
    let found = faults(&fuzzed(&tickets(), ticket_server(true)).await);
    assert_eq!(found.iter().map(|(rule, _)| rule).collect::<Vec<_>>(), ["crash"]);
}

#[tokio::test]
async fn a_refusal_leads_to_a_value_that_works() {
    let tool = fake::tool("set_mode", json!({"mode": {"type": "string"}}), &["mode"]);
    let script = |asked: Asked| match asked.arguments["mode"].as_str() {
        Some("turbo" | "eco") => Reply::Text("Set".into()),
        _ => Reply::Refusal("mode must be one of: turbo, eco".into()),
    };
    let engine = fuzzed(&[tool], script).await;
    assert_eq!(engine.tools[engine.first()].working_arguments(), Some(&json!({"mode": "turbo"})));
}

#[tokio::test]
async fn an_edge_value_finds_a_fault_within_the_cases() {
    let tool = fake::tool("save_note", json!({"title": {"type": "string"}}), &["title"]);
    let script = |asked: Asked| match asked.arguments["title"].as_str() {
        Some("") => Reply::Exit("IndexError: string index out of range".into()),
        Some(_) => Reply::Text("Saved".into()),
        None => Reply::Refusal("title must be a string".into()),
    };
    let engine = fuzzed(&[tool], script).await;
    assert_eq!(faults(&engine), [("crash".to_owned(), Some(json!({"title": ""})))]);
    assert!(engine.tools[engine.first()].cases <= 40);
}
