//! Classifies one reply to a tool call.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Stderr;
use super::failure_text::{self, Certainty, Memory};
use crate::catalog::{ItemKind, Tool};
use crate::protocol::client::{Exchange, Outcome, codes};
use crate::protocol::shape;
use crate::schema::Violation;
use crate::util::json::{self, Members};
use crate::util::text::{head, pattern, signature};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Verdict {
    Success,
    /// A proper `isError`.
    ToolError,
    /// A JSON-RPC error or HTTP status that refuses the request.
    Rejected,
    /// A failure reported as a success.
    Unflagged(Certainty),
    Exception,
    Malformed,
    /// The server's own SDK refused to send the tool's output.
    BadOutput,
    TooLarge,
    RateLimited,
    /// Credentials or a gateway stood in the way.
    Unavailable,
    /// The server asks for input, or for a task, which the audit does not provide.
    Unfinished,
    NoReply,
    Died,
}

impl Verdict {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::ToolError | Self::Rejected | Self::Unflagged(Certainty::Sure) | Self::Exception)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::ToolError => "tool error, properly flagged with isError",
            Self::Rejected => "rejected with a protocol error",
            Self::Unflagged(Certainty::Sure) => "failure without isError",
            Self::Unflagged(Certainty::Unsure) => "perhaps a failure without isError",
            Self::Exception => "internal error",
            Self::Malformed => "malformed response",
            Self::BadOutput => "output that breaks its schema",
            Self::TooLarge => "reply too large to read",
            Self::RateLimited => "rate limited",
            Self::Unavailable => "server unavailable",
            Self::Unfinished => "unfinished",
            Self::NoReply => "no reply",
            Self::Died => "crash",
        }
    }
}

/// A tool call with all that the rules need to know of it.
pub struct Call<'a> {
    pub tool: &'a Tool,
    pub exchange: &'a Exchange,
    /// Null when the request had none.
    pub arguments: &'a Value,
    pub violation: Option<Violation>,
    /// The reply's text blocks, or its error message.
    pub text: String,
    pub verdict: Verdict,
    /// Why a reply without `isError` is taken for a failure.
    pub signal: Option<&'static str>,
    /// How many bytes of input we have sent that the server may have stored.
    pub written: usize,
    pub stderr: Stderr<'a>,
    /// The causes of the candidates that earlier calls raised.
    pub known_causes: &'a [String],
}

impl<'a> Call<'a> {
    pub(super) fn judge(
        tool: &'a Tool,
        given: Option<&'a Value>,
        exchange: &'a Exchange,
        memory: &Memory,
        written: usize,
        stderr: Stderr<'a>,
    ) -> Self {
        let (arguments, violation) = (given.unwrap_or(&Value::Null), tool.violation(given));
        let mut call = Self {
            tool,
            exchange,
            arguments,
            violation,
            text: text_of(exchange),
            verdict: Verdict::Success,
            signal: None,
            written,
            stderr,
            known_causes: &[],
        };
        call.verdict = call.classify();
        if let Some(result) = exchange.result()
            && call.verdict == Verdict::Success
            && call.is_tool()
            && let Some((signal, certainty)) = failure_text::assess(&call, result.at("structuredContent"), memory)
        {
            (call.verdict, call.signal) = (Verdict::Unflagged(certainty), Some(signal));
        }
        call
    }

    /// What kind of reply this is, whatever the input was.
    pub fn signature(&self) -> String {
        signature(&failure_text::message_in(&self.text), &json::strings(self.arguments))
    }

    /// False for a prompt or a resource, which have no `isError` and no schemas of their own.
    pub fn is_tool(&self) -> bool {
        self.tool.kind == ItemKind::Tool
    }

    /// False for a request that no client would send, such as a list in place of `arguments`.
    pub fn is_well_formed(&self) -> bool {
        self.exchange.request().at("params").member("arguments").is_none_or(Value::is_object)
    }

    fn classify(&self) -> Verdict {
        static RATE_LIMIT: LazyLock<Regex> = pattern!(
            r"(?i)\brate.?limit|too many requests|quota exceeded|\bthrottled|slow down|(try again|retry) (in|after) \d|retry.after|(request|call|usage|daily) limit|(HTTP|status|code) 429"
        );
        static BAD_RESULT: LazyLock<Regex> = pattern!(r"(?i)^(MCP error -?\d+: )*Invalid tools/call result");
        static BAD_OUTPUT: LazyLock<Regex> = pattern!(
            r"(?i)^(MCP error -?\d+: )*(Output validation error|Invalid structured content|Tool \S+ has an output schema but|Structured content does not match)"
        );
        let (exchange, opening) = (self.exchange, head(&self.text, 300));
        let limited = || {
            RATE_LIMIT.is_match(opening) && !json::strings(self.arguments).iter().any(|sent| RATE_LIMIT.is_match(sent))
        };
        match (&exchange.outcome, exchange.status()) {
            (Outcome::Timeout, _) => return Verdict::NoReply,
            (Outcome::Closed(_) | Outcome::Unreachable(_), _) => return Verdict::Died,
            (Outcome::TooLarge, _) => return Verdict::TooLarge,
            (_, Some(429)) => return Verdict::RateLimited,
            (_, Some(401 | 403 | 407 | 502..=599)) => return Verdict::Unavailable,
            (Outcome::NoReply(_), Some(500)) => return Verdict::Exception,
            (Outcome::NoReply(_), Some(300..)) => return Verdict::Rejected,
            _ if shape::problem(exchange).is_some() => return Verdict::Malformed,
            _ => {}
        }
        let result = exchange.result().unwrap_or(&Value::Null);
        if exchange.error().is_some() || *result.at("isError") == true {
            let refused_over_http = exchange.status().is_some_and(|status| (400..500).contains(&status));
            return match exchange.error_code() {
                _ if BAD_RESULT.is_match(opening) => Verdict::Malformed,
                _ if BAD_OUTPUT.is_match(opening) => Verdict::BadOutput,
                _ if limited() => Verdict::RateLimited,
                Some(codes::INTERNAL_ERROR | 0 | -32000) if !refused_over_http => Verdict::Exception,
                Some(_) => Verdict::Rejected,
                None => Verdict::ToolError,
            };
        }
        if shape::is_interim(exchange) { Verdict::Unfinished } else { Verdict::Success }
    }
}

/// The reply's text blocks, or its error message.
pub fn text_of(exchange: &Exchange) -> String {
    match (exchange.result(), exchange.error()) {
        (Some(result), _) => {
            let messages = json::items(result.at("messages")).iter().map(|message| message.at("content"));
            let blocks =
                json::items(result.at("content")).iter().chain(json::items(result.at("contents"))).chain(messages);
            blocks.filter_map(|block| block.at("text").as_str()).collect::<Vec<_>>().join("\n")
        }
        (_, Some(error)) => json::text(error.at("message")).to_owned(),
        _ => exchange.describe(),
    }
}

/// A tool's result without its JSON wrapping: the flag, then the structured content or the text.
pub fn gist(exchange: &Exchange) -> Option<String> {
    let result = exchange.result().filter(|result| result.at("content").is_array())?;
    let flag = if *result.at("isError") == true { "isError" } else { "a success" };
    Some(match result.member("structuredContent") {
        Some(structured) => format!("{flag}: {structured}"),
        None => format!("{flag}: {}", text_of(exchange)),
    })
}
