//! Runs the phases of an audit, and keeps what they find so that a stopped run still has a report.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::process::Command;

use crate::catalog::Tool;
use crate::client::{Answers, ConnectError, Connector, Dial, Greeting, Revision};
use crate::fuzz::{FEWEST_CASES, Fuzzer, Halt, Harness, Limits, MOST_CASES, ToolRun};
use crate::rules::Watch;
use crate::safety::{Guard, Lane, Policy, Secrets};
use crate::sandbox::{Placeholders, Scratch, ScratchError};
use crate::scorecard::{FORMAT_VERSION, Grade, Ignore, Report, Sections, ServerInfo, Severity};
use crate::target::{CommandLine, Target};
use crate::text::excerpt;
use crate::transport::Stop;

pub struct Plan {
    pub target: Target,
    /// Detected when `None`.
    pub revision: Option<Revision>,
    pub fixture: Option<PathBuf>,
    pub policy: Policy,
    pub seed: u64,
    pub cases: Option<usize>,
    pub limits: Limits,
    pub startup: Duration,
    pub ignores: Vec<Ignore>,
}

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Scratch(#[from] ScratchError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("the server would not list its tools: {0}")]
    NotListed(String),
}

/// What a run is doing. Drivers print nothing; they say this.
pub enum Progress {
    Connected { server: String, tools: usize },
    Planned { steps: usize },
    Step(String),
    Called,
    Found { rule: &'static str, severity: Severity, tool: Option<String> },
}

pub type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

pub struct Audit {
    pub fuzzer: Fuzzer,
    pub secrets: Secrets,
    plan: Plan,
    greeting: Option<Greeting>,
    notices: Vec<String>,
    /// Why the run stopped early.
    ended: Option<String>,
    began: Instant,
    // Last, so that the server is gone before its folder.
    scratch: Scratch,
}

impl Audit {
    pub fn new(plan: Plan, listener: Listener) -> Result<Self, AuditError> {
        let scratch = Scratch::new(plan.fixture.as_deref(), plan.seed)?;
        let places = scratch.placeholders.clone();
        let (dial, is_ours) = match &plan.target {
            Target::Command(command) => (launcher(command.map(|word| places.expand(word))), true),
            Target::Remote(endpoint) => (Dial::Remote(endpoint.clone()), false),
        };
        let answers = Answers { roots: vec![places.fixture.clone().into()] };
        let connector = Connector { dial, revision: plan.revision, answers, startup: plan.startup };
        let guard = Guard { places, exposed: true, allows_costly: is_ours || plan.policy.include_writes };
        let fuzzer = Fuzzer::new(Harness::new(connector, guard, plan.limits, listener), plan.seed, plan.cases);
        let secrets = Secrets::of(&plan.target);
        Ok(Self {
            fuzzer,
            secrets,
            plan,
            greeting: None,
            notices: Vec::new(),
            ended: None,
            began: Instant::now(),
            scratch,
        })
    }

    pub fn placeholders(&self) -> &Placeholders {
        &self.scratch.placeholders
    }

    /// Connects, lists the tools and gives each its lane. Calls none of them.
    pub async fn open(&mut self) -> Result<Vec<Arc<Tool>>, AuditError> {
        let harness = &mut self.fuzzer.harness;
        let greeting = harness.connect().await?;
        let offers_tools = greeting.capabilities.get("tools").is_some();
        let server = self.secrets.redact(&format!("{} {}", greeting.name, greeting.version));
        self.greeting = Some(greeting);
        let (tools, listing) = harness.list_tools(self.plan.limits.timeout).await;
        match listing.failure.filter(|_| offers_tools) {
            Some(failure) if matches!(failure.status(), Some(401 | 403 | 429 | 502..)) => {
                return Err(AuditError::NotListed(failure.describe()));
            }
            Some(failure) => self.notices.push(format!("`tools/list` failed: {}", excerpt(&failure.describe(), 200))),
            None if listing.endless => {
                self.notices.push("`tools/list` did not end; only its first pages were read".to_owned())
            }
            None => {}
        }
        harness.announce(Progress::Connected { server, tools: tools.len() });
        for tool in &tools {
            self.fuzzer.enlist(tool.clone(), self.plan.policy.lane(tool));
        }
        Ok(tools)
    }

