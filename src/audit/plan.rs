//! What the user asked of an audit.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::catalog::generate::Supplied;
use crate::catalog::safety::{CallPolicy, Scope};
use crate::catalog::{ItemKind, Tool};
use crate::checks::registry::Ignore;
use crate::engine::experiment::CALLS_NEEDED;
use crate::engine::{Effort, Limits};
use crate::protocol::client::Revision;
use crate::report::Area;
use crate::sandbox::{AllowedHost, Isolation};

/// Some conformance checks judge calls, so a few are made even when robustness is left out.
const CASES_FOR_CONFORMANCE: usize = 19;
/// An experiment makes many calls, so a user who asks for fewer cases than this gets none.
const CASES_FOR_EXPERIMENTS: usize = 20;
const LINGER: Duration = Duration::from_millis(750);

#[derive(Clone)]
pub struct Plan {
    /// Detected when `None`.
    pub revision: Option<Revision>,
    pub fixture: Option<PathBuf>,
    pub scope: Scope,
    /// For a server that we launch.
    pub isolation: Isolation,
    pub allowed_net: Vec<AllowedHost>,
    pub supplied: Vec<Supplied>,
    pub seed: u64,
    pub cases: Option<usize>,
    pub limits: Limits,
    pub startup: Duration,
    pub ignores: Vec<Ignore>,
    /// In percent of the selected tools.
    pub min_reach: u8,
    pub sections: Vec<Area>,
    /// Look at the definitions, and call nothing.
    pub lint_only: bool,
    pub load: Option<crate::load::Settings>,
    /// By tool, how much of a rate-limited allowance belongs to another launch.
    pub held_back: BTreeMap<String, usize>,
}

impl Plan {
    /// `mcp-audit load`, which has no section but its own.
    pub(super) fn is_load_alone(&self) -> bool {
        self.sections.is_empty()
    }

    pub(super) fn runs(&self, section: Area) -> bool {
        self.sections.contains(&section) && !(self.lint_only && section == Area::Robustness)
    }

    pub(super) fn probes(&self) -> bool {
        self.runs(Area::Conformance) && !self.lint_only
    }

    /// Whether the server may run several times at once. Not with `--max-calls`: instances would race for the calls,
    /// and a seed would no longer give the same run.
    pub(super) fn is_parallel(&self) -> bool {
        self.limits.max_calls.is_none() && self.runs(Area::Robustness)
    }

    pub(super) fn effort(&self) -> Effort {
        let is_full = self.sections.contains(&Area::Robustness) || self.is_load_alone();
        // These make calls beyond a tool's cases, so a user who has set their number gets none.
        let is_default = is_full && self.cases.is_none();
        Effort {
            cases: if is_full { self.cases } else { self.cases.or(Some(CASES_FOR_CONFORMANCE)) },
            experiments: (is_full || self.cases.is_some()) && self.against_experiments(self.limits.max_calls).is_none(),
            leak_checks: is_default,
            wire_probes: is_default,
            worker: is_default && self.is_parallel(),
            linger: if is_default { LINGER } else { LINGER / 3 },
        }
    }

    /// The flag that rules out experiments when this many calls are left.
    pub(super) fn against_experiments(&self, calls_left: Option<usize>) -> Option<String> {
        if self.cases.is_some_and(|cases| cases < CASES_FOR_EXPERIMENTS) {
            return Some(format!("--cases is under {CASES_FOR_EXPERIMENTS}"));
        }
        (calls_left? < CALLS_NEEDED).then(|| format!("--max-calls leaves fewer than {CALLS_NEEDED} calls"))
    }

    /// The calls that a rate-limited tool may get; `None` if `--cases` has lifted the cap.
    pub(super) fn allowance(&self, tool: &Tool) -> Option<usize> {
        let all =
            if tool.kind == ItemKind::Tool { CallPolicy::RATE_LIMITED_CALLS } else { CallPolicy::RATE_LIMITED_READS };
        self.cases.is_none().then(|| all.saturating_sub(self.held_back.get(&tool.name).copied().unwrap_or_default()))
    }
}
