//! Every conformance check fails on a server that breaks it and passes on that server's healthy twin.

mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock};

use serde::Deserialize;

use crate::common::{Listening, Report, Run, faulty, side_by_side};
use table::TABLE;

const NOV_2024: &str = "2024-11-05";
const MAR_2025: &str = "2025-03-26";
const JUN_2025: &str = "2025-06-18";
const NOV_2025: &str = "2025-11-25";
const JUL_2026: &str = "2026-07-28";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wire {
    Stdio,
    Json,
    Stream,
    Sse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Setup {
    revision: &'static str,
    wire: Wire,
    /// Whether the server uses the optional parts of the protocol.
    full: bool,
    /// One tool is enough for most checks, and takes a third of the time.
    tools: &'static str,
}

const fn on(revision: &'static str, wire: Wire) -> Setup {
    Setup { revision, wire, full: true, tools: "divide" }
}

impl Setup {
    const fn with_every_tool(self) -> Self {
        Self { tools: "*", ..self }
    }

    fn audit(self, server_flags: &str) -> Audit {
        let transport = match self.wire {
            Wire::Stdio => "",
            Wire::Json => "--transport http",
            Wire::Stream => "--transport http --stream",
            Wire::Sse => "--transport sse",
        };
        let full = if self.full { "--full" } else { "" };
        let revision = format!("--protocol {}", self.revision);
        let command = faulty(&format!("{transport} {full} {revision} {server_flags}"));
        let listening = (self.wire != Wire::Stdio).then(|| Listening::start(&command));
        let server = listening.as_ref().map_or(&command, |server| &server.url);
        Audit::of(server, &format!("--only conformance {revision} --tool {}", self.tools))
    }

    fn broken(self, check: &str) -> Audit {
        self.audit(&format!("--break {check}"))
    }

    /// Audited once, whichever tests ask for it.
    fn healthy(self) -> &'static Audit {
        static AUDITS: Mutex<BTreeMap<Setup, &OnceLock<Audit>>> = Mutex::new(BTreeMap::new());
        let audit = *AUDITS.lock().unwrap().entry(self).or_insert_with(|| Box::leak(Box::default()));
        audit.get_or_init(|| self.audit(""))
    }
}

struct Audit {
    report: Report,
    section: Section,
}

#[derive(Debug, Deserialize)]
struct Section {
    score: u8,
    checks: Vec<Check>,
    revisions: Vec<Revision>,
    upgrade: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct Check {
    id: String,
    level: String,
    status: String,
    reason: Option<String>,
    reported_as: Option<String>,
}

#[derive(Debug, Deserialize)]
struct Revision {
    revision: String,
    support: String,
    passed: Vec<String>,
    failed: Vec<String>,
}

impl Audit {
    fn of(server: &str, flags: &str) -> Self {
        // Without --include-writes, prompts and resources are paced, and a URL gets no damaged frames.
        let run = Run::audit(server).uncontained().flags("--include-writes --cases 20 --timeout 1s --threshold 0");
        let report = run.flags(flags).exits(0).report();
        Self { section: Section::deserialize(&report.sections["conformance"]).unwrap(), report }
    }

    fn check(&self, id: &str) -> &Check {
        self.section.checks.iter().find(|check| check.id == id).unwrap_or_else(|| panic!("{id} is not listed"))
    }

    fn checks_that_are(&self, status: &str) -> Vec<&str> {
        self.section.checks.iter().filter(|check| check.status == status).map(|check| &*check.id).collect()
    }

    fn revision(&self, date: &str) -> &Revision {
        self.section.revisions.iter().find(|row| row.revision == date).unwrap()
    }

