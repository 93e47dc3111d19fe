//! Version 1 of the JSON report. Fields may be added; none may be removed, renamed or changed in meaning.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Baseline, BaselineState, Conformance, Evals, Load, Passed, Schemas};
use crate::json;
use crate::target::TransportKind;
use crate::text::stable_hash;

pub const FORMAT_VERSION: u32 = 1;

// The ids of the rules whose findings may land on another tool in each run.
pub const CRASH_ID: &str = "crash";
pub const STDOUT_CORRUPTION_ID: &str = "stdout-corruption";

/// The result of one run of mcp-audit.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format_version: u32,
    /// The version of mcp-audit that wrote the report.
    pub auditor_version: String,
    pub server: ServerInfo,
    pub seed: u64,
    /// From 0 to 100; null if nothing could be scored: the server wanted credentials, or no eval ran to a verdict.
    pub score: Option<u8>,
    pub grade: Option<Grade>,
    /// The verdict of the gate, under the flags of the run.
    #[serde(default)]
    pub gate: Option<Passed>,
    /// Whether the server ran in the sandbox.
    #[serde(default)]
    pub contained: bool,
    pub tools: Vec<ToolReport>,
    /// Named `prompt:NAME`.
    #[serde(default)]
    pub prompts: Vec<ToolReport>,
    /// Resources and templates, named `resource:URI`.
    #[serde(default)]
    pub resources: Vec<ToolReport>,
    pub findings: Vec<Finding>,
    /// Findings that `--ignore` took out of the score and the gate.
    #[serde(default)]
    pub ignored: Vec<Finding>,
    pub sections: Sections,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// What limited the run, or otherwise bears on how to read it.
    #[serde(default)]
    pub notices: Vec<String>,
    /// The run was stopped by a signal, and holds what was found until then.
    #[serde(default)]
    pub interrupted: bool,
    /// Tools were to be called, none was, and no error was found. The score then means little.
    #[serde(default)]
    pub tested_nothing: bool,
    pub duration_ms: u64,
}

/// Empty for evals that need no server.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ServerInfo {
    pub name: String,
    pub version: String,
    pub protocol_version: String,
    pub transport: TransportKind,
}

/// The best comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Grade {
    A,
    B,
    C,
    D,
    F,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ToolReport {
    pub name: String,
    /// Every call, repeats and shrinking included.
    pub calls: usize,
    /// Replies judged real successes; an unflagged error is not one.
    pub successes: usize,
    pub status: ToolStatus,
    /// Why the tool was not reached or was skipped, and what to do about it.
    pub reason: Option<String>,
    /// Calls that end in a success of this tool.
    #[serde(default)]
    pub example: Vec<RecordedCall>,
    /// For a later run to compare with; absent if they are very large.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schemas: Option<Schemas>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ToolStatus {
    Audited,
    /// Called, but never with success.
    NotReached,
    Skipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Made from the rule, the tool and the cause alone.
    pub id: String,
    pub rule: String,
    #[serde(default)]
    pub section: Area,
    pub severity: Severity,
    /// Null for the server as a whole.
    pub tool: Option<String>,
    pub message: String,
    /// The tool that `arguments` were sent to; null if no call is involved.
    pub called: Option<String>,
    /// The shrunk input; null if the call had none.
    pub arguments: Option<Value>,
    /// The calls that must come first.
    #[serde(default)]
    pub before: Vec<RecordedCall>,
    /// For `read-only-mutates` and `concurrency`, the read that shows the fault.
    #[serde(default)]
    pub witness: Option<RecordedCall>,
    pub evidence: Evidence,
    /// Plainly seen, but it did not repeat.
    #[serde(default)]
    pub intermittent: bool,
    /// It showed in a load run, so one call may not show it.
    #[serde(default)]
    pub under_load: bool,
    /// For a server-wide finding, the tools that showed it.
    #[serde(default)]
    pub tools: Vec<String>,
    /// Under `--baseline`, how it stands to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_state: Option<BaselineState>,
    /// For an ignored finding, the reason that the settings give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored_because: Option<String>,
}

/// A call as it is stored. Strings may hold `{{fixture}}` or `{{decoy}}`, or be a capture such as `{{1:$.id}}`:
/// the value at that place in the reply to the first call of the same sequence.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RecordedCall {
    pub tool: String,
    pub arguments: Option<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// The start of what came back.
    pub reply: Option<String>,
    /// What was on stdout that should not be.
    pub stdout: Option<String>,
    /// The end of the server's stderr.
    pub stderr: Option<String>,
    /// The request of a conformance probe.
    #[serde(default)]
    pub request: Option<String>,
    /// JSON pointers into the tool's definition.
    #[serde(default)]
    pub pointers: Vec<String>,
}

/// A part of the audit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    #[default]
    Robustness,
    Conformance,
    Compatibility,
}

impl Area {
    pub const ALL: [Self; 3] = [Self::Robustness, Self::Conformance, Self::Compatibility];
}

