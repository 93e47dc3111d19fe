//! An audit's state, kept outside its phases so that a stopped run still has a report.

mod company;
mod conform;
mod consent;
mod dry_run;
mod inventory;
mod launch;
mod load;
mod locked_out;
mod passes;
mod plan;
pub mod recheck;
mod replay;
mod sighted;
pub mod with_evals;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

pub use launch::NotStarted;
pub use plan::Plan;

use crate::catalog::generate::Values;
use crate::catalog::safety::Sanitiser;
use crate::catalog::{ItemKind, Tool};
use crate::engine::progress::Listener;
use crate::fuzz::{Apart, Fuzzer, Harness};
use crate::protocol::client::{Answers, ConnectError, Connector, Greeting, Launcher, Revision};
use crate::protocol::target::{CommandLine, Target};
use crate::protocol::transport::Stop;
use crate::report::{Area, Conformance, Finding, Reach, Report, Section, Sections, ServerInfo, Support};
use crate::sandbox::containment::{Containment, SetupError};
use crate::sandbox::{Scratch, ScratchError};
use crate::util::placeholders::Placeholders;
use crate::util::secrets::Secrets;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Scratch(#[from] ScratchError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(transparent)]
    NotStarted(#[from] Box<NotStarted>),
    #[error("the server would not list its tools: {0}")]
    NotListed(String),
    #[error("--value names `{given}`, which is no argument of any tool; the nearest is `{nearest}`")]
    NoSuchArgument { given: String, nearest: String },
    #[error(transparent)]
    Unmatched(#[from] crate::catalog::safety::Unmatched),
    #[error(transparent)]
    Pattern(#[from] crate::util::yaml::Problem),
    #[error("the command names another machine, which would get the load; if it is yours to load, add --allow-remote")]
    Bridged,
}

pub struct Audit {
    pub fuzzer: Fuzzer,
    pub secrets: Secrets,
    pub target: Target,
    plan: Plan,
    greeting: Option<Greeting>,
    notices: Vec<String>,
    /// Why the run stopped early.
    ended: Option<String>,
    began: Instant,
    /// `None` for a URL.
    command: Option<CommandLine>,
    containment: Option<Containment>,
    /// A second instance, while it runs.
    apart: Option<Apart>,
    /// The scratch folders of the instances that ran beside the fuzzer's.
    twins: Vec<Arc<Scratch>>,
    was_probed_early: bool,
    /// The tools as they were listed, repeats included.
    definitions: Arc<[Value]>,
    /// Whether that list was read to its end.
    pub is_listed: bool,
    /// The revision in use, and which others are spoken.
    support: BTreeMap<Revision, Support>,
    lints: Option<Vec<Finding>>,
    /// Set if the server would not let us in.
    outside: Option<(Conformance, Vec<Finding>)>,
    loaded: Option<crate::load::Run>,
}

impl Audit {
    pub fn new(target: Target, plan: Plan, listener: Listener) -> Result<Self, AuditError> {
        let scratch = Arc::new(Scratch::new(plan.fixture.as_deref(), plan.seed)?);
        let (places, secrets) = (scratch.placeholders.clone(), Secrets::of(&target));
        let (launcher, command, containment) = match &target {
            Target::Command(line) => {
                let containment = Containment::new(line, plan.isolation, &plan.allowed_net, &scratch)?;
                let launcher = containment.launcher(&scratch, &Default::default());
                (launcher, Some(line.map(|word| places.expand(word))), Some(containment))
            }
            Target::Remote(endpoint) => (Launcher::Remote(endpoint.clone()), None, None),
        };
        let answers = Answers { roots: vec![places.fixture.clone().into()], ..Answers::default() };
        let connector = Connector { launcher, revision: plan.revision, answers, startup: plan.startup };
        let values = Values::new(places.clone(), secrets.clone(), plan.supplied.clone(), scratch.given().to_vec());
        let sanitiser = Sanitiser {
            places,
            exposed: true,
            allows_costly: command.is_some() || plan.scope.include_writes,
            allowed: plan.supplied.clone(),
        };
        let mut harness = Harness::new(connector, sanitiser, scratch, plan.limits, listener);
        let words = command
            .iter()
            .flat_map(|line| line.arguments.iter().chain(line.environment.iter().map(|(_, value)| value)));
        let paths =
            words.filter_map(|word| Some(PathBuf::from(&word[word.find(&harness.sanitiser.places.fixture)?..])));
        harness.servers_files = paths.filter(|path| path.is_file()).collect();
        let mut fuzzer = Fuzzer::new(harness, values, plan.seed, plan.cases_to_make());
        (fuzzer.caps_rate_limited, fuzzer.held_back) = (plan.cases.is_none(), plan.held_back.clone());
        Ok(Self {
            fuzzer,
            secrets,
            target,
            plan,
            greeting: None,
            notices: Vec::new(),
            ended: None,
            began: Instant::now(),
            command,
            containment,
            apart: None,
            twins: Vec::new(),
            was_probed_early: false,
            definitions: Arc::default(),
            is_listed: false,
            support: BTreeMap::new(),
            lints: None,
            outside: None,
            loaded: None,
        })
    }

    pub fn placeholders(&self) -> &Placeholders {
        &self.fuzzer.harness.sanitiser.places
    }

    pub fn tools(&self) -> Vec<Arc<Tool>> {
        self.fuzzer.runs.iter().map(|run| run.tool.clone()).collect()
    }

    /// Ends the server and writes up what was found; `None` if no connection was made.
    pub async fn finish(mut self, interrupted: bool) -> Option<Report> {
        if interrupted {
            self.fuzzer.record_the_rest(false);
        }
        if let Some(mut apart) = self.apart.take() {
            apart.close().await;
            self.fuzzer.take_back(apart);
        }
        self.fuzzer.harness.close(Stop::Now).await;
        let greeting = self.greeting.take()?;
        let Fuzzer { harness, store, runs, .. } = &self.fuzzer;
        let ended = if interrupted { Some("the run was interrupted") } else { self.ended.as_deref() };
        let (findings, conformance) = self.findings(store.findings(runs), greeting.transport, &greeting.capabilities);
        let reports = |is_wanted: fn(&ItemKind) -> bool| {
            let wanted = runs.iter().filter(|run| is_wanted(&run.tool.item_kind));
            wanted.map(|run| run.report(harness.tally(&run.tool), ended)).collect()
        };
        let mut report = Report {
            contained: self.is_contained(),
            reach: self.reach(),
            locked_out: Some(self.outside.is_some()),
            tools: reports(|item_kind| *item_kind == ItemKind::Tool),
            prompts: reports(|item_kind| matches!(item_kind, ItemKind::Prompt(_))),
            resources: reports(|item_kind| matches!(item_kind, ItemKind::Resource(_))),
            sections: Sections {
                robustness: self.runs(Area::Robustness).then(Section::default),
                conformance,
                compatibility: self.lints.as_ref().map(|_| Section::default()),
                ..Sections::default()
            },
            notices: self.notices.clone(),
            interrupted,
            duration_ms: self.began.elapsed().as_millis() as u64,
            ..Report::new(ServerInfo::from(&greeting), self.plan.seed)
        };
        findings.into_iter().for_each(|finding| report.file(finding, &self.plan.ignores));
        self.report_load(&mut report).await;
        report.rewrite_text(&|text| self.presentable(text));
        if self.outside.is_some() {
            (report.sections.robustness, report.tested_nothing) = (None, true);
        } else {
            report.tally();
        }
        Some(report)
    }

    /// `None` for a run that has no minimum.
    fn reach(&self) -> Option<Reach> {
        let left_out = self.fuzzer.runs.iter().filter(|run| !self.plan.scope.selects(&run.tool));
        (self.runs(Area::Robustness) && self.outside.is_none()).then(|| Reach {
            minimum: self.plan.min_reach,
            left_out: left_out.map(|run| run.tool.name.clone()).collect(),
        })
    }

    /// The text with no secret in it, and nothing that differs from run to run.
    pub fn presentable(&self, text: &str) -> String {
        let text = self.twins.iter().fold(text.to_owned(), |text, twin| twin.moved_back(&text));
        self.secrets.redact(&self.placeholders().contract(&text))
    }
}

impl From<&Greeting> for ServerInfo {
    fn from(greeting: &Greeting) -> Self {
        let Greeting { name, version, protocol_version, transport, .. } = greeting.clone();
        Self { name, version, protocol_version, transport: transport.into() }
    }
}
