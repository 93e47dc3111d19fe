//! Lists what the server offers, and gives each thing its call policy.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{AuditError, Live, Plan};
use crate::catalog::generate::harvest;
use crate::catalog::safety::CallPolicy;
use crate::catalog::{self, ItemKind, Tool, readable};
use crate::engine::progress::Progress;
use crate::engine::{Engine, ToolState};
use crate::fuzz::Inputs;
use crate::protocol::client::{ConnectError, Greeting};
use crate::schema::SchemaError;
use crate::util::text::{count, excerpt};

/// Prompts, templates and listed resources that are fuzzed; a server may list thousands of files.
const READABLES_PER_LIST: usize = 20;
/// Tools that one audit calls. Each gets a hundred calls, and its schema is kept compiled.
pub const CALLED_TOOLS: usize = 1000;

type Describe = fn(&Value) -> Option<Tool>;

#[derive(Default)]
pub struct Inventory {
    /// `None` until a connection has been made.
    pub(super) greeting: Option<Greeting>,
    /// The tools as they were listed, repeats included.
    pub(super) definitions: Arc<[Value]>,
    /// Whether that list was read to its end.
    pub is_whole: bool,
}

impl Inventory {
    pub(super) fn server_name(&self) -> &str {
        self.greeting.as_ref().map_or("", |greeting| &greeting.name)
    }

    pub(super) fn capabilities(&self) -> &Value {
        self.greeting.as_ref().map_or(&Value::Null, |greeting| &greeting.capabilities)
    }

    /// The tools, prompts and resources. Fails if a flag names what is not among them.
    pub(super) async fn list(
        &mut self,
        engine: &mut Live,
        inputs: &mut Inputs,
        plan: &Plan,
        notices: &mut Vec<String>,
    ) -> Result<Vec<Arc<Tool>>, AuditError> {
        let capabilities = self.capabilities().clone();
        let server = self.greeting.iter().map(|greeting| format!("{} {}", greeting.name, greeting.version)).collect();
        let mut offered = self.list_tools(engine, notices, capabilities.get("tools").is_some()).await?;
        engine.server.session.learn(&offered);
        engine.announce(Progress::Connected { server, tools: offered.len() });
        inputs.completes = capabilities.get("completions").is_some();
        let mut passed_over = Vec::new();
        let lists: [(_, _, _, Describe); 3] = [
            ("prompts", "prompts/list", "prompts", readable::prompt),
            ("resources", "resources/templates/list", "resourceTemplates", readable::resource),
            ("resources", "resources/list", "resources", readable::resource),
        ];
        for (_, method, key, describe) in
            lists.into_iter().filter(|(capability, ..)| capabilities.get(capability).is_some())
        {
            let mut listed = engine.list(method, key, plan.limits.timeout).await.items;
            let rest = listed.split_off(listed.len().min(READABLES_PER_LIST));
            if plan.scope.has_names() {
                passed_over.extend(rest.iter().filter_map(describe).map(|readable| readable.name));
            }
            let first = offered.len();
            for readable in listed.iter().filter_map(describe) {
                offered.extend(offered.iter().all(|known| known.name != readable.name).then(|| Arc::new(readable)));
            }
            if let Some(source) = offered.get(first)
                && key == "resources"
            {
                inputs.values.remember(source, &harvest(&json!({key: listed}).to_string(), &Value::Null));
            }
        }
        // A list that failed is the server's fault, and no tool is called.
        if self.is_whole || !self.definitions.is_empty() {
            let names = offered.iter().map(|tool| &tool.name).chain(&passed_over);
            plan.scope.check_names(&names.map(String::as_str).collect::<Vec<_>>())?;
        }
        check_supplied(plan, &offered)?;
        Ok(offered)
    }

    async fn list_tools(
        &mut self,
        engine: &mut Engine,
        notices: &mut Vec<String>,
        is_declared: bool,
    ) -> Result<Vec<Arc<Tool>>, AuditError> {
        let listing = engine.list("tools/list", "tools", engine.limits.timeout).await;
        self.is_whole = !listing.endless && (listing.failure.is_none() || !is_declared);
        match if is_declared { listing.failure } else { None } {
            Some(failure) if let Some(status @ (401 | 403)) = failure.status() => {
                return Err(ConnectError::Unauthorized { status, challenge: None }.into());
            }
            Some(failure) if matches!(failure.status(), Some(429 | 502..)) => {
                return Err(AuditError::NotListed(failure.describe()));
            }
            Some(failure) => notices.push(format!("`tools/list` failed: {}", excerpt(&failure.describe(), 200))),
            None if listing.endless => {
                notices.push("`tools/list` did not end within the limits; only its first part was read".to_owned())
            }
            None => {}
        }
        self.definitions = listing.items.into();
        Ok(catalog::tools(self.definitions.clone()))
    }
}

pub fn give_policies(engine: &mut Engine, plan: &Plan, offered: &[Arc<Tool>]) {
    let mut callable = 0;
    for tool in offered {
        let mut policy = plan.scope.policy(tool, !engine.sanitiser.exposed);
        if tool.kind == ItemKind::Tool && !matches!(policy, CallPolicy::Skipped(_)) {
            callable += 1;
            if callable > CALLED_TOOLS {
                policy = CallPolicy::Skipped(format!(
                    "an audit calls {} at most; choose with --tool",
                    count(CALLED_TOOLS, "tool")
                ));
            }
        }
        if policy == CallPolicy::RateLimited {
            engine.budget.rate_limit(tool, plan.allowance(tool));
        }
        engine.tools.add(ToolState::new(tool.clone(), policy));
    }
}

fn check_supplied(plan: &Plan, tools: &[Arc<Tool>]) -> Result<(), AuditError> {
    // The arguments of such a tool are not known.
    if plan.supplied.is_empty() || tools.iter().any(|tool| matches!(tool.input(), Err(SchemaError::NoRoom))) {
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
    let Some(unknown) =
        plan.supplied.iter().find(|supplied| !arguments().any(|(tool, location)| supplied.is_for(tool, location)))
    else {
        return Ok(());
    };
    let names = arguments().map(|(tool, location)| format!("{}{}", tool.name, location.pointer.replace('/', ".")));
    Err(AuditError::NoSuchArgument {
        given: unknown.target.clone(),
        nearest: crate::util::text::nearest(&unknown.target, names).unwrap_or_default(),
    })
}
