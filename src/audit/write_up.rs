//! Makes the report of an audit from its parts.

use super::{Audit, load};
use crate::catalog::ItemKind;
use crate::protocol::client::Greeting;
use crate::report::{Area, Reach, Report, Section, Sections, ServerInfo};

pub async fn report(audit: &mut Audit, interrupted: bool) -> Option<Report> {
    let Audit { engine, plan, conformance, lints, .. } = &*audit;
    let (greeting, is_locked_out) = (audit.inventory.greeting.as_ref()?, conformance.is_locked_out());
    let ended = if interrupted { Some("the run was interrupted") } else { audit.ended.as_deref() };
    let (mut findings, section) = conformance.findings(engine, plan, greeting);
    findings.extend(lints.iter().flatten().cloned());
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let reports = |is_wanted: fn(&ItemKind) -> bool| {
        let wanted = engine.tools.iter().filter(|state| is_wanted(&state.tool.kind));
        wanted.map(|state| state.report(engine.budget.tally(&state.tool), ended)).collect()
    };
    let left_out = engine.tools.iter().filter(|state| !plan.scope.selects(&state.tool));
    let reach = Reach { minimum: plan.min_reach, left_out: left_out.map(|state| state.tool.name.clone()).collect() };
    let mut report = Report {
        contained: audit.is_contained(),
        reach: (plan.runs(Area::Robustness) && !is_locked_out).then_some(reach),
        locked_out: Some(is_locked_out),
        tools: reports(|kind| *kind == ItemKind::Tool),
        prompts: reports(|kind| matches!(kind, ItemKind::Prompt(_))),
        resources: reports(|kind| matches!(kind, ItemKind::Resource(_))),
        sections: Sections {
            robustness: plan.runs(Area::Robustness).then(Section::default),
            conformance: section,
            compatibility: lints.as_ref().map(|_| Section::default()),
            ..Sections::default()
        },
        notices: audit.notices.clone(),
        interrupted,
        duration_ms: audit.began.elapsed().as_millis() as u64,
        ..Report::new(ServerInfo::from(greeting), plan.seed)
    };
    findings.into_iter().for_each(|finding| report.file(finding, &plan.ignores));
    if let Some(run) = audit.load.take() {
        load::add_to(&mut report, run, &audit.plan).await;
    }
    report.rewrite_text(&|text| audit.presentable(text));
    if is_locked_out {
        (report.sections.robustness, report.tested_nothing) = (None, true);
    } else {
        report.tally();
    }
    Some(report)
}

impl From<&Greeting> for ServerInfo {
    fn from(greeting: &Greeting) -> Self {
        let Greeting { name, version, protocol_version, transport, .. } = greeting.clone();
        Self { name, version, protocol_version, transport: transport.into() }
    }
}
