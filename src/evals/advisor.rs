//! Asks a model for arguments to a tool that the fuzzer has not reached.

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::Context;
use super::agent::{Assignment, Ending};
use crate::catalog::generate::{Advisor, Prompt};
use crate::util::text::clip;

const SYSTEM: &str = "You help to test a tool. Write arguments with which one call of it will succeed, and do no \
    harm. Answer with one JSON object, the arguments, and nothing else.";
const DEFINITION_LENGTH: usize = 6000;
const CLUE_LENGTH: usize = 400;

impl Advisor for Context {
    fn suggest<'a>(&'a self, prompt: &'a Prompt<'a>) -> LocalBoxFuture<'a, Option<Vec<Value>>> {
        Box::pin(async move {
            let key = format!("arguments/{}/{}", prompt.tool.name, prompt.round + 1);
            let (model, question) = (self.options.models.first()?, self.question(prompt));
            let assignment = Assignment::question(key, model, SYSTEM, &question);
            let conversation = self.converse(assignment, &mut Vec::new()).await;
            if let Ending::Provider(error) = conversation.ending {
                self.notice(format!("no model wrote arguments for the tools that were not reached: {error}"));
                return None;
            }
            Some(objects_in(&conversation.answer, &prompt.tool.definition["inputSchema"]))
        })
    }
}

impl Context {
    fn question(&self, prompt: &Prompt) -> String {
        let shown = |text: &str, length| clip(&self.secrets.redact(text), length);
        let list = |lines: &[String]| lines.iter().map(|line| format!("- {}\n", shown(line, CLUE_LENGTH))).collect();
        let parts: [(&str, String); 5] = [
            ("Description", shown(prompt.tool.description(), DEFINITION_LENGTH)),
            ("Schema of its arguments", shown(&prompt.tool.definition["inputSchema"].to_string(), DEFINITION_LENGTH)),
            ("Files that exist", prompt.files.join(", ")),
            ("Calls of other tools that have succeeded", list(&prompt.successes)),
            ("What it said to earlier tries", list(&prompt.rejections)),
        ];
        let parts = parts.iter().filter(|(_, text)| !text.is_empty());
        let parts: String = parts.map(|(title, text)| format!("{title}:\n{}\n\n", text.trim_end())).collect();
        format!("The tool: {}\n\n{parts}Write the arguments as one JSON object.", prompt.tool.name)
    }
}

/// The JSON objects in an answer, whatever prose or fences stand around them.
fn objects_in(mut answer: &str, schema: &Value) -> Vec<Value> {
    const ATTEMPTS: usize = 20;
    let mut objects = Vec::new();
    for _ in 0..ATTEMPTS {
        let Some(start) = answer.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&answer[start..]).into_iter::<Value>();
        let parsed = values.next().and_then(Result::ok);
        answer = &answer[start + parsed.as_ref().map_or(1, |_| values.byte_offset())..];
        // A model that is trained to call tools wraps the arguments in a call.
        let is_call = |object: &Value| object["arguments"].is_object() && schema["properties"]["arguments"].is_null();
        objects.extend(parsed.map(|object| if is_call(&object) { object["arguments"].clone() } else { object }));
    }
    objects
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn arguments_are_found_among_prose() {
        let answer =
            "Use {this}:\n```json\n{\"a\": {\"b\": 1}}\n```\nor {\"name\": \"t\", \"arguments\": {\"a\": 2}} {";
        assert_eq!(objects_in(answer, &json!({})), [json!({"a": {"b": 1}}), json!({"a": 2})]);
    }
}