    /// A dry run.
    pub async fn rehearse(&mut self) -> Result<(), AuditError> {
        self.ended = Some("this was a dry run".to_owned());
        self.open().await.map(drop)
    }

    /// Each tool's name, lane and number of calls.
    pub fn budgets(&self) -> Vec<Vec<String>> {
        let full = self.plan.cases.map_or(format!("{FEWEST_CASES} to {MOST_CASES}"), |cases| cases.to_string());
        let row = |run: &ToolRun| {
            let (lane, calls) = match &run.lane {
                Lane::Vouched => ("allowed by you", full.clone()),
                Lane::Open => ("open", full.clone()),
                Lane::Metered => {
                    ("open, metered", format!("{}, at most 5 a second", self.plan.cases.unwrap_or(Lane::METERED_CALLS)))
                }
                Lane::Skipped(reason) => ("skipped", format!("0: {reason}")),
            };
            [&run.tool.name, lane, &calls].map(|cell| self.presentable(cell)).into()
        };
        self.fuzzer.runs.iter().map(row).collect()
    }

    /// The whole audit. It may be dropped at any point; [`Self::finish`] still reports.
    pub async fn run(&mut self) -> Result<(), AuditError> {
        for tool in self.open().await?.into_iter().filter(|tool| self.plan.policy.selects(tool)) {
            Watch::review(&tool)
                .into_iter()
                .for_each(|suspicion| self.fuzzer.ledger.record(suspicion, Some(tool.clone()), Vec::new()));
        }
        if let Err(halt) = self.drive().await {
            self.notices.push(format!("the run ended early: {halt}"));
            self.ended = Some(halt.to_string());
        }
        Ok(())
    }

    async fn drive(&mut self) -> Result<(), Halt> {
        self.fuzzer.follow_up().await?;
        self.fuzzer.fuzz().await?;
        // Buffered noise arrives last, and a crash may follow the last reply.
        self.fuzzer.harness.control().await;
        self.fuzzer.harness.close(Stop::Gently).await;
        self.fuzzer.follow_up().await
    }

    /// Ends the server and writes up what was found; `None` if no connection was made.
    pub async fn finish(mut self, interrupted: bool) -> Option<Report> {
        self.fuzzer.harness.close(Stop::Now).await;
        let Greeting { name, version, protocol_version, transport, .. } = self.greeting.take()?;
        let Fuzzer { harness, ledger, runs, .. } = &self.fuzzer;
        let ended = if interrupted { Some("the run was interrupted") } else { self.ended.as_deref() };
        let (ignored, findings) = ledger
            .findings(runs)
            .into_iter()
            .partition(|finding| self.plan.ignores.iter().any(|ignore| ignore.covers(finding)));
        let mut report = Report {
            format_version: FORMAT_VERSION,
            auditor_version: env!("CARGO_PKG_VERSION").to_owned(),
            server: ServerInfo { name, version, protocol_version, transport },
            seed: self.plan.seed,
            score: 0,
            grade: Grade::F,
            tools: runs.iter().map(|run| run.report(harness.tally(&run.tool), ended)).collect(),
            findings,
            ignored,
            sections: Sections::default(),
            notices: self.notices.clone(),
            interrupted,
            duration_ms: self.began.elapsed().as_millis() as u64,
        };
        report.rewrite_text(&|text| self.presentable(text));
        report.tally();
        Some(report)
    }

    /// The text with no secret in it, and nothing that differs from run to run.
    pub fn presentable(&self, text: &str) -> String {
        self.secrets.redact(&self.placeholders().contract(text))
    }
}

fn launcher(line: CommandLine) -> Dial {
    Dial::Process(Arc::new(move || {
        let mut command = Command::new(&line.program);
        command.args(&line.arguments).envs(line.environment.iter().cloned());
        if let Some(directory) = &line.directory {
            command.current_dir(directory);
        }
        Ok(command)
    }))
}
