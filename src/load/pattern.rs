//! What a session does, as a user or a built-in describes it, before the server is known.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use serde::Deserialize;

use super::template::{Template, Variable};
use crate::util::yaml::Problem;

pub const RANDOM_TOOL: Template = Template::Variable(Variable::RandomTool);

#[derive(Debug, Clone)]
pub struct Pattern {
    pub name: String,
    pub weight: f64,
    /// The pause between its steps.
    pub think_time: Duration,
    pub on_error: OnError,
    pub body: Body,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    Continue,
    /// Ends this pass of the pattern.
    Abort,
}

#[derive(Debug, Clone)]
pub enum Body {
    Builtin(Builtin),
    Steps(Vec<WrittenStep>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Builtin {
    ExploreThenAct,
    ReadThenWrite,
    MultiStepWorkflow,
}

#[derive(Debug, Clone)]
pub struct WrittenStep {
    pub request: Request,
    pub file: PathBuf,
    pub line: usize,
}

#[derive(Debug, Clone)]
pub enum Request {
    Method { method: &'static str, params: Template },
    Call { tool: Template, arguments: Option<Template> },
}

impl Builtin {
    pub fn names() -> Vec<String> {
        Self::value_variants().iter().map(|builtin| builtin.pattern().name).collect()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(&name.trim().replace('_', "-"), true).ok()
    }

    pub fn pattern(self) -> Pattern {
        let (name, millis, on_error) = match self {
            Self::ExploreThenAct => ("explore-then-act", 100, OnError::Continue),
            Self::ReadThenWrite => ("read-then-write", 200, OnError::Abort),
            Self::MultiStepWorkflow => ("multi-step-workflow", 150, OnError::Abort),
        };
        let think_time = Duration::from_millis(millis);
        Pattern { name: name.to_owned(), weight: 1.0, think_time, on_error, body: Body::Builtin(self) }
    }
}

impl Pattern {
    pub fn needs_discovery(&self) -> bool {
        match &self.body {
            Body::Builtin(_) => true,
            Body::Steps(steps) => steps.iter().any(|step| step.request.uses(&Variable::RandomTool)),
        }
    }

    pub fn names_a_tool(&self) -> bool {
        let names_one =
            |step: &WrittenStep| matches!(&step.request, Request::Call { tool, .. } if *tool != RANDOM_TOOL);
        matches!(&self.body, Body::Steps(steps) if steps.iter().any(names_one))
    }
}

impl Request {
    pub fn uses(&self, variable: &Variable) -> bool {
        match self {
            Self::Method { params, .. } => params.uses(variable),
            Self::Call { tool, arguments } => [tool].into_iter().chain(arguments).any(|part| part.uses(variable)),
        }
    }
}

impl WrittenStep {
    pub fn problem(&self, cause: impl Into<String>) -> Problem {
        Problem::new(&self.file, self.line, cause)
    }
}
