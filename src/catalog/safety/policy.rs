//! Decides, for each tool, whether it is called and how hard.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;

use super::{Names, Unmatched, claim};
use crate::catalog::{ItemKind, Tool};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallPolicy {
    /// In the sandbox, where no call can do harm.
    Contained,
    /// The user allowed it by a flag, or when asked.
    Allowed,
    /// Read-only, with `openWorldHint: false`.
    Open,
    /// Read-only, but it may reach the outside and cost money.
    RateLimited,
    Skipped(String),
}

impl CallPolicy {
    /// Calls that a rate-limited tool gets, repeats and shrinking included.
    pub const RATE_LIMITED_CALLS: usize = 20;
    /// The same for a prompt or a resource, of which servers have many.
    pub const RATE_LIMITED_READS: usize = 4;
}

/// Asks the user whether to include so many tools, which they have just been shown.
pub type Ask = fn(usize) -> BoxFuture<'static, bool>;

#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub include_writes: bool,
    pub allowed: Names,
    /// Every tool when empty.
    pub only: Names,
    pub skipped: Names,
    /// The names were given for another server, so they need not match here.
    pub is_borrowed: bool,
    /// `None` where no one can be asked.
    pub ask: Option<Ask>,
    /// The tools that the user included when asked. Clones share it, so that a later launch does not ask again.
    pub agreed: Arc<OnceLock<HashSet<String>>>,
}

impl Scope {
    /// For a server other than the audited one.
    pub fn borrowed(&self) -> Self {
        Self { is_borrowed: true, ask: None, agreed: Arc::default(), ..self.clone() }
    }

    pub fn has_names(&self) -> bool {
        !self.is_borrowed && [&self.only, &self.skipped, &self.allowed].iter().any(|names| !names.is_empty())
    }

    /// Fails on a glob that matches nothing: a misspelt `--skip-tool` would let the tool be called.
    pub fn check_names(&self, known: &[&str]) -> Result<(), Unmatched> {
        if self.is_borrowed {
            return Ok(());
        }
        let flags = [("--skip-tool", &self.skipped), ("--tool", &self.only), ("--allow-tool", &self.allowed)];
        flags.into_iter().try_for_each(|(flag, names)| names.check(flag, known))
    }

    pub fn selects(&self, tool: &Tool) -> bool {
        self.selects_name(&tool.name)
    }

    pub fn selects_name(&self, name: &str) -> bool {
        !self.skipped.include(name) && (self.only.is_empty() || self.only.include(name))
    }

    pub fn policy(&self, tool: &Tool, is_contained: bool) -> CallPolicy {
        if !self.selects(tool) {
            return CallPolicy::Skipped(
                if self.skipped.include(&tool.name) { "left out by --skip-tool" } else { "not named by --tool" }
                    .to_owned(),
            );
        }
        let is_agreed = self.agreed.get().is_some_and(|agreed| agreed.contains(&tool.name));
        if self.include_writes || self.allowed.include(&tool.name) || is_agreed {
            return CallPolicy::Allowed;
        }
        if is_contained {
            return CallPolicy::Contained;
        }
        match Self::risk(tool) {
            Some(risk) => CallPolicy::Skipped(format!(
                "{risk}; on a throw-away target, include it with --allow-tool or --include-writes"
            )),
            None if tool.hint("openWorldHint") == Some(false) => CallPolicy::Open,
            None => CallPolicy::RateLimited,
        }
    }

    /// Why the tool cannot be taken to be read-only.
    pub fn risk(tool: &Tool) -> Option<String> {
        match tool.hint("readOnlyHint") {
            _ if tool.kind != ItemKind::Tool => None,
            Some(true) => claim::contradiction(tool),
            Some(false) => Some("it declares that it writes".to_owned()),
            None => Some("it does not declare `readOnlyHint: true`".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::readable;
    use serde_json::{Value, json};

    fn policy(name: &str, annotations: Value) -> CallPolicy {
        Scope::default().policy(&Tool::new(json!({"name": name, "annotations": annotations})), false)
    }

    #[test]
    fn only_declared_readers_are_called_without_a_sandbox() {
        assert_eq!(policy("sum", json!({"readOnlyHint": true, "openWorldHint": false})), CallPolicy::Open);
        assert_eq!(policy("sum", json!({"readOnlyHint": true})), CallPolicy::RateLimited);
        for skipped in [
            policy("get_user", Value::Null),
            policy("get_user", json!({"readOnlyHint": false})),
            policy("get_user", json!({"readOnlyHint": "true"})),
            policy("delete_note", json!({"readOnlyHint": true})),
        ] {
            assert!(matches!(skipped, CallPolicy::Skipped(reason) if reason.contains("--include-writes")));
        }
    }

    #[test]
    fn a_prompt_is_read_whatever_its_name() {
        let prompt = readable::prompt(&json!({"name": "delete_note"})).unwrap();
        assert_eq!(Scope::default().policy(&prompt, false), CallPolicy::RateLimited);
    }

    #[test]
    fn each_glob_must_match_and_an_answer_holds_for_one_server() {
        let globs = ["get_*", "send-mail"].map(|glob| glob.parse().unwrap());
        let scope = Scope { skipped: Names::new(&globs).unwrap(), ..Scope::default() };
        let complaint = scope.check_names(&["get_user", "send_mail"]).unwrap_err().to_string();
        assert_eq!(complaint, "--skip-tool `send-mail` matches no tool; the nearest is `send_mail`");
        assert!(scope.check_names(&["get_user", "send-mail"]).is_ok() && scope.borrowed().check_names(&[]).is_ok());

        let (tool, copy) = (Tool::new(json!({"name": "wipe"})), scope.clone());
        scope.agreed.set(["wipe".to_owned()].into()).unwrap();
        assert_eq!(copy.policy(&tool, false), CallPolicy::Allowed);
        assert_ne!(scope.borrowed().policy(&tool, false), CallPolicy::Allowed);
    }
}
