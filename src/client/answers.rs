//! What we tell a server that asks us something, so that it never waits.

use std::path::PathBuf;

use serde_json::{Value, json};
use url::Url;

use super::{Revision, codes};
use crate::json;

#[derive(Debug, Clone, Default)]
pub struct Answers {
    pub roots: Vec<PathBuf>,
    /// Declare no capability. Requests are still answered.
    pub declares_nothing: bool,
}

impl Answers {
    pub fn capabilities(&self, revision: Revision) -> Value {
        if self.declares_nothing {
            return json!({});
        }
        let mut capabilities = json!({"roots": {}, "sampling": {}});
        if revision >= Revision::Jun2025 {
            capabilities["elicitation"] = json!({});
        }
        capabilities
    }

    pub fn result(&self, method: &str) -> Option<Value> {
        match method {
            "ping" => Some(json!({})),
            "roots/list" => {
                let uris = self.roots.iter().filter_map(|root| Url::from_file_path(root).ok());
                Some(
                    json!({"roots": uris.map(|uri| json!({"uri": uri.as_str(), "name": "scratch"})).collect::<Value>()}),
                )
            }
            "sampling/createMessage" => Some(json!({
                "role": "assistant",
                "content": {"type": "text", "text": "A sample answer."},
                "model": "mcp-audit",
                "stopReason": "endTurn",
            })),
            // Accepting could confirm something destructive on the user's behalf.
            "elicitation/create" => Some(json!({"action": "decline"})),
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
