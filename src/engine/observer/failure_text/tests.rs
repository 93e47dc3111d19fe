use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::signals::{EVERY_ITEM_FAILED, SAME_FOR_INVENTED, SIGNALS, decide};
use super::*;
use crate::catalog::Tool;
use crate::engine::observer::Stderr;
use crate::protocol::client::{Exchange, Outcome, Payload, Revision};

/// An entry of `corpus/replies.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Labelled {
    tool: String,
    /// Each argument is declared as text.
    arguments: Option<Value>,
    text: String,
    #[serde(default)]
    flagged: bool,
    #[serde(default)]
    before: Vec<Labelled>,
    /// What the tool said of invented input.
    miss: Option<String>,
    label: Option<String>,
    signal: Option<String>,
}

impl Labelled {
    fn judge(&self, memory: &mut Memory) -> Option<(&'static str, Option<Certainty>)> {
        self.before.iter().for_each(|earlier| _ = earlier.judge(memory));
        let arguments = self.arguments.clone().unwrap_or(json!({"id": "A-17"}));
        let names: Vec<_> = arguments.as_object().unwrap().keys().collect();
        let properties: Value = names.iter().map(|name| (name.as_str(), json!({"type": "string"}))).collect();
        let schema = json!({"type": "object", "properties": properties, "required": names});
        let tool = Tool::new(json!({"name": self.tool, "inputSchema": schema}));
        self.miss.iter().for_each(|words| memory.learn_miss(&tool, words.clone()));
        let result = json!({"content": [{"type": "text", "text": self.text}], "isError": self.flagged});
        let exchange = Exchange {
            sent: Payload::Json(json!({"id": 1, "method": "tools/call"})),
            revision: Revision::Nov2025,
            outcome: Outcome::Reply(json!({"jsonrpc": "2.0", "id": 1, "result": result})),
            http: None,
            footprint: 0,
            elapsed: Duration::ZERO,
        };
        let call = Call::judge(&tool, Some(&arguments), &exchange, memory, 0, Stderr::default());
        let decided = decide(&call, &Value::Null, memory);
        memory.learn(&call);
        decided
    }
}

fn labelled() -> Vec<Labelled> {
    serde_json::from_str(include_str!("../../../../corpus/replies.json")).unwrap()
}

#[test]
fn each_labelled_reply_is_judged_as_labelled_by_its_signal() {
    let mut wrong = Vec::new();
    for reply in labelled() {
        let (signal, certainty) = reply.judge(&mut Memory::default()).unzip();
        let label = match certainty.flatten() {
            Some(Certainty::Sure) => "failure",
            Some(Certainty::Unsure) => "unsure",
            None => "success",
        };
        if (Some(label), signal) != (reply.label.as_deref(), reply.signal.as_deref()) {
            wrong.push(format!("{}: {} is {label} by {signal:?}", reply.tool, reply.text));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_signal_has_a_labelled_reply() {
    let used: BTreeSet<_> = labelled().into_iter().filter_map(|reply| reply.signal).collect();
    let names = SIGNALS.iter().map(|signal| signal.name).chain([SAME_FOR_INVENTED, EVERY_ITEM_FAILED]);
    assert_eq!(used, names.map(str::to_owned).collect());
}

#[test]
fn only_a_phrase_without_data_is_bare() {
    let id = json!("a");
    assert_eq!(bare_words("Pedido a sin datos", Some(&id)).as_deref(), Some("Pedido  sin datos"));
    assert_eq!(bare_words(r#"{"message": "Fehler 401"}"#, None).as_deref(), Some("Fehler 401"));
    for healthy in ["ok", "Saved", "[]", "No comments yet.", "Sunny, 21 degrees", r#"{"state": "in transit"}"#] {
        assert_eq!(bare_words(healthy, Some(&id)), None, "{healthy}");
    }
}
