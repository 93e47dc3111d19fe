//! What a server sends.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::protocol::transport::decode::{LineDecoder, decode};
use crate::protocol::transport::lines::{Line, Lines};
use crate::protocol::transport::repair::repair;
use crate::protocol::transport::{EventParser, Inbound};

/// The bytes as a server's stdout, and as one HTTP body.
pub fn frames(data: &[u8]) -> bool {
    let read = |size: usize| {
        let (mut lines, mut decoder, mut found) = (Lines::default(), LineDecoder::default(), Vec::new());
        let mut deliver = |line: Line| {
            if let Line::Whole(bytes) = line {
                found.extend(messages(decoder.decode(bytes)));
            }
        };
        data.chunks(size).for_each(|chunk| lines.feed(chunk, &mut deliver));
        lines.finish(deliver);
        found
    };
    let whole = read(usize::MAX);
    assert_eq!(whole, read(chunk_size(data)), "the messages depend on how the bytes arrive");
    check_repair(&String::from_utf8_lossy(data));
    messages(decode(data, None)).count() + whole.len() > 0
}

pub fn event_stream(data: &[u8]) -> bool {
    let read = |bytes: &[u8], size: usize| {
        let mut parser = EventParser::default();
        bytes.chunks(size).flat_map(|chunk| parser.feed(chunk)).collect::<Vec<_>>()
    };
    let events = read(data, usize::MAX);
    assert_eq!(events, read(data, chunk_size(data)), "the events depend on how the bytes arrive");
    if !data.contains(&b'\r') {
        let with_returns = data.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        assert_eq!(events, read(&with_returns, chunk_size(data)), "the events depend on how lines end");
    }
    let carriers = events.iter().filter(|event| event.carries_message());
    carriers.flat_map(|event| messages(decode(&event.data, None))).count() > 0
}

/// Whatever is JSON by the grammar can be read once repaired, and keeps its meaning.
fn check_repair(text: &str) {
    let repaired = repair(text);
    if serde_json::from_str::<IgnoredAny>(text).is_err() {
        return;
    }
    assert!(repaired.was_json, "JSON was called broken");
    let value: Value = serde_json::from_str(&repaired.text).expect("repaired JSON can be read");
    let is_shallow = text.matches(['[', '{']).count() <= 100;
    if let Ok(original) = serde_json::from_str::<Value>(text)
        && is_shallow
    {
        assert_eq!(value, original, "repairing changed a value");
    }
}

fn chunk_size(data: &[u8]) -> usize {
    1 + data.len() % 7
}

fn messages(decoded: Vec<Inbound>) -> impl Iterator<Item = Value> {
    decoded.into_iter().filter_map(|inbound| match inbound {
        Inbound::Message { value, .. } => Some(value),
        _ => None,
    })
}
