//! What is said to a model and by it, whoever provides it.

use serde_json::Value;

pub struct Prompt<'a> {
    pub system: Option<&'a str>,
    pub messages: &'a [Message],
    /// MCP tool definitions as listed. A provider bends names and schemas to its rules, and bends the names back.
    pub tools: &'a [Value],
    pub max_output_tokens: u32,
}

#[derive(Debug, Clone)]
pub enum Message {
    User(String),
    Assistant(Turn),
    /// One for each call of the turn before, in order.
    Results(Vec<ToolResult>),
}

#[derive(Debug, Clone, Default)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// It ran into the limit on output tokens.
    pub is_cut_off: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// How many 429s came before it.
    pub rate_limited: u32,
    /// What its provider must be sent back unchanged, such as signed thinking.
    pub native: Value,
}

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object; or, as a string, what the model wrote in place of one.
    pub arguments: Value,
}

#[derive(Debug, Clone)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub parts: Vec<Part>,
    pub is_error: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    Text(String),
    /// Of a type and size that every provider takes.
    Image {
        media_type: String,
        base64: String,
    },
}

/// Neither the server's doing nor the model's: it makes a test `errored`.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ProviderError {
    /// With what to set.
    #[error("{0}")]
    NotConfigured(String),
    #[error("could not reach the model's provider: {0}")]
    Unreachable(String),
    #[error("the model's provider answered HTTP {status}: {message}")]
    Refused { status: u16, message: String },
    #[error("the model's provider sent an answer that cannot be read: {0}")]
    Unreadable(String),
    #[error("{0}")]
    Recording(String),
}
