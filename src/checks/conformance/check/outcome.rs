//! How a check can end, and the expectations that checks share.

use serde_json::Value;

use crate::engine::Rule;
use crate::engine::observer::{quote_json, quote_message};
use crate::protocol::client::{Exchange, Payload};
use crate::protocol::target::TransportKind;
use crate::report::{Evidence, Severity};
use crate::util::text::{clip, excerpt};

const EVIDENCE_LENGTH: usize = 600;

pub type Checked = Result<(), NotPassed>;

#[derive(Clone)]
pub enum NotPassed {
    Failed(Box<Failure>),
    NotApplicable(String),
}

#[derive(Clone)]
pub struct Failure {
    pub message: String,
    /// The most that it counts for. A note leaves the check passed.
    pub ceiling: Severity,
    pub evidence: Evidence,
    pub tool: Option<String>,
    /// `crash` or `hang`, if the probe brought the server down.
    pub fatal: Option<&'static Rule>,
}

impl Failure {
    /// Whether a plain server on some SDK fails the check with this id in the same way.
    pub fn is_sdks(&self, check: &str) -> bool {
        self.fatal.is_none() && crate::checks::sdk::behind(check, &self.message, &self.evidence).is_some()
    }
}

pub fn fail(message: impl Into<String>) -> NotPassed {
    let failure = Failure {
        message: message.into(),
        ceiling: Severity::Error,
        evidence: Evidence::default(),
        tool: None,
        fatal: None,
    };
    NotPassed::Failed(Box::new(failure))
}

pub fn skip(reason: impl Into<String>) -> NotPassed {
    NotPassed::NotApplicable(reason.into())
}

pub fn require(holds: bool, otherwise: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(fail(otherwise)) }
}

pub fn applies_if(holds: bool, otherwise: &str) -> Checked {
    if holds { Ok(()) } else { Err(skip(otherwise)) }
}

/// Ways to qualify a failure; a pass goes through unchanged.
pub trait Qualify: Sized {
    fn amend(self, change: impl FnOnce(&mut Failure)) -> Self;

    fn at_most(self, ceiling: Severity) -> Self {
        self.amend(|failure| failure.ceiling = failure.ceiling.min(ceiling))
    }

    fn showing(self, exchange: &Exchange) -> Self {
        self.amend(|failure| {
            let sent = match &exchange.sent {
                Payload::Json(request) => summary(request),
                Payload::Raw(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            };
            failure.evidence.request = Some(clip(&sent, EVIDENCE_LENGTH));
            failure.evidence.reply = Some(clip(&quote_json(exchange), EVIDENCE_LENGTH));
        })
    }

    fn showing_message(self, message: &Value) -> Self {
        self.amend(|failure| failure.evidence.reply = Some(clip(&quote_message(message), EVIDENCE_LENGTH)))
    }
}

impl Qualify for NotPassed {
    fn amend(mut self, change: impl FnOnce(&mut Failure)) -> Self {
        if let Self::Failed(failure) = &mut self {
            change(failure);
        }
        self
    }
}

impl Qualify for Checked {
    fn amend(self, change: impl FnOnce(&mut Failure)) -> Self {
        self.map_err(|outcome| outcome.amend(change))
    }
}

/// The method and the params, without the `_meta` that every request has. Text in a call's arguments may come from
/// the user's records, so it is left out.
fn summary(request: &Value) -> String {
    let Some(method) = request["method"].as_str() else { return request.to_string() };
    let mut params =
        crate::util::json::without(&request["params"], "/_meta").unwrap_or_else(|| request["params"].clone());
    crate::util::json::edit_leaves(&mut params, |pointer, value| {
        if pointer.starts_with("/arguments/") && value.is_string() {
            *value = "…".into();
        }
    });
    format!("{method} {params}")
}

/// A few words on what came back.
pub fn got(exchange: &Exchange) -> String {
    match (exchange.error_code(), exchange.result(), exchange.status().filter(|status| *status >= 300)) {
        (Some(code), _, Some(status)) => format!("{code} with HTTP {status}"),
        (Some(code), _, None) => code.to_string(),
        (None, Some(result), _) if result["isError"] == true => "a result with `isError`".to_owned(),
        (None, Some(_), _) => "a result".to_owned(),
        (None, None, _) => excerpt(&exchange.describe(), 60),
    }
}

/// The exchange must end in this error code. `what` names the request.
pub fn expect_code(exchange: &Exchange, what: &str, code: i64) -> Checked {
    require(exchange.error_code() == Some(code), format!("{what} gets {}, not {code}", got(exchange))).showing(exchange)
}

/// Over Streamable HTTP, the exchange must have this status.
pub fn expect_status(exchange: &Exchange, what: &str, transport: TransportKind, status: u16) -> Checked {
    let actual = if transport == TransportKind::Http { exchange.status().unwrap_or(status) } else { status };
    require(actual == status, format!("{what} gets HTTP {actual}, not {status}")).showing(exchange)
}

/// The exchange must end in a result.
pub fn expect_result<'a>(exchange: &'a Exchange, what: &str) -> Result<&'a Value, NotPassed> {
    exchange.result().ok_or_else(|| fail(format!("{what} gets {}", got(exchange))).showing(exchange))
}
