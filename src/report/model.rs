//! Version 1 of the JSON report. Fields may be added; none may be removed, renamed or changed in meaning.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Baseline, Conformance, Evals, Finding, Load, Passed, Reach, RecordedCall, Schemas, Severity};
use crate::protocol::target::TransportKind;

pub const FORMAT_VERSION: u32 = 1;

/// What comes before the name of a prompt, and of a resource, wherever they stand beside tools.
pub const PROMPT_PREFIX: &str = "prompt:";
pub const RESOURCE_PREFIX: &str = "resource:";

/// A prompt's or a resource's own name; `None` for a tool.
pub fn readable_name(name: &str) -> Option<&str> {
    name.strip_prefix(PROMPT_PREFIX).or(name.strip_prefix(RESOURCE_PREFIX))
}

/// The result of one run of mcp-audit.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format_version: u32,
    /// The version of mcp-audit that wrote the report.
    pub auditor_version: String,
    /// How the findings' ids were made. Under 0, a shared cause had a finding for each tool, and unlike crashes could
    /// share one.
    #[serde(default)]
    pub id_version: u32,
    pub server: ServerInfo,
    pub seed: u64,
    /// From 0 to 100; null under `--min-reach`, if the server wanted credentials, or if no eval ran to a verdict.
    pub score: Option<u8>,
    pub grade: Option<Grade>,
    /// The verdict of the gate, under the flags of the run.
    #[serde(default)]
    pub gate: Option<Passed>,
    /// Null unless the robustness section ran.
    #[serde(default)]
    pub reach: Option<Reach>,
    /// The server wanted credentials, so only the checks that need none ran. Older reports lack it.
    #[serde(default)]
    pub locked_out: Option<bool>,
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
    /// Tools were to be called, none was, and no error was found.
    #[serde(default)]
    pub tested_nothing: bool,
    /// A saved list of tools was linted, so `seed` and the server's `transport` mean nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub saved_list: bool,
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

/// A section that did not run is null, and so is robustness under `--min-reach`.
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

impl Report {
    /// A report of nothing yet.
    pub fn new(server: ServerInfo, seed: u64) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            auditor_version: env!("CARGO_PKG_VERSION").to_owned(),
            id_version: 1,
            server,
            seed,
            locked_out: Some(false),
            ..Self::default()
        }
    }

    pub fn is_locked_out(&self) -> bool {
        // In a report without the field, nothing else leaves an audit unscored.
        self.locked_out.unwrap_or(self.score.is_none() && self.sections.conformance.is_some())
    }

    /// Whether the robustness section ran, with or without a score.
    pub fn was_fuzzed(&self) -> bool {
        self.reach.is_some() || self.sections.robustness.is_some()
    }

    pub fn has_judged_evals(&self) -> bool {
        self.sections.evals.as_ref().is_some_and(|evals| evals.pass_rate().is_some())
    }

    /// Whether any of the audit's own sections ran.
    pub fn is_of_an_audit(&self) -> bool {
        self.was_fuzzed() || self.sections.conformance.is_some() || self.sections.compatibility.is_some()
    }

    /// Whether evals were all that ran.
    pub fn is_of_evals(&self) -> bool {
        self.sections.evals.is_some() && !self.is_of_an_audit()
    }

    /// Whether load was all that ran.
    pub fn is_of_load(&self) -> bool {
        self.sections.load.is_some() && !self.is_of_an_audit()
    }

    /// Tools, then prompts, then resources.
    pub fn all_items(&self) -> impl Iterator<Item = &ToolReport> {
        self.tools.iter().chain(&self.prompts).chain(&self.resources)
    }

    pub fn calls(&self) -> usize {
        self.tools.iter().map(|tool| tool.calls).sum()
    }

    pub fn reached(&self) -> usize {
        self.tools.iter().filter(|tool| tool.status == ToolStatus::Audited).count()
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.counts_as() == severity).count()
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
