//! What a report says as a whole.

use super::{Area, FORMAT_VERSION, Report, Sections, ServerInfo, Severity, ToolReport, ToolStatus, Transport};
use crate::protocol::target::TransportKind;

/// What comes before the name of a prompt, and of a resource, wherever they stand beside tools.
pub const PROMPT_PREFIX: &str = "prompt:";
pub const RESOURCE_PREFIX: &str = "resource:";

/// A prompt's or a resource's own name; `None` for a tool.
pub fn readable_name(name: &str) -> Option<&str> {
    name.strip_prefix(PROMPT_PREFIX).or(name.strip_prefix(RESOURCE_PREFIX))
}

impl From<TransportKind> for Transport {
    fn from(kind: TransportKind) -> Self {
        match kind {
            TransportKind::Stdio => Self::Stdio,
            TransportKind::Http => Self::Http,
            TransportKind::Sse => Self::Sse,
        }
    }
}

impl From<Transport> for TransportKind {
    fn from(stored: Transport) -> Self {
        match stored {
            Transport::Stdio => Self::Stdio,
            Transport::Http => Self::Http,
            Transport::Sse => Self::Sse,
        }
    }
}

impl Area {
    pub const ALL: [Self; 3] = [Self::Robustness, Self::Conformance, Self::Compatibility];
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
    pub fn items(&self) -> impl Iterator<Item = &ToolReport> {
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
