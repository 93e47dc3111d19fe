//! Rewrites the few things that servers send and `serde_json` will not read.

/// Deeper values are replaced by null, well inside the parser's own limit.
const DEPTH_LIMIT: usize = 100;

pub struct Repaired {
    pub text: String,
    /// The original was JSON by the grammar; false when it held `NaN`, `Infinity` or a raw line break in a string.
    pub was_json: bool,
}

/// Replaces lone surrogates, numbers out of range, very deep values and JavaScript's non-numbers.
pub fn repair(original: &str) -> Repaired {
    let mut repaired = Repaired { text: String::with_capacity(original.len()), was_json: true };
    let mut rest = original;
    let mut depth = 0_usize;
    while let Some(first) = rest.chars().next() {
        let kept = repaired.text.len();
        let hidden = depth > DEPTH_LIMIT;
        let taken = if first == '"' {
            copy_string(rest, &mut repaired)
        } else if let Some(word) = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word)) {
            repaired.was_json = false;
            repaired.text.push_str("null");
            word.len()
        } else if first.is_ascii_digit() {
            let length = rest.find(|c: char| !c.is_ascii_digit() && !".eE+-".contains(c)).unwrap_or(rest.len());
            let overflows = rest[..length].parse().is_ok_and(f64::is_infinite);
            repaired.text.push_str(if overflows { "1e308" } else { &rest[..length] });
            length
        } else {
            match first {
                '[' | '{' => depth += 1,
                ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > DEPTH_LIMIT {
                repaired.text.push_str("null")
            } else {
                repaired.text.push(first)
            }
            first.len_utf8()
        };
        if hidden {
            repaired.text.truncate(kept);
        }
        rest = &rest[taken..];
    }
    repaired
}

/// Copies the string that `text` starts with, and returns its length.
fn copy_string(text: &str, repaired: &mut Repaired) -> usize {
    repaired.text.push('"');
    let mut at = 1;
    while let Some(character) = text[at..].chars().next() {
        let rest = &text[at..];
        let length = match (character, code_unit(rest)) {
            ('"', _) => {
                repaired.text.push('"');
                return at + 1;
            }
            ('\n' | '\r' | '\t', _) => {
                repaired.was_json = false;
                repaired.text.push_str(&format!("\\u{:04x}", u32::from(character)));
                at += 1;
                continue;
            }
            (_, Some(0xD800..=0xDBFF)) if matches!(code_unit(&rest[6..]), Some(0xDC00..=0xDFFF)) => 12,
            (_, Some(0xD800..=0xDFFF)) => {
                repaired.text.push(char::REPLACEMENT_CHARACTER);
                at += 6;
                continue;
            }
            ('\\', _) => rest.chars().take(2).map(char::len_utf8).sum(),
            _ => character.len_utf8(),
        };
        repaired.text.push_str(&rest[..length]);
        at += length;
    }
    at
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn read(text: &str) -> (Value, bool) {
        let repaired = repair(text);
        (serde_json::from_str(&repaired.text).unwrap(), repaired.was_json)
    }

    #[test]
    fn legal_json_stays_legal() {
        assert_eq!(
            read(r#"["\ud83d!", "\ud83d\ude00", "\\ud83d", -1e999]"#),
            (json!(["\u{fffd}!", "😀", "\\ud83d", -1e308]), true)
        );
        let (deep, was_json) = read(&format!("{}1{}", "[".repeat(5000), "]".repeat(5000)));
        assert!(was_json);
        assert_eq!(deep.pointer(&"/0".repeat(DEPTH_LIMIT)), Some(&Value::Null));
    }

    #[test]
    fn non_numbers_are_not_json() {
        assert_eq!(read(r#"[NaN, -Infinity, "NaN"]"#), (json!([null, null, "NaN"]), false));
    }
}
