//! Runs every rule over a stream of events.

use std::collections::HashMap;
use std::sync::Arc;

use super::failure_text::Memory;
use super::{Call, Observation, Suspicion, Verdict};
use crate::catalog::Tool;
use crate::client::{Event, Exchange};
use crate::json;

#[derive(Default)]
pub struct Watch {
    tools: HashMap<String, Arc<Tool>>,
    memory: Memory,
    written: usize,
}

/// The judged reply to one call.
pub struct Observed {
    pub exchange: Arc<Exchange>,
    pub verdict: Verdict,
    pub text: String,
    pub signature: String,
    pub was_valid: bool,
}

impl Watch {
    pub fn know(&mut self, tools: &[Arc<Tool>]) {
        self.tools.extend(tools.iter().map(|tool| (tool.name.clone(), tool.clone())));
    }

    /// What the rules make of a definition.
    pub fn review(tool: &Tool) -> Vec<Suspicion> {
        suspicions(&Observation::Listed(tool)).collect()
    }

    /// Adds what the rules suspect to `raised`. Returns the verdict if the event is a tool call.
    pub fn observe(&mut self, event: &Event, raised: &mut Vec<Suspicion>) -> Option<Observed> {
        let observation = match event {
            Event::Stray(stray) => Observation::Stray(stray),
            Event::Closed(closure) => Observation::Closed(closure),
            Event::Exchange(exchange) => match self.tool_called_in(exchange) {
                Some(tool) => return Some(self.observe_call(&tool, exchange, raised)),
                None => Observation::Exchange(exchange),
            },
        };
        raised.extend(suspicions(&observation));
        None
    }

    fn tool_called_in(&self, exchange: &Exchange) -> Option<Arc<Tool>> {
        let name = json::text(&exchange.request()["params"]["name"]);
        self.tools.get(name).filter(|_| exchange.method() == "tools/call").cloned()
    }

    fn observe_call(&mut self, tool: &Tool, exchange: &Arc<Exchange>, raised: &mut Vec<Suspicion>) -> Observed {
        let call = Call::judge(tool, exchange, &self.memory, self.written);
        raised.extend(suspicions(&Observation::Call(&call)));
        self.memory.learn(&call);
        if !tool.reads_only() {
            self.written += json::strings(call.arguments).iter().map(|text| text.len() + 32).sum::<usize>();
        }
        let (signature, was_valid) = (call.signature(), call.violation.is_none());
        Observed { exchange: exchange.clone(), verdict: call.verdict, text: call.text, signature, was_valid }
    }
}

fn suspicions<'a>(observation: &'a Observation) -> impl Iterator<Item = Suspicion> + 'a {
    super::all().filter_map(|rule| (rule.watch)(observation))
}

#[cfg(test)]
mod tests;
