//! Turns stored calls into safe steps, and makes those that must come first.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Obstacle, Replayer};
use crate::catalog::safety::CallPolicy;
use crate::catalog::{Role, Tool};
use crate::engine::{Observed, Verdict};
use crate::engine::{Step, resolve};
use crate::report::RecordedCall;
use crate::util::json;
use crate::util::secrets::MASK;

/// The calls made so far on one instance.
#[derive(Default)]
pub(super) struct Script {
    pub made: Vec<Step>,
    /// How these calls differed from the audit's. If set, a fault that appears still counts, but its absence proves
    /// nothing.
    pub obstacle: Option<Obstacle>,
}

impl Replayer<'_> {
    /// Starts a fresh instance and makes the `before` calls, unless one of them or of `later` may not be made.
    pub(super) async fn begin(&mut self, before: &[RecordedCall], later: &[&RecordedCall]) -> Result<Script, Obstacle> {
        before.iter().chain(later.iter().copied()).try_for_each(|call| self.permitted(call).map(drop))?;
        self.audit.engine.prelude.steps.clear();
        self.audit.engine.restart().await?;
        self.proceed(before).await
    }

    /// Makes the calls on the instance as it is.
    pub(super) async fn proceed(&mut self, before: &[RecordedCall]) -> Result<Script, Obstacle> {
        let mut script = Script::default();
        for call in before {
            let step = self.step(call, &mut script)?;
            let verdict = self.verdict_of(&step).await?;
            if verdict != Verdict::Success {
                script
                    .obstacle
                    .get_or_insert(Obstacle::EarlierCall { tool: call.tool.clone(), verdict: verdict.title() });
            }
            script.made.push(step);
        }
        Ok(script)
    }

    pub(super) async fn verdict_of(&mut self, step: &Step) -> Result<Verdict, Obstacle> {
        Ok(self.observe(step).await?.verdict)
    }

    pub(super) async fn observe(&mut self, step: &Step) -> Result<Observed, Obstacle> {
        let engine = &mut self.audit.engine;
        let observed = engine.call_live(step, engine.limits.timeout).await?;
        observed.ok_or_else(|| Obstacle::RateLimited(step.tool.name.clone()))
    }

    /// The sanitiser comes last, so that a report cannot get a value past it by having the server echo it into a capture.
    pub(super) fn step(&self, call: &RecordedCall, script: &mut Script) -> Result<Step, Obstacle> {
        let tool = self.permitted(call)?;
        let expanded = call.arguments.as_ref().map(|arguments| self.audit.placeholders().expand_value(arguments));
        let wanted = expanded.map(|arguments| resolve(&tool, &arguments, &script.made)).transpose();
        let wanted =
            wanted.map_err(|missing| script.obstacle.clone().unwrap_or(Obstacle::MissingCapture(missing.0)))?;
        let step = Step::sanitised(&self.audit.engine.sanitiser, &tool, wanted.clone());
        if is_altered(&tool, &wanted.unwrap_or_default(), step.arguments.as_ref().unwrap_or(&Value::Null)) {
            script.obstacle.get_or_insert(Obstacle::Altered(call.tool.clone()));
        }
        Ok(step)
    }

    fn permitted(&self, call: &RecordedCall) -> Result<Arc<Tool>, Obstacle> {
        let (tool, name) = (self.tool(&call.tool)?, call.tool.clone());
        let arguments = call.arguments.as_ref();
        if let CallPolicy::Skipped(why) = self.audit.plan.scope.policy(&tool, self.is_inside()) {
            Err(Obstacle::CallPolicy { tool: name, why })
        } else if arguments.is_some_and(|arguments| arguments.to_string().contains(MASK)) {
            Err(Obstacle::Redacted(name))
        } else if tool.input().is_err() || arguments.is_some_and(|given| !given.is_object() && *given != json!([])) {
            // The sanitiser knows a value by its location in the schema.
            Err(Obstacle::Unguardable(name))
        } else {
            Ok(tool)
        }
    }
}

/// A port is the mock web's, which differs in every run.
fn is_altered(tool: &Tool, wanted: &Value, sent: &Value) -> bool {
    json::nodes(sent).into_iter().any(|(pointer, value)| {
        let is_same = match wanted.pointer(&pointer) {
            Some(Value::Object(_) | Value::Array(_)) => true,
            stored => stored == Some(value),
        };
        !is_same && tool.role(&pointer) != Role::Port
    })
}
