//! Why a tool never succeeded, and what would help.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::{Role, Tool};
use crate::containment::{Denial, denial};
use crate::rules::{Observed, Verdict};
use crate::safety::Lane;
use crate::text::{excerpt, pattern};

#[derive(Clone)]
pub struct Obstacle {
    said: String,
    need: Need,
    /// The argument that the reply complains of.
    pointer: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Fix,
    Credential,
    Network,
    Access,
    Program,
    Patience,
    Value,
}

impl Obstacle {
    pub fn said(&self) -> &str {
        &self.said
    }

    pub fn wants_value(&self) -> bool {
        matches!(self.need, Need::Value | Need::Fix)
    }

    pub fn new(failure: &Observed, pointer: Option<String>) -> Self {
        static CREDENTIAL: LazyLock<Regex> = pattern!(
            r"(?i)api.?key|(access|auth|api|bearer|bot)[ _]token|_token\b|credential|unauthori[sz]ed|authenticat|\b40[13]\b|not configured|environment variable|not logged in"
        );
        static PROGRAM: LazyLock<Regex> = pattern!(
            r"(?i)not installed|command not found|executable|no module named|spawn \S+ ENOENT|\binstall|only supported on"
        );
        let message = failure.message();
        let need = match (failure.verdict, denial(&failure.text)) {
            (Verdict::Malformed | Verdict::BadOutput | Verdict::Died | Verdict::NoReply | Verdict::TooLarge, _) => {
                Need::Fix
            }
            (Verdict::RateLimited, _) => Need::Patience,
            (_, Some(Denial::Network)) => Need::Network,
            _ if CREDENTIAL.is_match(&message) => Need::Credential,
            (_, Some(Denial::Access)) => Need::Access,
            _ if PROGRAM.is_match(&message) => Need::Program,
            _ => Need::Value,
        };
        let said = if message.is_empty() || need == Need::Fix { failure.verdict.title() } else { &message };
        Self { said: excerpt(said, 120), need, pointer }
    }

    /// Whether other arguments could get past it, so that a later obstacle says more.
    pub fn may_be_passed(&self) -> bool {
        self.need == Need::Value
    }

    pub fn advice(&self, tool: &Tool, lane: &Lane) -> String {
        let argument = self.pointer.as_deref().map_or(".ARG".to_owned(), |pointer| pointer.replace('/', "."));
        let supply = format!("--value {}{argument}=JSON", tool.name);
        let help = match self.need {
            Need::Fix => "fix the finding first".to_owned(),
            Need::Credential => "it needs a credential: give one with --env or -H".to_owned(),
            Need::Network if *lane == Lane::Contained => {
                "it needs the network, which the sandbox withholds: on a throw-away target, use --allow-tool".to_owned()
            }
            Need::Network => "it needs the network, or a service that is not running".to_owned(),
            Need::Access if *lane == Lane::Contained => {
                "the sandbox denied it access: point it at {{fixture}}, or on a throw-away target use --allow-tool"
                    .to_owned()
            }
            Need::Access => "it needs access to something that it was denied".to_owned(),
            Need::Program => "it needs a program or a system that is not here".to_owned(),
            Need::Patience => "it is rate limited: try again later".to_owned(),
            Need::Value if self.pointer.as_deref().is_some_and(|pointer| tool.role(pointer) == Role::Path) => {
                format!("it needs a file: give one with --fixture, and name it with {supply}")
            }
            Need::Value => format!("it needs a value or earlier state: try {supply}, or --fixture"),
        };
        format!("no call succeeded ({}); {help}", self.said)
    }
}
