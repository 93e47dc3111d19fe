//! Parses `text/event-stream` with a cap on the size of an event.

use std::time::Duration;

use super::lines::{Line, Lines};
use super::message::MESSAGE_LIMIT;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct StreamEvent {
    pub name: String,
    pub data: Vec<u8>,
    pub id: Option<String>,
    pub retry: Option<Duration>,
    pub too_large: bool,
}

impl StreamEvent {
    /// Whether the data is meant to be a JSON-RPC message. Empty events only prime a stream.
    pub fn carries_message(&self) -> bool {
        matches!(self.name.as_str(), "" | "message") && !self.data.trim_ascii().is_empty()
    }
}

#[derive(Default)]
pub struct EventParser {
    lines: Lines,
    current: StreamEvent,
    after_carriage_return: bool,
}

impl EventParser {
    /// The events that this chunk completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<StreamEvent> {
        // Lines may end in CR, LF or both.
        let mut normal = Vec::with_capacity(chunk.len());
        for &byte in chunk {
            if !(std::mem::replace(&mut self.after_carriage_return, byte == b'\r') && byte == b'\n') {
                normal.push(if byte == b'\r' { b'\n' } else { byte });
            }
        }
        let (mut events, current) = (Vec::new(), &mut self.current);
        self.lines.feed(&normal, |line| match line {
            Line::Whole([]) if *current == StreamEvent::default() => {}
            Line::Whole([]) => events.push(std::mem::take(current)),
            Line::Whole(field) if current.data.len() + field.len() <= MESSAGE_LIMIT => read_field(field, current),
            _ => {
                *current = StreamEvent::default();
                events.push(StreamEvent { too_large: true, ..StreamEvent::default() });
            }
        });
        events
    }

    /// The bytes of the event that is not yet complete.
    pub fn held(&self) -> usize {
        let StreamEvent { name, data, id, .. } = &self.current;
        self.lines.held() + name.len() + data.len() + id.as_ref().map_or(0, String::len)
    }
}

fn read_field(line: &[u8], event: &mut StreamEvent) {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let (name, value) =
        memchr::memchr(b':', line).map_or((line, &[][..]), |colon| (&line[..colon], &line[colon + 1..]));
    let value = value.strip_prefix(b" ").unwrap_or(value);
    let text = || String::from_utf8_lossy(value).into_owned();
    match name {
        b"data" => {
            if !event.data.is_empty() {
                event.data.push(b'\n');
            }
            event.data.extend_from_slice(value);
        }
        b"event" => event.name = text(),
        b"id" => event.id = Some(text()),
        b"retry" => event.retry = text().parse().ok().map(Duration::from_millis),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_parse_however_they_are_cut_and_their_lines_end() {
        for ending in ["\n", "\r\n", "\r"] {
            let stream = ": hi\n\nid: 1\ndata:\n\nevent: message\ndata: é\ndata:b\n\n".replace('\n', ending);
            let mut parser = EventParser::default();
            let events: Vec<_> = stream.as_bytes().chunks(1).flat_map(|byte| parser.feed(byte)).collect();
            assert_eq!(events.len(), 2);
            assert_eq!((events[0].id.as_deref(), events[0].carries_message()), (Some("1"), false));
            assert_eq!((events[1].data.as_slice(), events[1].carries_message()), ("é\nb".as_bytes(), true));
        }
    }
}
