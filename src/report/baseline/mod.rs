//! How a report differs from an earlier one that the user has accepted.

mod evals;
mod findings;
mod schema;

use serde_json::Value;

use super::{
    Baseline, BaselineState, BreakingChange, ComparedEval, EvalState, EvalTest, Finding, Report, Schemas, Severity,
    TestStatus, ToolStatus,
};
use crate::util::text::{clip, count, listed};

pub const BROKEN_TOOL_ID: &str = "broken-tool";

/// Of the broken tools, in the gate's reason.
const NAMES_SHOWN: usize = 5;
const NAME_LENGTH: usize = 60;
/// A larger schema is not stored, so that a report stays readable as a baseline.
const LARGEST_SCHEMA: usize = 256 << 10;

impl Schemas {
    pub fn of(definition: &Value) -> Option<Self> {
        let (input, output) = (definition.get("inputSchema")?, &definition["outputSchema"]);
        let fits = [input, output].iter().all(|schema| schema.to_string().len() <= LARGEST_SCHEMA);
        fits.then(|| Self { input: input.clone(), output: output.clone() })
    }
}

impl Baseline {
    pub fn evals_that_are(&self, state: EvalState) -> impl Iterator<Item = &ComparedEval> {
        self.evals.iter().filter(move |eval| eval.state == state)
    }

    /// Whether this test failed in the baseline too.
    pub fn knows(&self, test: &EvalTest) -> bool {
        let key = (&test.name, &test.file, &test.session, &test.agent);
        self.evals_that_are(EvalState::Known).any(|eval| (&eval.name, &eval.file, &eval.session, &eval.agent) == key)
    }
}

impl Finding {
    /// Whether the baseline has it as it is.
    pub fn is_known(&self) -> bool {
        matches!(self.baseline_state, Some(BaselineState::Known | BaselineState::Replayed))
    }
}

impl Report {
    /// What fails the gate under a baseline, each kind counted.
    pub(super) fn newly_wrong(&self, baseline: &Baseline) -> Vec<String> {
        let errors = self.findings.iter().filter(|finding| finding.severity == Severity::Error && !finding.is_known());
        let (broken, errors): (Vec<_>, Vec<_>) = errors.partition(|finding| finding.rule == BROKEN_TOOL_ID);
        let names: Vec<_> =
            broken.iter().flat_map(|finding| &finding.tool).map(|name| clip(name, NAME_LENGTH)).collect();
        let broken = (!broken.is_empty())
            .then(|| format!("{} ({})", count(broken.len(), "broken tool"), listed(&names, NAMES_SHOWN)));
        let misses_its_rate = self.sections.evals.as_ref().is_some_and(|evals| evals.unexcused(TestStatus::Failed) > 0);
        let kinds = [
            (errors.len(), "new error"),
            (if misses_its_rate { baseline.evals_that_are(EvalState::New).count() } else { 0 }, "newly failed eval"),
            (baseline.breaking_changes.len(), "breaking change"),
        ];
        let counted = kinds.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
        broken.into_iter().chain(counted).collect()
    }

    /// Among the `earlier` report's tools that `is_selected` takes. This report must list every tool.
    pub fn breaking_changes(&self, earlier: &Self, is_selected: impl Fn(&str) -> bool) -> Vec<BreakingChange> {
        // Of two tools with one name, the first is the one that is called.
        let listed: std::collections::HashMap<_, _> = self.tools.iter().rev().map(|tool| (&tool.name, tool)).collect();
        let mut changes = Vec::new();
        for old in earlier.tools.iter().filter(|tool| is_selected(&tool.name)) {
            let messages = match listed.get(&old.name).map(|new| old.schemas.as_ref().zip(new.schemas.as_ref())) {
                Some(Some((old, new))) => schema::breaks(old, new),
                Some(None) => Vec::new(),
                None => vec!["the tool was removed".to_owned()],
            };
            changes.extend(messages.into_iter().map(|message| BreakingChange { tool: old.name.clone(), message }));
        }
        changes
    }

    /// Whether the `earlier` report tested something that this one did not.
    pub fn is_narrower_than(&self, earlier: &Self) -> bool {
        let ran = self.sections.scores();
        let is_uncalled = |name: &str| self.tools.iter().any(|tool| tool.name == name && tool.calls == 0);
        let is_unreached =
            |name: &str| self.tools.iter().any(|tool| tool.name == name && tool.status != ToolStatus::Audited);
        earlier.sections.scores().iter().any(|(section, _)| ran.iter().all(|(own, _)| own != section))
            || earlier.tools.iter().any(|tool| tool.calls > 0 && is_uncalled(&tool.name))
            || earlier.tools.iter().any(|tool| tool.status == ToolStatus::Audited && is_unreached(&tool.name))
            || self.baseline.iter().any(|baseline| baseline.evals_that_are(EvalState::Unchecked).next().is_some())
    }
}
