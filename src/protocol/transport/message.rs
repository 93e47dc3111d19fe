//! What every transport sends and receives.

use std::sync::Arc;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

/// The largest message that is read; the rest of a longer one is dropped.
pub const MESSAGE_LIMIT: usize = 32 << 20;
/// The most memory that a parsed message may take: about 500,000 plain values.
pub(super) const PARSED_LIMIT: usize = 64 << 20;

/// Ties what comes back over HTTP to the frame that caused it.
pub type RequestId = u64;

/// One outgoing message.
pub struct Frame {
    pub request_id: RequestId,
    pub bytes: Vec<u8>,
    /// Sent over HTTP only.
    pub headers: HeaderMap,
}

pub enum Inbound {
    Message {
        value: Value,
        request_id: Option<RequestId>,
    },
    /// Bytes that are not one message.
    NonProtocolOutput {
        output: NonProtocolOutput,
        request_id: Option<RequestId>,
    },
    /// A message over [`MESSAGE_LIMIT`] or [`PARSED_LIMIT`].
    TooLarge {
        request_id: Option<RequestId>,
    },
    Head {
        request_id: RequestId,
        head: HttpHead,
    },
    /// The id of a stream's event that carries a message.
    EventId(String),
    /// Nothing more will come for this frame.
    Ended {
        request_id: RequestId,
        end: End,
    },
    /// Nothing more will come at all.
    Closed(ServerExit),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NonProtocolOutput {
    pub kind: NonProtocolKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NonProtocolKind {
    Noise,
    /// A message that spans lines, or holds `NaN` or the like.
    BrokenJson,
    InvalidUtf8,
}

#[derive(Debug, Clone)]
pub struct HttpHead {
    pub status: StatusCode,
    pub headers: HeaderMap,
}

pub enum End {
    Complete,
    /// No connection could be made.
    Unreachable(String),
    /// The connection broke after it was made.
    Broken(String),
}

/// How a process or a connection ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerExit {
    /// Such as "exited with code 1".
    pub how: String,
    pub stderr: String,
    /// We asked for it.
    pub expected: bool,
}

impl ServerExit {
    /// How a process ends that would not exit when its stdin closed.
    pub const KILLED: &str = "had to be killed";

    pub fn unexpected(how: String) -> Self {
        Self { how, stderr: String::new(), expected: false }
    }
}

/// Receives all that a transport reads, in order.
pub type Inbox = Arc<dyn Fn(Inbound) + Send + Sync>;

/// Grows by powers of two. Doubling from any other size could take nearly twice [`MESSAGE_LIMIT`].
pub(super) fn append(message: &mut Vec<u8>, bytes: &[u8]) {
    message.reserve_exact((message.len() + bytes.len()).next_power_of_two() - message.len());
    message.extend_from_slice(bytes);
}