/// A section that did not run is null.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Sections {
    pub robustness: Option<Section>,
    pub conformance: Option<Conformance>,
    pub compatibility: Option<Section>,
    pub evals: Option<Evals>,
    pub load: Option<Load>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    pub score: u8,
}

impl Severity {
    pub fn title(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Report {
    /// A report of nothing yet.
    pub fn new(server: ServerInfo, seed: u64) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            auditor_version: env!("CARGO_PKG_VERSION").to_owned(),
            server,
            seed,
            ..Self::default()
        }
    }

    pub fn is_locked_out(&self) -> bool {
        self.score.is_none() && self.sections.conformance.is_some()
    }

    pub fn has_judged_evals(&self) -> bool {
        self.sections.evals.as_ref().is_some_and(|evals| evals.pass_rate().is_some())
    }

    /// Whether any of the audit's own sections ran.
    pub fn is_of_an_audit(&self) -> bool {
        let Sections { robustness, conformance, compatibility, .. } = &self.sections;
        robustness.is_some() || conformance.is_some() || compatibility.is_some()
    }

    /// Whether evals were all that ran.
    pub fn is_of_evals(&self) -> bool {
        self.sections.evals.is_some() && !self.is_of_an_audit()
    }

    /// Whether load was all that ran.
    pub fn is_of_load(&self) -> bool {
        self.sections.load.is_some() && !self.is_of_an_audit()
    }

    pub fn calls(&self) -> usize {
        self.tools.iter().map(|tool| tool.calls).sum()
    }

    pub fn reached(&self) -> usize {
        self.tools.iter().filter(|tool| tool.status == ToolStatus::Audited).count()
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// Rewrites all text that came from the server or the user.
    pub fn rewrite_text(&mut self, rewrite: &impl Fn(&str) -> String) {
        let server = [&mut self.server.name, &mut self.server.version, &mut self.server.protocol_version];
        server.into_iter().chain(&mut self.notices).for_each(|text| *text = rewrite(text));
        for tool in self.tools.iter_mut().chain(&mut self.prompts).chain(&mut self.resources) {
            std::iter::once(&mut tool.name).chain(&mut tool.reason).for_each(|text| *text = rewrite(text));
            tool.example.iter_mut().for_each(|call| call.rewrite_text(rewrite));
            tool.schemas.iter_mut().for_each(|schemas| schemas.rewrite_text(rewrite));
        }
        self.baseline.iter_mut().for_each(|baseline| baseline.rewrite_text(rewrite));
        self.sections.conformance.iter_mut().for_each(|section| section.rewrite_text(rewrite));
        self.sections.evals.iter_mut().for_each(|section| section.rewrite_text(rewrite));
        self.sections.load.iter_mut().for_each(|section| section.rewrite_text(rewrite));
        self.findings.iter_mut().chain(&mut self.ignored).for_each(|finding| finding.rewrite_text(rewrite));
    }
}

pub fn finding_id(rule: &str, tool: Option<&str>, cause: &str) -> String {
    format!("{:012x}", stable_hash(&[rule, tool.unwrap_or_default(), cause]) >> 16)
}

impl Finding {
    /// Whether it is about this tool, alone or among others.
    pub fn concerns(&self, tool: &str) -> bool {
        self.tool.iter().chain(&self.tools).any(|name| name == tool)
    }

    pub fn rewrite_text(&mut self, rewrite: &impl Fn(&str) -> String) {
        let Evidence { reply, stdout, stderr, request, pointers } = &mut self.evidence;
        let optional = [&mut self.tool, &mut self.called, reply, stdout, stderr, request].into_iter().flatten();
        optional
            .chain([&mut self.message])
            .chain(&mut self.tools)
            .chain(&mut self.ignored_because)
            .chain(pointers)
            .for_each(|text| *text = rewrite(text));
        self.before.iter_mut().chain(&mut self.witness).for_each(|call| call.rewrite_text(rewrite));
        self.arguments = self.arguments.as_ref().map(|arguments| json::map_text(arguments, rewrite));
    }
}

impl RecordedCall {
    fn rewrite_text(&mut self, rewrite: &impl Fn(&str) -> String) {
        self.tool = rewrite(&self.tool);
        self.arguments = self.arguments.as_ref().map(|arguments| json::map_text(arguments, rewrite));
    }
}

impl Sections {
    /// The name and score of each section that ran.
    pub fn scores(&self) -> Vec<(&'static str, u8)> {
        let all = [
            ("robustness", self.robustness.as_ref().map(|section| section.score)),
            ("conformance", self.conformance.as_ref().and_then(|section| section.score)),
            ("compatibility", self.compatibility.as_ref().map(|section| section.score)),
            ("evals", self.evals.as_ref().and_then(|section| section.score)),
            ("load", self.load.as_ref().and_then(|section| section.score)),
        ];
        all.into_iter().filter_map(|(name, score)| Some((name, score?))).collect()
    }
}
