//! `--dry-run`: the phases of an audit, what it would call, and how often.

use super::phases::Phase;
use super::{Audit, AuditError, inventory, load};
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::engine::ToolState;
use crate::fuzz::{FEWEST_CASES, MOST_CASES};
use crate::report::Area;

pub async fn rehearse(audit: &mut Audit) -> Result<(), AuditError> {
    audit.ended = Some("this was a dry run".to_owned());
    let offered = audit.list().await?;
    inventory::give_policies(&mut audit.engine, &audit.plan, &offered);
    load::check(audit)
}

/// Each tool's name, call policy and number of calls.
pub fn budgets(audit: &Audit) -> Vec<Vec<String>> {
    let (is_load_alone, cases) = (audit.plan.is_load_alone(), audit.engine.effort.cases);
    let full = match cases {
        _ if is_load_alone => "the load, if a call works".to_owned(),
        Some(cases) => cases.to_string(),
        None => format!("{FEWEST_CASES} to {MOST_CASES}"),
    };
    let row = |state: &ToolState| {
        let (policy, calls) = match &state.policy {
            CallPolicy::Contained => ("contained", full.clone()),
            CallPolicy::Allowed => ("allowed by you", full.clone()),
            CallPolicy::Open => ("read-only", full.clone()),
            CallPolicy::RateLimited if is_load_alone => ("skipped", format!("0: {}", load::RATE_LIMITED)),
            CallPolicy::RateLimited => (
                "read-only, rate-limited",
                format!("{}, at most 5 a second", cases.unwrap_or(CallPolicy::RATE_LIMITED_CALLS)),
            ),
            CallPolicy::Skipped(reason) => ("skipped", format!("0: {reason}")),
        };
        [&state.tool.name, policy, &calls].map(|cell| audit.presentable(cell)).into()
    };
    audit.engine.tools.iter().filter(|state| state.tool.kind == ItemKind::Tool).map(row).collect()
}

/// Each phase, and whether it would run.
pub fn phases(Audit { plan, engine, .. }: &Audit) -> Vec<Vec<String>> {
    let (phases, effort) = (plan.phases(), engine.effort);
    let (calls, left_out) = (phases.contains(&Phase::Calls), "left out".to_owned());
    let because = |reason: String| if calls && plan.runs(Area::Robustness) { reason } else { left_out.clone() };
    let by_cases = because("--cases is given".to_owned());
    let too_few = plan.against_experiments(plan.limits.max_calls).unwrap_or_default();
    let wire =
        if effort.wire_probes { "they need a command, or --include-writes".to_owned() } else { by_cases.clone() };
    let rows = [
        ("definitions", true, String::new()),
        ("calls", calls, left_out.clone()),
        ("experiments", calls && effort.experiments, because(too_few)),
        ("leak checks", calls && effort.leak_checks, by_cases),
        ("wire probes", calls && effort.wire_probes && engine.sanitiser.allows_costly, because(wire)),
        ("conformance probes", phases.contains(&Phase::Probes), left_out.clone()),
        ("load", plan.load.is_some(), "add --load".to_owned()),
    ];
    rows.map(|(name, runs, why)| vec![name.to_owned(), if runs { "yes".to_owned() } else { format!("no: {why}") }])
        .into()
}
