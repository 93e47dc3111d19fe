//! What we tell a server that asks us something, so that it never waits.

use std::path::PathBuf;

use serde_json::{Value, json};
use url::Url;

use super::{Revision, codes};
use crate::util::json;

#[derive(Debug, Clone, Default)]
pub struct Answers {
    pub roots: Vec<PathBuf>,
    /// Declare no capability. Requests are still answered.
    pub declares_nothing: bool,
    /// Replaces our own answers.
    pub script: Option<Script>,
}

/// The results that a test dictates. What has none is neither declared nor answered.
#[derive(Debug, Clone)]
pub struct Script {
    pub roots: Option<Value>,
    pub sampling: Option<Value>,
    pub elicitation: Option<Value>,
}

impl Answers {
    pub fn capabilities(&self, revision: Revision) -> Value {
        if self.declares_nothing {
            return json!({});
        }
        let elicitation = (revision >= Revision::Jun2025).then_some(("elicitation", "elicitation/create"));
        let known = [("roots", "roots/list"), ("sampling", "sampling/createMessage")].into_iter().chain(elicitation);
        known.filter(|(_, method)| self.result(method).is_some()).map(|(name, _)| (name, json!({}))).collect()
    }

    pub fn result(&self, method: &str) -> Option<Value> {
        match (method, &self.script) {
            ("ping", _) => Some(json!({})),
            ("roots/list", Some(script)) => script.roots.clone(),
            ("sampling/createMessage", Some(script)) => script.sampling.clone(),
            ("elicitation/create", Some(script)) => script.elicitation.clone(),
            ("roots/list", None) => {
                let uris = self.roots.iter().filter_map(|root| Url::from_file_path(root).ok());
                Some(
                    json!({"roots": uris.map(|uri| json!({"uri": uri.as_str(), "name": "scratch"})).collect::<Value>()}),
                )
            }
            ("sampling/createMessage", None) => Some(json!({
                "role": "assistant",
                "content": {"type": "text", "text": "A sample answer."},
                "model": "mcp-audit",
                "stopReason": "endTurn",
            })),
            // Accepting could confirm something destructive on the user's behalf.
            ("elicitation/create", None) => Some(json!({"action": "decline"})),
            _ => None,
        }
    }

    pub fn response(&self, request: &Value) -> Value {
        match self.result(json::text(&request["method"])) {
            Some(result) => json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
            None => {
                json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": codes::METHOD_NOT_FOUND, "message": "Method not found"}})
            }
        }
    }
}
