//! What a server instance is seen to do.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Revision;
use crate::protocol::transport::{HttpHead, MESSAGE_LIMIT, NonProtocolOutput, ServerExit};
use crate::util::json::{self, Members};

pub enum Event {
    Exchange(Arc<Exchange>),
    /// Bytes on stdout or an event stream that are no message.
    NonProtocolOutput(NonProtocolOutput),
    /// A notification or a request from the server, with the ids of our requests that were still open or given up on.
    Message {
        message: Value,
        open: Vec<Value>,
    },
    /// A reply that no request waits for. It is a repeat if that request has had its reply.
    Unmatched {
        reply: Value,
        is_repeat: bool,
    },
    /// The id under which an event stream delivered a message.
    StreamId(String),
    Closed(ServerExit),
}

#[derive(Debug, Clone)]
pub enum Payload {
    Json(Value),
    /// Bytes that `serde_json` cannot hold or would not write.
    Raw(Vec<u8>),
}

impl Payload {
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Json(message) => {
                let mut bytes = Vec::with_capacity(512);
                serde_json::to_writer(&mut bytes, message).map(|()| bytes).unwrap_or_default()
            }
            Self::Raw(bytes) => bytes.clone(),
        }
    }
}

/// One frame that we sent, and what came of it.
#[derive(Debug)]
pub struct Exchange {
    pub sent: Payload,
    pub revision: Revision,
    pub outcome: Outcome,
    pub http: Option<HttpHead>,
    pub elapsed: Duration,
    /// About how much memory the reply takes.
    pub footprint: usize,
}

#[derive(Debug)]
pub enum Outcome {
    Reply(Value),
    /// A frame that expects no reply went out.
    Sent,
    Timeout,
    /// The HTTP response held no reply; this is what it held.
    NoReply(String),
    TooLarge,
    Unreachable(String),
    Closed(ServerExit),
}

impl Exchange {
    /// The request, or null if it was raw bytes.
    pub fn request(&self) -> &Value {
        match &self.sent {
            Payload::Json(request) => request,
            Payload::Raw(_) => &Value::Null,
        }
    }

    pub fn method(&self) -> &str {
        json::text(self.request().at("method"))
    }

    pub fn reply(&self) -> Option<&Value> {
        match &self.outcome {
            Outcome::Reply(message) => Some(message),
            _ => None,
        }
    }

    pub fn error(&self) -> Option<&Value> {
        self.reply()?.member("error").filter(|error| !error.is_null())
    }

    pub fn result(&self) -> Option<&Value> {
        if self.error().is_some() { None } else { self.reply()?.member("result") }
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error()?["code"].as_i64()
    }

    pub fn status(&self) -> Option<u16> {
        self.http.as_ref().map(|head| head.status.as_u16())
    }

    /// Whether both got the same result, each under its own id.
    pub fn echoes(&self, earlier: &Self) -> bool {
        let (Some(Value::Object(reply)), Some(Value::Object(known))) = (self.reply(), earlier.reply()) else {
            return false;
        };
        let is_alike = |((key, value), (known_key, known_value)): ((&String, &Value), (&String, &Value))| {
            key == known_key
                && key != "error"
                && *value == *if key == "id" { self.request().at("id") } else { known_value }
        };
        self.status() == earlier.status() && reply.len() == known.len() && reply.iter().zip(known).all(is_alike)
    }

    /// What came back, for a person to read.
    pub fn describe(&self) -> String {
        let status =
            self.http.as_ref().filter(|head| !head.status.is_success()).map(|head| format!("HTTP {} ", head.status));
        let body = match &self.outcome {
            Outcome::Reply(message) => match (self.error(), self.result()) {
                (Some(error), _) => format!(
                    "error {}: {}",
                    error["code"],
                    error.at("message").as_str().map_or_else(|| json::beginning(error), str::to_owned)
                ),
                (_, Some(result)) => json::beginning(result),
                _ => json::beginning(message),
            },
            Outcome::Sent => "nothing".to_owned(),
            Outcome::Timeout => format!("no reply in {:.1} s", self.elapsed.as_secs_f64()),
            Outcome::NoReply(body) if body.is_empty() => "an empty response".to_owned(),
            Outcome::NoReply(body) => body.clone(),
            Outcome::TooLarge => {
                format!("a reply of more than {} MiB, or with too many values to hold", MESSAGE_LIMIT >> 20)
            }
            Outcome::Unreachable(cause) => format!("no connection: {cause}"),
            Outcome::Closed(exit) => format!("the server {}", exit.how),
        };
        status.unwrap_or_default() + &body
    }
}
