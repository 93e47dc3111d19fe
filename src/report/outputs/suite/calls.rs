//! Stored calls as a test's `setup` and its one assertion block.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use crate::catalog::{ItemKind, Tool, readable};
use crate::report::{Capture, RecordedCall};
use crate::schema::Kind;
use crate::util::json;
use crate::util::placeholders::{COPY, DECOY, FIXTURE};
use crate::util::secrets::MASK;
use crate::util::text::pattern;

/// Stands for the fixture's path while a URI template is expanded.
const FIXTURE_STAND_IN: &str = "/McpAuditFixture";

/// Always loadable, even with an obstacle: one file that is not would fail the whole suite.
#[derive(Default)]
pub struct Calls {
    pub setup: Vec<Value>,
    pub key: &'static str,
    pub block: Value,
    /// Why the test would not make the calls that the audit made.
    pub obstacle: Option<&'static str>,
}

pub fn translate(before: &[RecordedCall], last: &RecordedCall, tools: &[Arc<Tool>]) -> Calls {
    let find = |call: &RecordedCall| tools.iter().find(|tool| tool.name == call.tool).map(Arc::as_ref);
    let mut calls = Calls::default();
    for call in before {
        calls.skip_if(find(call).is_none_or(|tool| tool.kind != ItemKind::Tool), "setup can only call tools");
        let arguments = calls.arguments(call, find(call));
        calls.setup.push(json!({"tool": call.tool, "args": arguments}));
    }
    let arguments = calls.arguments(last, find(last));
    calls.skip_if(find(last).is_none(), "the name was redacted, or changes from run to run");
    (calls.key, calls.block) = match find(last).map(|tool| &tool.kind) {
        Some(ItemKind::Prompt(name)) => ("assert_prompts", calls.prompt(name, arguments)),
        Some(ItemKind::Resource(template)) => ("assert_resources", calls.resource(template, &arguments)),
        Some(ItemKind::Tool) | None => ("assert", json!({"tool": last.tool, "args": arguments})),
    };
    calls
}

impl Calls {
    fn skip_if(&mut self, condition: bool, why: &'static str) {
        self.obstacle = self.obstacle.or(condition.then_some(why));
    }

    /// The arguments, with each capture given a name in the step that it comes from.
    fn arguments(&mut self, call: &RecordedCall, tool: Option<&Tool>) -> Value {
        static PLAIN_PATH: LazyLock<Regex> = pattern!(r"^\$(\.[^.\[\]]+(\[\d+\])?)+$");
        let stored = call.arguments.clone().unwrap_or(json!({}));
        let text = stored.to_string();
        self.skip_if(!stored.is_object(), "the format can only send an object as arguments");
        self.skip_if(text.contains(DECOY), "it needs the mock web, which only runs in an audit");
        self.skip_if(text.contains(COPY), "it names a file in the audit's copy of the server");
        self.skip_if(text.contains(MASK), "an argument held a secret");
        let mut named = if stored.is_object() { stored.clone() } else { return json!({}) };
        for (pointer, value) in json::nodes(&stored) {
            let Some(Capture { call, locator }) = Capture::parse(json::text(value)) else { continue };
            let location = tool.and_then(|tool| tool.input().ok()?.location_at(&pointer));
            self.skip_if(!locator.starts_with('$'), "it needs a value from the prose of an earlier reply");
            self.skip_if(!PLAIN_PATH.is_match(locator), "the format has no path to a value that it needs");
            self.skip_if(
                location.is_some_and(|location| !location.accepts(Kind::String)),
                "it needs a number from an earlier reply, and the format captures only text",
            );
            let Some(step) = self.setup.get_mut(call) else { continue };
            let known = step["capture"].as_object().into_iter().flatten();
            let index = known.take_while(|(_, path)| *path != locator).count();
            let name = format!("step{}_value{}", call + 1, index + 1);
            step["capture"][&name] = locator.into();
            json::pointer::set(&mut named, &pointer, format!("{{{{{name}}}}}").into());
        }
        named
    }

    fn prompt(&mut self, name: &str, arguments: Value) -> Value {
        let is_text = arguments.as_object().is_some_and(|map| map.values().all(Value::is_string));
        self.skip_if(!is_text, "the format can only send text to a prompt");
        json!({"get": {"name": name, "arguments": if is_text { arguments } else { json!({}) }}})
    }

    fn resource(&mut self, template: &str, arguments: &Value) -> Value {
        let has_capture = json::strings(arguments).iter().any(|text| text.starts_with("{{step"));
        self.skip_if(has_capture, "the format cannot put a captured value in a URI");
        let arguments = json::map_text(arguments, &|text| text.replace(FIXTURE, FIXTURE_STAND_IN));
        let uri = readable::expand(template, &arguments).replace(FIXTURE_STAND_IN, FIXTURE);
        let is_encoded = uri.contains(FIXTURE_STAND_IN.trim_start_matches('/'));
        self.skip_if(is_encoded, "the format cannot percent-encode the fixture's path");
        json!({"read": uri})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_after_create(id: &str, kind: &str) -> Calls {
        let schema = json!({"type": "object", "properties": {"id": {"type": kind}}});
        let tools = ["create", "read"].map(|name| Arc::new(Tool::new(json!({"name": name, "inputSchema": schema}))));
        let create = RecordedCall { tool: "create".to_owned(), arguments: None };
        translate(&[create], &RecordedCall { tool: "read".to_owned(), arguments: Some(json!({"id": id})) }, &tools)
    }

    #[test]
    fn a_capture_is_named_in_the_step_that_gives_it() {
        let calls = read_after_create("{{1:$.items[0].id}}", "string");
        assert_eq!(calls.setup, [json!({"tool": "create", "args": {}, "capture": {"step1_value1": "$.items[0].id"}})]);
        assert_eq!((&calls.block["args"], calls.obstacle), (&json!({"id": "{{step1_value1}}"}), None));
    }

    #[test]
    fn what_the_format_cannot_send_is_an_obstacle() {
        for (id, kind, why) in [
            ("{{1:id#0}}", "string", "prose"),
            ("{{1:$[0].id}}", "string", "no path"),
            ("{{1:$.id}}", "integer", "number"),
            ("{{decoy}}/page", "string", "mock web"),
            (MASK, "string", "secret"),
        ] {
            assert!(read_after_create(id, kind).obstacle.unwrap().contains(why), "{id}");
        }
    }
}
