//! One official schema, without its mistakes and without what has checks of its own.

use std::collections::BTreeMap;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::Sample;
use super::traffic::shared;
use crate::protocol::client::Revision;
use crate::schema::{Fill, Schema};
use crate::util::json;

const RESULTS: [(&str, &str); 17] = [
    ("initialize", "InitializeResult"),
    ("server/discover", "DiscoverResult"),
    ("ping", "Result"),
    ("tools/list", "ListToolsResult"),
    ("prompts/list", "ListPromptsResult"),
    ("resources/list", "ListResourcesResult"),
    ("resources/templates/list", "ListResourceTemplatesResult"),
    ("tools/call", "CallToolResult"),
    ("tools/call", "InputRequiredResult"),
    ("tools/call", "CreateTaskResult"),
    ("prompts/get", "GetPromptResult"),
    ("resources/read", "ReadResourceResult"),
    ("completion/complete", "CompleteResult"),
    ("subscriptions/listen", "SubscriptionsListenResult"),
    ("tasks/get", "GetTaskResult"),
    ("tasks/cancel", "CancelTaskResult"),
    ("tasks/list", "ListTasksResult"),
];
const RANDOM_SAMPLES: usize = 12;

pub struct Official {
    /// A whole schema for each definition in use.
    schemas: BTreeMap<String, (Value, Validator)>,
    /// The definition of each request and notification, by its method.
    messages: BTreeMap<String, String>,
}

impl Official {
    pub fn load(revision: Revision) -> Self {
        let text = std::fs::read_to_string(shared().join(format!("spec/mcp-{revision}.schema.json"))).unwrap();
        let mut document: Value = serde_json::from_str(&text).unwrap();
        let key = if document.get("$defs").is_some() { "$defs" } else { "definitions" };
        amend(&mut document[key]);
        let definitions = &document[key];
        let unions = ["ServerRequest", "ServerNotification"].map(|union| json::items(&definitions[union]["anyOf"]));
        let names = unions.into_iter().flatten().filter_map(|member| json::text(&member["$ref"]).rsplit('/').next());
        let method = |name: &str| json::text(&definitions[name]["properties"]["method"]["const"]).to_owned();
        let messages: BTreeMap<_, _> = names.map(|name| (method(name), name.to_owned())).collect();
        let envelopes = ["JSONRPCRequest", "JSONRPCNotification", "JSONRPCResponse", "JSONRPCError"];
        let used =
            RESULTS.map(|(_, name)| name).into_iter().chain(envelopes).chain(messages.values().map(String::as_str));
        let compile = |name: &str| {
            let mut schema = document.clone();
            schema["allOf"] = json!([{"$ref": format!("#/{key}/{name}")}]);
            if name == "ListToolsResult" {
                forget(&mut schema[key]["Tool"], &["inputSchema", "outputSchema"]);
            }
            let validator = jsonschema::options().offline().should_validate_formats(false).build(&schema).unwrap();
            (name.to_owned(), (schema, validator))
        };
        Self { schemas: used.filter(|name| definitions.get(name).is_some()).map(compile).collect(), messages }
    }

    pub fn knows(&self, Sample { method, message }: &Sample) -> bool {
        match message.get("method") {
            Some(_) => self.messages.contains_key(method),
            None => self.result_of(method).is_some(),
        }
    }

    fn result_of(&self, method: &str) -> Option<&'static str> {
        RESULTS.iter().find(|(known, name)| *known == method && self.schemas.contains_key(*name)).map(|(_, name)| *name)
    }

    fn fits(&self, name: &str, value: &Value) -> bool {
        self.schemas.get(name).is_some_and(|(_, validator)| validator.is_valid(value))
    }

    /// A result is held against the definition for its method and kind, since the unions accept anything.
    pub fn accepts(&self, method: &str, message: &Value) -> bool {
        if message.get("method").is_some() {
            let name = &self.messages[method];
            let envelope = if name.ends_with("Request") { "JSONRPCRequest" } else { "JSONRPCNotification" };
            return self.fits(envelope, message) && self.fits(name, message);
        }
        let is_reply = self.fits("JSONRPCResponse", message) || self.fits("JSONRPCError", message);
        let Some(result) = message.get("result") else { return is_reply };
        let is_task = method == "tools/call" && result.get("task").is_some() && result.get("content").is_none();
        let interim =
            [(result["resultType"] == "input_required", "InputRequiredResult"), (is_task, "CreateTaskResult")];
        let interim = interim.into_iter().find(|(holds, name)| *holds && self.schemas.contains_key(*name));
        is_reply && self.fits(interim.map(|(_, name)| name).or(self.result_of(method)).unwrap(), result)
    }

    /// Messages made from the schema, for the fields that no server at hand sends.
    pub fn generated(&self) -> Vec<Sample> {
        let messages = self.messages.iter().map(|(method, name)| (method.as_str(), name.as_str()));
        let mut samples = Vec::new();
        for (method, name) in RESULTS.into_iter().chain(messages) {
            let Some((raw, _)) = self.schemas.get(name) else { continue };
            let schema = Schema::compile(raw).unwrap();
            let mut sampler = schema.sampler(1);
            let random = (0..RANDOM_SAMPLES).filter_map(|_| sampler.valid());
            for mut value in schema.example(Fill::All, &mut |_| Vec::new()).into_iter().chain(random) {
                tidy(&mut value);
                match name {
                    "InputRequiredResult" => value["resultType"] = json!("input_required"),
                    _ if name.ends_with("Request") => value["id"] = json!(1),
                    _ => {}
                }
                let mut message = if name.ends_with("Result") { json!({"id": 1, "result": value}) } else { value };
                message["jsonrpc"] = json!("2.0");
                samples.push(Sample { method: method.to_owned(), message });
            }
        }
        samples
    }
}

fn amend(definitions: &mut Value) {
    for definition in definitions.as_object_mut().unwrap().values_mut() {
        forget(definition, &["resultType", "ttlMs", "cacheScope"]);
    }
    json::pointer::remove(definitions, "/CompleteResult/properties/completion/properties/values/maxItems");
    // It wrongly leaves out null and fractions.
    definitions["JSONValue"] = json!({});
    // These wrongly reject a boolean as a property's schema.
    for side in ["inputSchema", "outputSchema"] {
        json::pointer::remove(
            definitions,
            &format!("/Tool/properties/{side}/properties/properties/additionalProperties"),
        );
    }
}

fn forget(definition: &mut Value, names: &[&str]) {
    for name in names {
        json::pointer::remove(definition, &format!("/properties/{name}"));
    }
    if let Some(required) = definition.get_mut("required").and_then(Value::as_array_mut) {
        required.retain(|name| !names.contains(&json::text(name)));
    }
}

/// Keeps lists short, and puts Base64 where the schemas only name it as a format.
fn tidy(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.truncate(2);
            items.iter_mut().for_each(tidy);
        }
        Value::Object(members) => members.iter_mut().for_each(|(key, member)| match key.as_str() {
            "data" | "blob" if member.is_string() => *member = json!("AAAA"),
            _ => tidy(member),
        }),
        _ => {}
    }
}
