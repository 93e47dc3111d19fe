//! Where there is no sandbox: offers the tools that are left out, and says what may be called.

use std::collections::HashSet;
use std::sync::Arc;

use super::Plan;
use crate::catalog::safety::{CallPolicy, Scope};
use crate::catalog::{ItemKind, Tool};
use crate::engine::Engine;
use crate::engine::progress::Progress;
use crate::load::Settings;
use crate::report::Area;

pub async fn seek(engine: &Engine, plan: &Plan, offered: &[Arc<Tool>]) {
    let scope = &plan.scope;
    let chooses_calls =
        plan.runs(Area::Robustness) || plan.probes() || plan.load.as_ref().is_some_and(Settings::needs_discovery);
    if !engine.sanitiser.exposed || !chooses_calls || scope.agreed.get().is_some() {
        return;
    }
    let (mut tools, mut left_out) = (Vec::new(), Vec::new());
    for tool in offered.iter().filter(|tool| tool.kind == ItemKind::Tool && scope.selects(tool)) {
        let name = tool.name.clone();
        match scope.policy(tool, false) {
            CallPolicy::Skipped(reason) => left_out.push((name, Scope::risk(tool).unwrap_or(reason))),
            CallPolicy::RateLimited if plan.is_load_alone() => left_out.push((name, "it may cost money".to_owned())),
            _ => tools.push(name),
        }
    }
    let mut agreed = HashSet::new();
    if let Some(ask) = scope.ask
        && !left_out.is_empty()
    {
        engine.announce(Progress::Asking { left_out: left_out.clone() });
        if ask(left_out.len()).await {
            agreed.extend(left_out.iter().map(|(name, _)| name.clone()));
            tools.extend(left_out.drain(..).map(|(name, _)| name));
        }
    }
    scope.agreed.set(agreed).ok();
    engine.announce(Progress::Uncontained { tools, left_out: left_out.len() });
}
