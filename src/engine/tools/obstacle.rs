//! Why a tool never succeeded, and what would help.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::safety::CallPolicy;
use crate::catalog::{Role, Tool};
use crate::engine::observer::{Observed, Verdict};
use crate::sandbox::{Denial, Refusal, denial};
use crate::util::text::{excerpt, pattern};

#[derive(Clone)]
pub struct Obstacle {
    said: String,
    need: Need,
    /// The argument that the reply complains of.
    pointer: Option<String>,
    /// What the sandbox refused. It is the cause if the need is `Sandbox`, and otherwise only a possible one.
    refusal: Option<Refusal>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Fix,
    Credential,
    Sandbox,
    /// The reply's text reports a denial, but the sandbox recorded none that explains it.
    Denied(Denial),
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
        let (denied, at_start) = (denial(&failure.text), failure.effects.sandbox.at_start.as_ref());
        let in_call = Refusal::blame(&failure.effects.sandbox.refusals, &failure.text);
        // If the reply blames an argument and mentions no denial, a refusal during the call may be unrelated.
        let is_cause = match in_call {
            Some(_) => denied.is_some() || pointer.is_none(),
            None => at_start.is_some_and(|refusal| Some(refusal.kind()) == denied),
        };
        let need = match (failure.verdict, denied) {
            (Verdict::Malformed | Verdict::BadOutput | Verdict::Died | Verdict::NoReply | Verdict::TooLarge, _) => {
                Need::Fix
            }
            (Verdict::RateLimited, _) => Need::Patience,
            _ if is_cause => Need::Sandbox,
            (_, Some(Denial::Network)) => Need::Denied(Denial::Network),
            _ if CREDENTIAL.is_match(&message) => Need::Credential,
            (_, Some(Denial::Access)) => Need::Denied(Denial::Access),
            _ if PROGRAM.is_match(&message) => Need::Program,
            _ => Need::Value,
        };
        let said = if message.is_empty() || need == Need::Fix { failure.verdict.title() } else { &message };
        Self { said: excerpt(said, 120), need, pointer, refusal: in_call.or(at_start).cloned() }
    }

    /// Whether other arguments could get past this obstacle, in which case a later one replaces it.
    pub fn may_be_passed(&self) -> bool {
        self.need == Need::Value
    }

    pub fn advice(&self, tool: &Tool, policy: &CallPolicy) -> String {
        let argument = self.pointer.as_deref().map_or(".ARG".to_owned(), |pointer| pointer.replace('/', "."));
        let supply = format!("--value {}{argument}=JSON", tool.name);
        let help = match self.need {
            Need::Fix => "fix the finding first".to_owned(),
            Need::Credential => "it needs a credential: give one with --env or -H".to_owned(),
            Need::Sandbox => self.refusal.iter().map(Refusal::advice).collect(),
            Need::Denied(kind) if *policy == CallPolicy::Contained => kind.advice().to_owned(),
            Need::Denied(Denial::Network) => "it needs the network, or a service that is not running".to_owned(),
            Need::Denied(Denial::Access) => "it lacks permission for a file or another resource".to_owned(),
            Need::Program => "it needs a program or a system that is not here".to_owned(),
            Need::Patience => "it is rate limited: try again later".to_owned(),
            Need::Value if self.pointer.as_deref().is_some_and(|pointer| tool.role(pointer) == Role::Path) => {
                format!("it needs a file: give one with --fixture, and name it with {supply}")
            }
            Need::Value => format!("it needs a value or earlier state: try {supply}, or --fixture"),
        };
        let aside = match &self.refusal {
            Some(refusal) if self.need != Need::Sandbox => {
                format!(". The sandbox may be the cause: {}", refusal.advice())
            }
            _ => String::new(),
        };
        format!("no call succeeded ({}); {help}{aside}", self.said)
    }
}
