//! Lists what the server offers, and gives each thing its lane.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Audit, AuditError};
use crate::catalog::generate::harvest;
use crate::catalog::safety::CallPolicy;
use crate::catalog::{self, ItemKind, Tool, readable};
use crate::engine::progress::Progress;
use crate::protocol::client::ConnectError;
use crate::schema::SchemaError;
use crate::util::text::{count, excerpt};

/// Prompts, templates and listed resources that are fuzzed; a server may list thousands of files.
const READABLES_PER_LIST: usize = 20;
/// Tools that one audit calls. Each gets a hundred calls, and its schema is kept compiled.
pub const CALLED_TOOLS: usize = 1000;

type Describe = fn(&Value) -> Option<Tool>;

impl Audit {
    /// Connects, lists, and settles what may be called. Calls nothing.
    pub async fn open(&mut self) -> Result<Vec<Arc<Tool>>, AuditError> {
        let offered = self.list_all().await?;
        self.seek_consent(&offered).await;
        self.give_policies(&offered);
        Ok(offered)
    }

    /// Connects and lists, and fails if a flag names what is not there.
    pub async fn list_all(&mut self) -> Result<Vec<Arc<Tool>>, AuditError> {
        let greeting = self.launch().await?;
        let (capabilities, server) = (greeting.capabilities.clone(), format!("{} {}", greeting.name, greeting.version));
        self.greeting = Some(greeting);
        let mut offered = self.list_tools(capabilities.get("tools").is_some()).await?;
        self.fuzzer.harness.know(&offered);
        self.fuzzer.harness.announce(Progress::Connected { server, tools: offered.len() });
        self.fuzzer.completes = capabilities.get("completions").is_some();
        let mut passed_over = Vec::new();
        let lists: [(_, _, _, Describe); 3] = [
            ("prompts", "prompts/list", "prompts", readable::prompt),
            ("resources", "resources/templates/list", "resourceTemplates", readable::resource),
            ("resources", "resources/list", "resources", readable::resource),
        ];
        for (_, method, key, describe) in
            lists.into_iter().filter(|(capability, ..)| capabilities.get(capability).is_some())
        {
            let mut listed = self.fuzzer.harness.list(method, key, self.plan.limits.timeout).await.items;
            let rest = listed.split_off(listed.len().min(READABLES_PER_LIST));
            if self.plan.scope.has_names() {
                passed_over.extend(rest.iter().filter_map(describe).map(|readable| readable.name));
            }
            let first = offered.len();
            for readable in listed.iter().filter_map(describe) {
                offered.extend(offered.iter().all(|known| known.name != readable.name).then(|| Arc::new(readable)));
            }
            if let Some(source) = offered.get(first).filter(|_| key == "resources") {
                self.fuzzer.values.remember(source, &harvest(&json!({key: listed}).to_string(), &Value::Null));
            }
        }
        // A list that failed is the server's fault, and no tool is called.
        if self.is_listed || !self.definitions.is_empty() {
            let names = offered.iter().map(|tool| &tool.name).chain(&passed_over);
            self.plan.scope.check_names(&names.map(String::as_str).collect::<Vec<_>>())?;
        }
        self.check_supplied(&offered)?;
        Ok(offered)
    }

    pub(super) fn give_policies(&mut self, offered: &[Arc<Tool>]) {
        let mut callable = 0;
        for tool in offered {
            let mut policy = self.plan.scope.policy(tool, self.is_contained());
            if tool.item_kind == ItemKind::Tool && !matches!(policy, CallPolicy::Skipped(_)) {
                callable += 1;
                if callable > CALLED_TOOLS {
                    policy = CallPolicy::Skipped(format!(
                        "an audit calls {} at most; choose with --tool",
                        count(CALLED_TOOLS, "tool")
                    ));
                }
            }
            let run = self.fuzzer.admit(tool.clone(), policy);
            self.fuzzer.runs.push(run);
        }
    }

    async fn list_tools(&mut self, is_declared: bool) -> Result<Vec<Arc<Tool>>, AuditError> {
        let listing = self.fuzzer.harness.list("tools/list", "tools", self.plan.limits.timeout).await;
        self.is_listed = !listing.endless && (listing.failure.is_none() || !is_declared);
        match listing.failure.filter(|_| is_declared) {
            Some(failure) if let Some(status @ (401 | 403)) = failure.status() => {
                return Err(ConnectError::Unauthorized { status, challenge: None }.into());
            }
            Some(failure) if matches!(failure.status(), Some(429 | 502..)) => {
                return Err(AuditError::NotListed(failure.describe()));
            }
            Some(failure) => self.notices.push(format!("`tools/list` failed: {}", excerpt(&failure.describe(), 200))),
            None if listing.endless => {
                self.notices.push("`tools/list` did not end within the limits; only its first part was read".to_owned())
            }
            None => {}
        }
        self.definitions = listing.items.into();
        Ok(catalog::tools(self.definitions.clone()))
    }

    fn check_supplied(&self, tools: &[Arc<Tool>]) -> Result<(), AuditError> {
        // The arguments of such a tool are not known.
        if self.plan.supplied.is_empty() || tools.iter().any(|tool| matches!(tool.input(), Err(SchemaError::NoRoom))) {
            return Ok(());
        }
        let arguments = || {
            tools.iter().flat_map(|tool| {
                tool.input()
                    .map(|schema| schema.locations())
                    .unwrap_or_default()
                    .iter()
                    .map(move |location| (tool, location))
            })
        };
        let Some(unknown) = self
            .plan
            .supplied
            .iter()
            .find(|supplied| !arguments().any(|(tool, location)| supplied.is_for(tool, location)))
        else {
            return Ok(());
        };
        let names = arguments().map(|(tool, location)| format!("{}{}", tool.name, location.pointer.replace('/', ".")));
        Err(AuditError::NoSuchArgument {
            given: unknown.target.clone(),
            nearest: crate::util::text::nearest(&unknown.target, names).unwrap_or_default(),
        })
    }
}
