//! What a legacy server must change to speak 2026-07-28.

use serde_json::Value;

use crate::protocol::target::TransportKind;

const FOR_ALL: [&str; 4] = [
    "Serve `server/discover`, and read the version and the client's capabilities from each request's `_meta` in \
     place of `initialize`.",
    "Put `resultType` in every result, and `ttlMs` and `cacheScope` in discovery, lists and reads.",
    "Answer an unknown version with -32022, and a request without the required `_meta` with -32602.",
    "Ask for roots, sampling and elicitation with an `input_required` result, not with requests of your own.",
];

/// A capability, and what replaces the way it works today.
const BY_CAPABILITY: [(&[&str], &str); 4] = [
    (&["/resources"], "Answer a missing resource with -32602, not -32002."),
    (
        &["/tools/listChanged", "/prompts/listChanged", "/resources/listChanged", "/resources/subscribe"],
        "Send change notifications only on `subscriptions/listen`, which replaces `resources/subscribe`.",
    ),
    (&["/logging"], "Log only for a request whose `_meta` names a log level; `logging/setLevel` is gone."),
    (&["/tasks"], "Offer tasks through the extension `io.modelcontextprotocol/tasks`."),
];

pub fn advice(capabilities: &Value, transport: TransportKind) -> Vec<String> {
    let is_used = |pointers: &[&str]| {
        pointers.iter().any(|pointer| capabilities.pointer(pointer).is_some_and(|value| *value != false))
    };
    let used = BY_CAPABILITY.into_iter().filter(|(pointers, _)| is_used(pointers)).map(|(_, advice)| advice);
    let wire = match transport {
        TransportKind::Stdio => None,
        TransportKind::Http => Some(
            "Drop sessions and the GET stream, and check `Mcp-Method`, `Mcp-Name` and `Mcp-Param-*` against \
                the body.",
        ),
        TransportKind::Sse => Some("Move from HTTP+SSE to Streamable HTTP: POST only, with no session."),
    };
    FOR_ALL.into_iter().chain(used).chain(wire).map(str::to_owned).collect()
}
