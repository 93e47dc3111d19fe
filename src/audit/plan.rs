//! What the user asked of an audit.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::catalog::generate::Supplied;
use crate::catalog::safety::Scope;
use crate::checks::registry::Ignore;
use crate::fuzz::Limits;
use crate::protocol::client::Revision;
use crate::report::Area;
use crate::sandbox::containment::{AllowedHost, Isolation};

const CASES_FOR_CONFORMANCE: usize = 19;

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
    /// By tool, how much of a metered allowance belongs to another launch.
    pub held_back: BTreeMap<String, usize>,
}

impl Plan {
    /// `mcp-audit load`, which has no section but its own.
    pub(super) fn is_load_alone(&self) -> bool {
        self.sections.is_empty()
    }

    /// Some conformance checks judge calls, so a few are made even when robustness is left out.
    pub(super) fn cases_to_make(&self) -> Option<usize> {
        let is_full = self.sections.contains(&Area::Robustness) || self.is_load_alone();
        self.cases.or((!is_full).then_some(CASES_FOR_CONFORMANCE))
    }
}
