//! What the evals saw a server do: the rest of the pass goes on from there.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::catalog::Tool;
use crate::engine::{Candidate, Observed, Step, Verdict};
use crate::protocol::client::Greeting;
use crate::protocol::target::Target;
use crate::report::{RecordedCall, ToolReport, ToolStatus};

const WORKED_PER_TOOL: usize = 4;
const CANDIDATES: usize = 200;

/// All instances of one command or URL.
#[derive(Clone)]
pub struct Traffic {
    pub target: Target,
    pub greeting: Greeting,
    pub tools: Vec<Arc<Tool>>,
    pub uses: BTreeMap<String, Uses>,
    /// To be confirmed as the fuzzer's are. Their calls have `{{fixture}}` for the instance's folder.
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Default)]
pub struct Uses {
    pub calls: usize,
    pub successes: usize,
    /// Arguments that succeeded, with `{{fixture}}` for the instance's folder.
    pub worked: Vec<Value>,
}

impl Traffic {
    pub fn new(target: Target, greeting: Greeting) -> Self {
        Self { target, greeting, tools: Vec::new(), uses: BTreeMap::new(), candidates: Vec::new() }
    }

    /// A file may add variables or headers to the server that it is given; it is the same server.
    pub fn is_of(&self, target: &Target) -> bool {
        match (&self.target, target) {
            (Target::Command(a), Target::Command(b)) => (&a.program, &a.arguments) == (&b.program, &b.arguments),
            (Target::Remote(a), Target::Remote(b)) => a.url == b.url,
            _ => false,
        }
    }

    pub fn count(&mut self, call: &Step, observed: &Observed) {
        let uses = self.uses.entry(call.tool.name.clone()).or_default();
        uses.calls += 1;
        if observed.verdict == Verdict::Success {
            uses.successes += 1;
            let is_wanted = |arguments: &Value| uses.worked.len() < WORKED_PER_TOOL && !uses.worked.contains(arguments);
            let wanted = call.arguments.clone().filter(|arguments| observed.was_valid && is_wanted(arguments));
            uses.worked.extend(wanted);
        }
    }

    pub fn keep(&mut self, candidate: Candidate) {
        if self.candidates.len() < CANDIDATES {
            self.candidates.push(candidate);
        }
    }

    pub fn report(&self, tool: &Tool) -> ToolReport {
        let unused = Uses::default();
        let Uses { calls, successes, worked } = self.uses.get(&tool.name).unwrap_or(&unused);
        let (status, reason) = match (calls, successes) {
            (0, _) => (ToolStatus::Skipped, Some("no eval called it; add a test that does")),
            (_, 0) => (ToolStatus::NotReached, Some("no eval's call of it succeeded; add a test in which one does")),
            _ => (ToolStatus::Audited, None),
        };
        let example = worked
            .iter()
            .take(1)
            .map(|arguments| RecordedCall { tool: tool.name.clone(), arguments: Some(arguments.clone()) });
        ToolReport {
            name: tool.name.clone(),
            calls: *calls,
            successes: *successes,
            status,
            reason: reason.map(str::to_owned),
            example: example.collect(),
            schemas: tool.schemas(),
        }
    }
}
