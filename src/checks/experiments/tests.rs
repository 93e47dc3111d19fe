use std::cell::Cell;

use serde_json::{Value, json};

use super::*;
use crate::catalog::Tool;
use crate::checks::rules::USUAL;
use crate::engine::experiment::{self, Experiment, Pending, Setup, Shown};
use crate::engine::fake::{self, Asked, Fake, Reply};
use crate::engine::{Proof, Rule};

/// `add_note` and `list_notes`, each with a call that works.
fn notes(script: impl Fn(Asked) -> Reply + 'static) -> Engine<Fake> {
    let text = json!({"text": {"type": "string"}, "tag": {"type": "string"}});
    let tools = [fake::tool("add_note", text, &["text"]), fake::tool("list_notes", json!({}), &[])];
    fake::engine(&tools, script).with_working_calls(&[json!({"text": "costs $$5", "tag": "shop"}), json!({})])
}

/// Stores what `kept` makes of a note.
fn store(kept: fn(&str, bool) -> &str) -> impl Fn(Asked) -> Reply {
    move |Asked { tool, arguments, state, overlaps }| {
        let all = state.as_str().unwrap_or_default().to_owned();
        if tool == "list_notes" {
            return Reply::Text(all);
        }
        *state = format!("{all}\n{}", kept(arguments["text"].as_str().unwrap(), overlaps)).into();
        Reply::Text("Saved".into())
    }
}

async fn tried(experiment: &dyn Experiment, mut engine: Engine<Fake>) -> Vec<(String, Option<Value>, Option<String>)> {
    let tools: Vec<_> = engine.tools.ids().collect();
    if let Some(search) = experiment.search(&mut engine, &tools) {
        search.await.unwrap();
    } else {
        experiment::try_on(&mut engine, experiment, tools[0]).await.unwrap();
    }
    let findings = engine.findings().into_iter().filter(|finding| !finding.intermittent);
    findings.map(|finding| (finding.rule, finding.arguments, finding.witness.map(|read| read.tool))).collect()
}

#[tokio::test]
async fn writes_that_are_lost_only_when_they_overlap_are_a_race() {
    let found = tried(&Overlap, notes(store(|text, overlaps| if overlaps { "" } else { text }))).await;
    let [(rule, _, witness)] = &found[..] else { panic!("{found:?}") };
    assert_eq!((&**rule, witness.as_deref()), ("concurrency", Some("list_notes")));
    assert_eq!(tried(&Overlap, notes(store(|text, _| text))).await, []);
    assert_eq!(tried(&Overlap, notes(store(|_, _| ""))).await, []);
}

#[tokio::test]
async fn a_replay_counts_a_store_that_breaks_only_if_it_breaks_again() {
    for (breakages, is_failing) in [(1, false), (2, true)] {
        let left = Cell::new(breakages);
        let mut engine = notes(move |asked: Asked| {
            if asked.overlaps && asked.state.is_null() && left.get() > 0 {
                left.set(left.get() - 1);
                *asked.state = "broken".into();
            }
            match asked.tool {
                "list_notes" if !asked.state.is_null() => Reply::Refusal("the notes cannot be parsed".into()),
                _ => Reply::Text("Done".into()),
            }
        });
        let call = experiment::subject(&engine, engine.first()).unwrap();
        let setup = Setup { call, witnesses: experiment::witnesses(&engine), attempt: 0 };
        let seen = experiment::replay(&mut engine, &Overlap, setup).await.unwrap();
        assert_eq!(seen.map(|candidate| candidate.cause).as_deref(), is_failing.then_some("break"));
    }
}

#[tokio::test]
async fn a_read_that_counts_down_is_not_read_only() {
    for (step, expected) in [(1, vec!["read-only-mutates"]), (0, vec![])] {
        let script = move |asked: Asked| {
            *asked.state = (asked.state.as_i64().unwrap_or(500) - step).into();
            Reply::Text(asked.state.to_string())
        };
        let engine = fake::engine(&[fake::tool("get_stock", json!({}), &[])], script).with_working_calls(&[json!({})]);
        assert_eq!(tried(&Purity, engine).await.iter().map(|(rule, ..)| rule).collect::<Vec<_>>(), expected);
    }
}

/// A minimal experiment: what is written must be read back.
struct ReadBack;

static READ_BACK: Rule = Rule { id: "read-back", proof: Proof::Experiment(&ReadBack), ..USUAL };

impl Experiment for ReadBack {
    fn suits(&self, tool: &Tool) -> bool {
        !tool.reads_only()
    }

    fn run<'a>(
        &'a self,
        engine: &'a mut Engine,
        Setup { call, witnesses, .. }: &'a Setup,
    ) -> Pending<'a, Option<Shown>> {
        Box::pin(async move {
            let text = call.arguments.as_ref().and_then(|arguments| arguments["text"].as_str());
            let (Some(text), Some(witness)) = (text, witnesses.first()) else { return Ok(None) };
            let before = read(engine, witness).await?;
            engine.succeed(call).await?;
            let after = read(engine, witness).await?;
            // The control: a read that the call does not change proves nothing.
            let is_changed = after != before && after.is_some_and(|seen| !seen.ends_with(text));
            Ok(is_changed.then(|| Shown::new(READ_BACK.candidate("", "it comes back changed"), Some(witness.clone()))))
        })
    }
}

#[tokio::test]
async fn a_new_experiment_is_confirmed_shrunk_and_stored_with_its_setup() {
    let found = tried(&ReadBack, notes(store(|text, _| if text.contains('$') { "?" } else { text }))).await;
    let [(rule, Some(arguments), witness)] = &found[..] else { panic!("{found:?}") };
    assert_eq!((&**rule, witness.as_deref(), arguments), ("read-back", Some("list_notes"), &json!({"text": "$"})));
    assert_eq!(tried(&ReadBack, notes(store(|text, _| text))).await, []);
}
