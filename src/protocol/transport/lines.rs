//! Splits a byte stream into lines of bounded length.

use super::message::{MESSAGE_LIMIT, append};

pub enum Line<'a> {
    Whole(&'a [u8]),
    /// Reported once, as soon as the limit is passed; the rest of the line is dropped.
    TooLong,
}

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    dropping: bool,
}

impl Lines {
    pub fn feed(&mut self, mut chunk: &[u8], mut emit: impl FnMut(Line)) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            if self.partial.is_empty() && !self.dropping {
                emit(Line::Whole(&chunk[..end]));
            } else {
                self.keep(&chunk[..end], &mut emit);
                self.finish(&mut emit);
            }
            chunk = &chunk[end + 1..];
        }
        self.keep(chunk, &mut emit);
    }

    pub fn held(&self) -> usize {
        self.partial.len()
    }

    /// Emits what is left of a line that has no end.
    pub fn finish(&mut self, mut emit: impl FnMut(Line)) {
        let line = std::mem::take(&mut self.partial);
        if !std::mem::take(&mut self.dropping) && !line.is_empty() {
            emit(Line::Whole(&line));
        }
    }

    fn keep(&mut self, bytes: &[u8], emit: &mut impl FnMut(Line)) {
        if self.dropping {
            return;
        }
        if self.partial.len() + bytes.len() > MESSAGE_LIMIT {
            (self.partial, self.dropping) = (Vec::new(), true);
            emit(Line::TooLong);
        } else {
            append(&mut self.partial, bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_past_the_limit_is_dropped_and_the_next_is_read() {
        let (mut lines, mut seen) = (Lines::default(), Vec::new());
        for chunk in [b"a".to_vec(), b"b\nx".to_vec(), vec![b'x'; MESSAGE_LIMIT], b"x\nc\n".to_vec()] {
            lines.feed(&chunk, |line| match line {
                Line::Whole(bytes) => seen.push(String::from_utf8_lossy(bytes).into_owned()),
                Line::TooLong => seen.push("too long".to_owned()),
            });
        }
        assert_eq!(seen, ["ab", "too long", "c"]);
    }
}
