//! About how much memory JSON takes once parsed, which for tiny values is a hundred times its text.

use serde_json::Value;

pub const PER_VALUE: usize = 128;
/// An array or an object allocates room for several members at once.
pub const PER_CONTAINER: usize = 256;

pub fn footprint(value: &Value) -> usize {
    PER_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => PER_CONTAINER + items.iter().map(footprint).sum::<usize>(),
            Value::Object(map) => {
                PER_CONTAINER + map.iter().map(|(key, value)| key.len() + footprint(value)).sum::<usize>()
            }
            _ => 0,
        }
}

/// An allowance of memory.
#[derive(Default)]
pub struct Room<const BYTES: usize> {
    used: usize,
}

impl<const BYTES: usize> Room<BYTES> {
    /// Whether there was any room left. The first value always fits.
    pub fn admits(&mut self, value: &Value) -> bool {
        !self.is_full() && self.admits_bytes(footprint(value))
    }

    pub fn admits_bytes(&mut self, bytes: usize) -> bool {
        let had_room = !self.is_full();
        self.used = self.used.saturating_add(bytes);
        had_room
    }

    pub fn is_full(&self) -> bool {
        self.used >= BYTES
    }
}

/// Follows JSON text without parsing it.
#[derive(Default)]
pub struct Scan {
    footprint: usize,
    /// Arrays and objects that are still open.
    pub depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Scan {
    /// Whether parsing the text would take more than `limit` bytes. A short text is not looked at.
    pub fn exceeds(text: &[u8], limit: usize) -> bool {
        text.len() > limit / (1 + PER_VALUE + PER_CONTAINER) && {
            let mut scan = Self::default();
            scan.feed(text);
            scan.footprint > limit
        }
    }

    pub fn feed(&mut self, text: &[u8]) {
        self.footprint += text.len();
        for byte in text {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => self.is_escaped = *byte == b'\\',
                b',' => self.footprint += PER_VALUE,
                b'[' | b'{' => {
                    self.depth += 1;
                    self.footprint += PER_VALUE + PER_CONTAINER;
                }
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_count_and_punctuation_in_strings_does_not() {
        let values = format!("[{}0]", "[0],".repeat(1000));
        assert!(Scan::exceeds(values.as_bytes(), 100_000));
        assert!(footprint(&serde_json::from_str(&values).unwrap()) > 100_000);
        assert!(!Scan::exceeds(format!(r#"["\\", "\"{values}"]"#).as_bytes(), 100_000));
    }
}