    /// A complaint, unless the check has this status.
    fn unless(&self, id: &str, status: &str) -> Option<String> {
        let check = self.check(id);
        (check.status != status).then(|| format!("{id} is {} instead of {status}: {:?}", check.status, check.reason))
    }
}

/// Fails with all of the complaints at once.
fn examine<T: Send>(items: impl IntoIterator<Item = T>, complaints_about: impl Fn(T) -> Vec<String> + Sync) {
    let complaints = side_by_side(items, complaints_about).concat();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn every_check_fails_on_its_break_and_passes_on_the_twin() {
    examine(TABLE, |&(id, setup)| {
        setup.healthy().unless(id, "passed").into_iter().chain(setup.broken(id).unless(id, "failed")).collect()
    });
}

#[test]
fn the_table_has_every_check() {
    let listed = on(NOV_2025, Wire::Stdio).healthy().section.checks.iter().map(|check| &*check.id);
    let listed: BTreeSet<_> = listed.filter(|id| !id.starts_with("auth-")).collect();
    let rows: BTreeSet<_> = TABLE.iter().map(|(id, _)| *id).collect();
    assert_eq!(listed.symmetric_difference(&rows).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn a_healthy_server_fails_nothing_on_any_revision_or_transport() {
    let mut setups = vec![on(NOV_2024, Wire::Stdio), on(NOV_2024, Wire::Sse)];
    for revision in [MAR_2025, JUN_2025, NOV_2025, JUL_2026] {
        setups.extend([Wire::Stdio, Wire::Json, Wire::Stream].map(|wire| on(revision, wire)));
    }
    setups.extend([NOV_2025, JUL_2026].map(|revision| Setup { full: false, ..on(revision, Wire::Stdio) }));
    examine(setups, |setup| {
        let Audit { report, section } = setup.with_every_tool().healthy();
        let unexplained = |check: &Check| check.status == "not-applicable" && check.reason.is_none();
        let checks = section.checks.iter().filter(|check| check.status == "failed" || unexplained(check));
        let findings = report.serious().into_iter().map(|finding| format!("{setup:?}: {finding:?}"));
        checks.map(|check| format!("{setup:?}: {check:?}")).chain(findings).collect()
    });
}

#[test]
fn a_failed_must_is_an_error_that_costs_a_tenth() {
    let audit = on(NOV_2025, Wire::Stdio).with_every_tool().broken("completion-limit");
    assert_eq!(audit.checks_that_are("failed"), ["completion-limit"]);
    assert_eq!((&*audit.check("completion-limit").level, audit.section.score), ("MUST", 90));
    audit.report.only("completion-limit", "error");
}

#[test]
fn a_failed_should_is_a_warning_that_costs_a_hundredth() {
    let audit = on(NOV_2025, Wire::Stdio).with_every_tool().broken("prompt-unknown");
    assert_eq!(audit.checks_that_are("failed"), ["prompt-unknown"]);
    assert_eq!((&*audit.check("prompt-unknown").level, audit.section.score), ("SHOULD", 99));
    audit.report.only("prompt-unknown", "warning");
}

#[test]
fn a_failure_on_an_older_revision_alone_is_a_note() {
    let audit =
        Audit::of(&faulty(&format!("--protocol {NOV_2025} --protocol {JUL_2026} --break ping")), "--only conformance");
    audit.report.assert_clean();
    audit.report.only("ping", "note");
    assert_eq!(audit.section.score, 100);
    let (older, newest) = (audit.revision(NOV_2025), audit.revision(JUL_2026));
    assert_eq!((&*older.support, &*newest.support), ("spoken", "scored"));
    assert_eq!(older.failed, ["ping"]);
    assert!(newest.failed.is_empty() && newest.passed.contains(&"discover".to_owned()), "{newest:#?}");
    assert_eq!(audit.revision(JUN_2025).support, "not-spoken");
}

#[test]
fn an_overlap_is_reported_once_by_the_robustness_rule() {
    let audit = Audit::of(&faulty("--break stdout-pure"), "--skip compatibility");
    assert_eq!(audit.check("stdout-pure").reported_as.as_deref(), Some("stdout-corruption"));
    assert_eq!(audit.report.faults(), [("stdout-corruption", None)]);
}

#[test]
fn a_probe_that_kills_the_server_is_a_crash_and_the_other_checks_still_run() {
    let setup = on(NOV_2025, Wire::Stdio).with_every_tool();
    let audit = setup.broken("wire-line-endings");
    audit.report.only("crash", "error");
    assert_eq!(audit.checks_that_are("failed"), ["wire-line-endings"]);
    assert_eq!(audit.checks_that_are("not-applicable"), setup.healthy().checks_that_are("not-applicable"));
}

#[test]
fn only_a_legacy_server_gets_upgrade_advice() {
    let advice = |revision| &on(revision, Wire::Stdio).healthy().section.upgrade;
    assert!(advice(NOV_2025).iter().any(|step| step.contains("server/discover")), "{:#?}", advice(NOV_2025));
    assert!(advice(JUL_2026).is_empty(), "{:#?}", advice(JUL_2026));
}
