//! Calls that succeed in this order, the later ones with ids from the earlier.

use std::sync::Arc;

use serde_json::Value;

use super::stage::{Answer, Outgoing};
use crate::catalog::Tool;
use crate::catalog::generate::harvest;
use crate::engine::observer::text_of;
use crate::engine::{self, Step};
use crate::util::json;

#[derive(Clone)]
pub struct Sequence(pub Vec<KnownCall>);

#[derive(Clone)]
pub struct KnownCall {
    pub tool: Arc<Tool>,
    /// May hold captures.
    pub arguments: Option<Value>,
    /// The argument that is new each time: a name that cannot be used twice, or text that comes back in the reply.
    pub slot: Option<String>,
}

/// One pass through a sequence.
pub struct Pass<'a> {
    calls: &'a [KnownCall],
    made: Vec<Step>,
}

impl Sequence {
    pub fn of(steps: &[Step]) -> Self {
        let calls = steps.iter().zip(engine::record(steps));
        Self(
            calls
                .map(|(step, stored)| KnownCall { tool: step.tool.clone(), arguments: stored.arguments, slot: None })
                .collect(),
        )
    }

    /// The name of the last tool, for which the earlier calls prepare.
    pub fn name(&self) -> &str {
        self.0.last().map_or("", |call| &call.tool.name)
    }

    pub fn reads_only(&self) -> bool {
        self.0.iter().all(|call| call.tool.reads_only())
    }

    pub fn begin(&self) -> Pass<'_> {
        Pass { calls: &self.0, made: Vec::new() }
    }
}

impl KnownCall {
    /// The arguments with the slot made unique, and the mark that does so.
    pub fn varied(&self, arguments: &Value, serial: usize) -> Option<(Value, Option<String>)> {
        let slot = self.slot.as_deref()?;
        let (value, mark) = engine::vary(arguments.pointer(slot)?, serial)?;
        Some((json::replaced(arguments, slot, value)?, mark))
    }
}

impl Pass<'_> {
    /// How many calls have been answered.
    pub fn done(&self) -> usize {
        self.made.len()
    }

    /// `None` at the end, or if an earlier call did not give what this one needs.
    pub fn next(&self, serial: usize) -> Option<Outgoing> {
        let call = self.calls.get(self.done())?;
        let arguments = match &call.arguments {
            Some(stored) if self.done() > 0 => Some(engine::resolve(&call.tool, stored, &self.made).ok()?),
            stored => stored.clone(),
        };
        Some(match arguments.as_ref().and_then(|arguments| call.varied(arguments, serial)) {
            Some((arguments, mark)) => Outgoing { mark, ..Outgoing::call(&call.tool, Some(arguments)) },
            None => Outgoing::call(&call.tool, arguments),
        })
    }

    pub fn heard(&mut self, answer: &Answer) {
        let Some(call) = self.calls.get(self.done()) else { return };
        let step = Step::new(&call.tool, None);
        if let Some(result) = answer.exchange.result()
            && self.done() + 1 < self.calls.len()
        {
            step.yields.get_or_init(|| harvest(&text_of(&answer.exchange), result));
        }
        self.made.push(step);
    }
}
