//! Turns bytes into messages and non-protocol output, recovering the message where noise surrounds it.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::message::{Inbound, NonProtocolKind, NonProtocolOutput, PARSED_LIMIT, RequestId};
use super::repair::repair;
use crate::util::json::{Members, Scan};
use crate::util::text::clip;

const NON_PROTOCOL_EXCERPT: usize = 400;
/// How many opening braces of a noisy line are tried as the start of a message.
const RECOVERY_ATTEMPTS: usize = 16;
/// How much of a message that spans lines is kept while waiting for its end.
const SPANNING_LIMIT: usize = 1 << 20;

/// Whether the value is meant as JSON-RPC, however badly formed. A JSON log line is not.
fn is_message(value: &Value) -> bool {
    match value {
        Value::Object(map) => {
            let is_response = map.has("result") || map.has("error");
            (map.has("jsonrpc") && (is_response || map.has("method") || map.has("id")))
                || (map.has("id") && is_response)
        }
        Value::Array(batch) => !batch.is_empty() && batch.iter().all(|item| item.is_object() && is_message(item)),
        _ => false,
    }
}

/// Whether the bytes are the start of a JSON object, and lack its end.
pub fn is_cut_short(bytes: &[u8]) -> bool {
    bytes.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(bytes).is_err_and(|error| error.is_eof())
}

fn non_protocol(kind: NonProtocolKind, text: &str, request_id: Option<RequestId>) -> Inbound {
    Inbound::NonProtocolOutput {
        output: NonProtocolOutput { kind, text: clip(text, NON_PROTOCOL_EXCERPT) },
        request_id,
    }
}

/// Decodes one line, HTTP body or event. Non-protocol output comes first, so that it is seen with its reply.
pub fn decode(bytes: &[u8], request_id: Option<RequestId>) -> Vec<Inbound> {
    if Scan::exceeds(bytes, PARSED_LIMIT) {
        return vec![Inbound::TooLarge { request_id }];
    }
    let message = |value| Inbound::Message { value, request_id };
    if let Some(value) = serde_json::from_slice(bytes).ok().filter(is_message) {
        return vec![message(value)];
    }
    let text = String::from_utf8_lossy(bytes);
    if text.trim_start().starts_with(['{', '['])
        && let repaired = repair(&text)
        && let Some(value) = serde_json::from_str(&repaired.text).ok().filter(is_message)
    {
        let fault = match (str::from_utf8(bytes), repaired.was_json) {
            (Err(_), _) => Some(NonProtocolKind::InvalidUtf8),
            (_, false) => Some(NonProtocolKind::BrokenJson),
            _ => None,
        };
        return fault.map(|kind| non_protocol(kind, &text, request_id)).into_iter().chain([message(value)]).collect();
    }
    let (noise, recovered) = recover(&text);
    let shown = if noise.trim().is_empty() { &text } else { noise.as_str() };
    [non_protocol(NonProtocolKind::Noise, shown, request_id)]
        .into_iter()
        .chain(recovered.into_iter().map(message))
        .collect()
}

/// Splits a line into its noise and the messages glued to it.
fn recover(line: &str) -> (String, Vec<Value>) {
    let (mut noise, mut messages, mut rest) = (String::new(), Vec::new(), line);
    for _ in 0..RECOVERY_ATTEMPTS {
        let Some(start) = rest.find("{\"") else { break };
        // A quote in the noise may have hidden these values from the first scan.
        if Scan::exceeds(&rest.as_bytes()[start..], PARSED_LIMIT) {
            break;
        }
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let (value, end) = match values.next() {
            Some(Ok(value)) => (Some(value).filter(is_message), start + values.byte_offset()),
            _ => (None, start + 1),
        };
        noise.push_str(&rest[..if value.is_some() { start } else { end }]);
        messages.extend(value);
        rest = &rest[end..];
    }
    (noise + rest, messages)
}

/// Decodes stdout line by line, and pieces together a message that was printed over several.
#[derive(Default)]
pub struct LineDecoder {
    spanning: Vec<u8>,
    scan: Scan,
}

impl LineDecoder {
    pub fn decode(&mut self, line: &[u8]) -> Vec<Inbound> {
        let mut decoded = decode(line, None);
        if decoded.iter().any(|inbound| !matches!(inbound, Inbound::NonProtocolOutput { .. }))
            || self.spanning.len() + line.len() > SPANNING_LIMIT
        {
            *self = Self::default();
            return decoded;
        }
        if line.starts_with(b"{") {
            *self = Self::default();
        } else if self.spanning.is_empty() {
            return decoded;
        }
        self.spanning.extend_from_slice(line);
        self.spanning.push(b'\n');
        self.scan.feed(line);
        // It is parsed once, when its braces close, and not at every line that might be its last.
        if self.scan.depth == 0 {
            let whole = repair(&String::from_utf8_lossy(&std::mem::take(self).spanning)).text;
            if !Scan::exceeds(whole.as_bytes(), PARSED_LIMIT) {
                let value = serde_json::from_str(&whole).ok().filter(is_message);
                decoded.extend(value.map(|value| Inbound::Message { value, request_id: None }));
            }
        }
        decoded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

    fn summary(decoded: Vec<Inbound>) -> Vec<String> {
        let describe = |inbound| match inbound {
            Inbound::Message { value, .. } => format!("message {}", value["id"]),
            Inbound::NonProtocolOutput { output, .. } if output.kind == NonProtocolKind::Noise => {
                format!("noise {}", output.text)
            }
            Inbound::NonProtocolOutput { output, .. } => format!("{:?}", output.kind),
            _ => unreachable!(),
        };
        decoded.into_iter().map(describe).collect()
    }

    #[test]
    fn clean_lines_give_only_messages() {
        assert_eq!(summary(decode(format!("{REPLY}\r").as_bytes(), None)), ["message 1"]);
        assert_eq!(summary(decode(br#"{"jsonrpc":"2.0","id":1,"result":"\ud83d"}"#, None)), ["message 1"]);
    }

    #[test]
    fn a_message_is_recovered_from_noise() {
        let line = format!(r#"up {{"port":1}} {REPLY}!"#);
        assert_eq!(summary(decode(line.as_bytes(), None)), [r#"noise up {"port":1} !"#, "message 1"]);
        assert_eq!(summary(decode(br#"{"jsonrpc":"2.0","id":1,"result":NaN}"#, None)), ["BrokenJson", "message 1"]);
        assert_eq!(
            summary(decode(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"\xe9\"}", None)),
            ["InvalidUtf8", "message 1"]
        );
    }

    #[test]
    fn half_a_message_is_told_from_noise() {
        assert!(is_cut_short(&REPLY.as_bytes()[..20]));
        assert!(!is_cut_short(REPLY.as_bytes()) && !is_cut_short(b"{bye") && !is_cut_short(b"bye"));
    }

    #[test]
    fn a_json_log_line_is_noise() {
        assert_eq!(summary(decode(br#"{"level":30,"method":"GET"}"#, None)), [r#"noise {"level":30,"method":"GET"}"#]);
    }

    #[test]
    fn a_pretty_printed_message_is_pieced_together() {
        let mut decoder = LineDecoder::default();
        let pretty = format!("{:#}", serde_json::from_str::<Value>(REPLY).unwrap());
        let seen: Vec<_> = pretty.lines().flat_map(|line| summary(decoder.decode(line.as_bytes()))).collect();
        assert_eq!(seen.first().unwrap(), "noise {");
        assert_eq!(seen.last().unwrap(), "message 1");
    }
}
