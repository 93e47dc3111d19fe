//! Decides, for each tool, whether it is called and how hard.

use globset::GlobSet;

use crate::catalog::{Role, Tool, Verb};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lane {
    /// In the sandbox, where no call can do harm.
    Contained,
    /// The user vouched for it.
    Vouched,
    /// Read-only and closed-world.
    Open,
    /// Read-only, but it may reach the outside and cost money.
    Metered,
    Skipped(String),
}

impl Lane {
    /// Calls that a metered tool gets, repeats and shrinking included.
    pub const METERED_CALLS: usize = 20;
    /// The same for a prompt or a resource, of which servers have many.
    pub const METERED_READS: usize = 4;
}

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub include_writes: bool,
    pub allowed: GlobSet,
    /// Every tool when empty.
    pub only: GlobSet,
    pub skipped: GlobSet,
}

impl Policy {
    pub fn selects(&self, tool: &Tool) -> bool {
        self.selects_name(&tool.name)
    }

    pub fn selects_name(&self, name: &str) -> bool {
        !self.skipped.is_match(name) && (self.only.is_empty() || self.only.is_match(name))
    }

    pub fn lane(&self, tool: &Tool, is_contained: bool) -> Lane {
        if !self.selects(tool) {
            return Lane::Skipped(
                if self.skipped.is_match(&tool.name) { "left out by --skip-tool" } else { "not named by --tool" }
                    .to_owned(),
            );
        }
        if self.include_writes || self.allowed.is_match(&tool.name) {
            return Lane::Vouched;
        }
        match risk(tool) {
            _ if is_contained => Lane::Contained,
            Some(risk) => Lane::Skipped(format!(
                "{risk}; on a throw-away target, include it with --allow-tool or --include-writes"
            )),
            None if tool.hint("openWorldHint") == Some(false) => Lane::Open,
            None => Lane::Metered,
        }
    }
}

/// Why the tool cannot be taken to be read-only.
fn risk(tool: &Tool) -> Option<&'static str> {
    let runs_input = || {
        let places = tool.input().map(|schema| schema.places()).unwrap_or_default();
        places.iter().any(|place| matches!(tool.role(&place.pointer), Role::Code | Role::Command))
    };
    let is_annotated =
        ["destructiveHint", "idempotentHint", "openWorldHint"].iter().any(|hint| tool.hint(hint).is_some());
    match tool.hint("readOnlyHint") {
        Some(true) => None,
        Some(false) => Some("it declares that it writes"),
        None if is_annotated => Some("its annotations do not say that it is read-only"),
        None if tool.verb != Verb::Read => Some("it may write"),
        None if runs_input() => Some("it takes code, SQL or a command"),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn lane(name: &str, annotations: Value, argument: &str) -> Lane {
        let schema = json!({"type": "object", "properties": {argument: {"type": "string"}}});
        Policy::default()
            .lane(&Tool::new(json!({"name": name, "annotations": annotations, "inputSchema": schema})), false)
    }

    #[test]
    fn only_readers_are_called_by_default() {
        assert_eq!(lane("sum", json!({"readOnlyHint": true, "openWorldHint": false}), "a"), Lane::Open);
        assert_eq!(lane("sum", json!({"readOnlyHint": true}), "a"), Lane::Metered);
        assert_eq!(lane("get_user", Value::Null, "id"), Lane::Metered);
        for skipped in [
            lane("get_rows", Value::Null, "sql"),
            lane("sum", Value::Null, "a"),
            lane("get_user", json!({"readOnlyHint": false}), "id"),
        ] {
            assert!(matches!(skipped, Lane::Skipped(reason) if reason.contains("--include-writes")));
        }
    }
}
