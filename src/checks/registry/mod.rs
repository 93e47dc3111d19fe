//! Every rule that a report can name: those of robustness, the conformance checks and the lints.

mod ignore;

use std::sync::LazyLock;

pub use ignore::Ignore;

use crate::checks::conformance;
use crate::checks::lints;
use crate::checks::rules;
use crate::engine::experiment::Experiment;
use crate::engine::{Observer, Proof, Rule};
use crate::report::Area;
use crate::util::text::nearest;

pub fn of(section: Area) -> Vec<&'static Rule> {
    match section {
        Area::Robustness => rules::ROBUSTNESS.to_vec(),
        Area::Conformance => conformance::rules().iter().collect(),
        Area::Compatibility => lints::rules(),
    }
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    static ALL: LazyLock<Vec<&Rule>> = LazyLock::new(|| Area::ALL.into_iter().flat_map(of).collect());
    ALL.iter().copied()
}

#[derive(Debug, thiserror::Error)]
#[error("there is no rule `{given}`; the nearest is `{nearest}`, and `mcp-audit explain` lists them all")]
pub struct UnknownRule {
    given: String,
    nearest: &'static str,
}

pub fn find(id: &str) -> Result<&'static Rule, UnknownRule> {
    all().find(|rule| rule.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
        let nearest = nearest(id, all().map(|rule| rule.id));
        UnknownRule { given: id.to_owned(), nearest: nearest.unwrap_or_default() }
    })
}

/// An observer with every rule that looks at single events. Conformance has its own monitor.
pub fn observer() -> Observer {
    Observer::new([rules::ROBUSTNESS, &lints::rules()].concat())
}

pub fn experiments() -> impl Iterator<Item = &'static dyn Experiment> {
    rules::ROBUSTNESS.iter().filter_map(|rule| match rule.proof {
        Proof::Experiment(experiment) => Some(experiment),
        _ => None,
    })
}
