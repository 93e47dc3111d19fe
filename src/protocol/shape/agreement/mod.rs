//! Holds our shapes against the five official schemas.

mod official;
mod traffic;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Checked, content_blocks, envelope, result, server_message};
use crate::protocol::client::Revision;
use crate::util::json;
use official::Official;

/// A message from a server, and the method that it carries or answers.
pub struct Sample {
    method: String,
    message: Value,
}

fn ours(revision: Revision, method: &str, message: &Value) -> Checked {
    envelope(message)?;
    match message.get("result") {
        Some(given) => result(revision, method, given).and_then(|()| content_blocks(revision, method, given)),
        None if message.get("method").is_some() => server_message(revision, message),
        None => Ok(()),
    }
}

/// Each value in turn is removed, and replaced by one of every kind.
fn mutations(message: &Value) -> impl Iterator<Item = (String, Value)> {
    let is_reply = message.get("method").is_none();
    // A reply's id is matched against its request. Nothing inside a tool's schemas is ours to judge.
    let is_judged = move |pointer: &String| {
        pointer != if is_reply { "/id" } else { "/method" }
            && !(pointer.starts_with("/result/tools") && pointer.contains("putSchema/"))
    };
    json::nodes(message).into_iter().map(|(pointer, _)| pointer).filter(is_judged).flat_map(move |pointer| {
        let values = [
            json!(null),
            json!(true),
            json!(-1),
            json!(2),
            json!(0.5),
            json!("abcd"),
            json!([]),
            json!([1]),
            json!({}),
        ];
        let replaced = values.map(|value| json::replaced(message, &pointer, value));
        replaced
            .into_iter()
            .chain([json::without(message, &pointer)])
            .flatten()
            .map(move |changed| (pointer.clone(), changed))
    })
}

#[test]
#[ignore = "needs ../shared"]
fn our_shapes_agree_with_the_official_schemas() {
    let officials = Revision::ALL.map(Official::load);
    let mut samples = traffic::recorded();
    let recorded = samples.len();
    samples.extend(officials.iter().flat_map(Official::generated));
    println!("{recorded} recorded and {} generated messages", samples.len() - recorded);
    let mut disagreements = BTreeMap::new();
    for (revision, official) in Revision::ALL.into_iter().zip(&officials) {
        let (mut valid, mut invalid) = (0, 0);
        // Messages of other revisions show that each field starts and ends where it should.
        for Sample { method, message } in samples.iter().filter(|sample| official.knows(sample)) {
            let mutated = official.accepts(method, message).then(|| mutations(message)).into_iter().flatten();
            for (pointer, message) in [(String::new(), message.clone())].into_iter().chain(mutated) {
                let (is_valid, verdict) = (official.accepts(method, &message), ours(revision, method, &message));
                *if is_valid { &mut valid } else { &mut invalid } += 1;
                if is_valid != verdict.is_ok() {
                    let key = format!("{revision} {method} {verdict:?}");
                    disagreements
                        .entry(key)
                        .or_insert_with(|| crate::util::text::clip(&format!("{pointer} {message}"), 400));
                }
            }
        }
        println!("{revision}: {valid} valid and {invalid} invalid messages compared");
        assert!(valid > 1000 && invalid > 1000);
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}
