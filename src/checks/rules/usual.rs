use super::{denial, sharing};
use crate::engine::{Causes, Proof, Rule};
use crate::report::{Area, Severity};

/// What a rule need not spell out.
pub const USUAL: Rule = Rule {
    id: "",
    section: Area::Robustness,
    severity: Severity::Error,
    summary: "",
    harm: "",
    fix: "",
    sources: &[],
    causes: Causes::One,
    notes_per_tool: usize::MAX,
    proof: Proof::Call,
    observe: |_| None,
    regroup: |_, _| false,
    refine: denial::excuse_failure,
    conclude: |_, _| {},
    shared_cause: |candidate, _| sharing::notes_or(candidate, None),
};
