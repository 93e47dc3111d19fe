//! Tells a text that has changed from one that only has a later time or a fresh id in it.

use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex::{Match, Regex};
use serde_json::Value;

use super::varying::substitute;
use crate::util::text::{clip, pattern, printable, singular, words};

/// Characters shown before a difference, and from it on.
const BEFORE: usize = 30;
const AFTER: usize = 70;

/// A date with its time, a UUID, a word, or any other character.
static TOKEN: LazyLock<Regex> = pattern!(
    r"(?xs) [0-9]{4}-[0-9]{2}-[0-9]{2} (?: [T\x20][0-9]{2}:[0-9]{2} (?: :[0-9]{2} (?:\.[0-9]+)? )? (?: Z | [+-][0-9]{2}:?[0-9]{2} )? )?
    | [A-Z][a-z]{2},?\x20 (?: [A-Z][a-z]{2}\x20[0-9]{2} | [0-9]{2}\x20[A-Z][a-z]{2} ) \x20[0-9]{4}\x20[0-9:]{8}
    | [[:xdigit:]]{8} (?: -[[:xdigit:]]{4} ){3} -[[:xdigit:]]{12}
    | [0-9]{10}\.[0-9]+
    | [A-Za-z0-9]+ | ."
);

/// The ids and times that the server made afresh, each from its recorded spelling to its live one.
#[derive(Clone, Default)]
pub struct Renewals {
    distinctive: Vec<(String, String)>,
    /// Serial numbers, which mean something only where an id is expected.
    serial: Vec<(String, String)>,
}

impl Renewals {
    /// Both sides of the first real difference. If there is none, it learns what was renewed.
    pub fn compare(&mut self, recorded: &str, live: &str) -> Option<String> {
        let difference = self.align(recorded, live).err()?;
        let sorted = |text: &str| {
            let mut value: Value = serde_json::from_str(text).ok()?;
            value.sort_all_objects();
            Some(value.to_string())
        };
        let is_reordered =
            sorted(recorded).zip(sorted(live)).is_some_and(|(then, now)| self.align(&then, &now).is_ok());
        (!is_reordered).then_some(difference)
    }

    /// What the model would have written, had it seen the live values. An answer that quotes one is judged by it.
    pub fn renew(&self, text: &str) -> String {
        substitute(text, &[&self.distinctive[..], &self.serial[..]].concat())
    }

    /// `name` is that of the argument which holds the value.
    pub fn renew_arguments(&self, name: &str, value: &Value) -> Value {
        let serial = if names_id(name) { &self.serial[..] } else { &[] };
        let renewed = |old: &str| serial.iter().chain(&self.distinctive).find(|pair| pair.0 == old).map(|pair| &pair.1);
        match value {
            Value::String(text) => renewed(text).cloned().unwrap_or_else(|| substitute(text, &self.distinctive)).into(),
            Value::Number(number) => {
                renewed(&number.to_string()).and_then(|new| new.parse().ok()).map_or(value.clone(), Value::Number)
            }
            Value::Array(items) => items.iter().map(|item| self.renew_arguments(name, item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(name, child)| (name.clone(), self.renew_arguments(name, child))).collect()
            }
            _ => value.clone(),
        }
    }

    fn align(&mut self, recorded: &str, live: &str) -> Result<(), String> {
        let mut learnt = self.clone();
        let (mut old, mut new) = (TOKEN.find_iter(recorded), TOKEN.find_iter(live));
        loop {
            match (old.next(), new.next()) {
                (None, None) => break,
                (Some(then), Some(now)) if then.as_str() == now.as_str() || learnt.learn(then, now, live) => {}
                (then, now) => {
                    return Err(format!("recorded `{}`, now `{}`", around(recorded, then), around(live, now)));
                }
            }
        }
        *self = learnt;
        Ok(())
    }

    /// Whether one is a renewal of the other. An id is renewed in one way only; a clock goes on.
    fn learn(&mut self, then: Match, now: Match, live: &str) -> bool {
        let (old, new, before) = (then.as_str(), now.as_str(), &live[..now.start()]);
        if is_clock(old, new, live) {
            self.distinctive.retain(|pair| pair.0 != old);
            self.distinctive.push((old.to_owned(), new.to_owned()));
            return true;
        }
        let is_serial = is_number(old) && is_number(new) && names_id(tail(before, BEFORE));
        let known = if is_serial { &mut self.serial } else { &mut self.distinctive };
        if let Some((first, renewed)) = known.iter().find(|pair| pair.0 == old || pair.1 == new) {
            return first == old && renewed == new;
        }
        let is_id = is_serial || are_random(old, new);
        known.extend(is_id.then(|| (old.to_owned(), new.to_owned())));
        is_id
    }
}

/// A date is a clock's only if it is today's, somewhere on Earth. Any other is data.
fn is_clock(old: &str, new: &str, live: &str) -> bool {
    let today = Timestamp::now().to_zoned_datetime(TimeZone::UTC).date();
    let days = [-1, 0, 1].map(|days: i8| today.saturating_add(days.days()));
    let is_today = |token: &str| date_of(token).is_some_and(|date| days.contains(&date));
    let is_weekday = |token: &str| token.len() > 5 && token.ends_with("day");
    if is_weekday(old) && days.iter().any(|day| day.strftime("%A").to_string() == new) {
        return TOKEN.find_iter(live).any(|token| is_today(token.as_str()));
    }
    date_of(old).is_some() && is_today(new)
}

fn date_of(token: &str) -> Option<Date> {
    let whole = token.split('.').next().filter(|digits| is_number(digits) && [10, 13].contains(&digits.len()));
    if let Some(epoch) = whole {
        return Some(
            Timestamp::from_second(epoch.get(..10)?.parse().ok()?).ok()?.to_zoned_datetime(TimeZone::UTC).date(),
        );
    }
    let read = |format: &str, range: std::ops::Range<usize>| Date::strptime(format, token.get(range)?).ok();
    read("%Y-%m-%d", 0..10).or_else(|| read("%b %d %Y", 4..15)).or_else(|| read("%d %b %Y", 5..16))
}

/// Whether both look drawn at random, as `invoice2024` and `invoice2025` do not.
fn are_random(old: &str, new: &str) -> bool {
    let is_hex = |token: &str| token.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let switches = |token: &str| {
        let pairs = token.bytes().zip(token.bytes().skip(1));
        let is_switch = |(one, next): &(u8, u8)| {
            one.is_ascii_digit() != next.is_ascii_digit() || (one.is_ascii_lowercase() && next.is_ascii_uppercase())
        };
        pairs.filter(is_switch).count()
    };
    let is_word = |token: &str| token.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let differences = old.bytes().zip(new.bytes()).filter(|(one, other)| one != other).count();
    let is_hex_pair =
        is_hex(old) && is_hex(new) && old.contains(char::is_alphabetic) | new.contains(char::is_alphabetic);
    let is_mixed_pair = is_word(old) && is_word(new) && differences > 5 && switches(old) + switches(new) > 4;
    old.len() == new.len() && old.len() >= 7 && (is_hex_pair || is_mixed_pair)
}

fn is_number(token: &str) -> bool {
    token.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether its last word is `id`, as in `ticketId` and `{"id": `.
fn names_id(label: &str) -> bool {
    words(label).last().is_some_and(|word| singular(word) == "id")
}

fn tail(text: &str, limit: usize) -> &str {
    text.char_indices().rev().take(limit).last().map_or(text, |(start, _)| &text[start..])
}

fn around(text: &str, token: Option<Match>) -> String {
    let (before, after) = text.split_at(token.map_or(text.len(), |token| token.start()));
    let lead = tail(before, BEFORE);
    printable(&format!("{}{lead}{}", if lead.len() < before.len() { "…" } else { "" }, clip(after, AFTER)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_same(recorded: &str, live: &str) -> bool {
        Renewals::default().compare(recorded, live).is_none()
    }

    #[test]
    fn a_clock_may_move_but_another_date_may_not() {
        let now = Timestamp::now();
        let written = |format: &str| now.strftime(format).to_string();
        assert!(is_same("at 2020-01-02T03:04:05Z.", &format!("at {now}.")));
        assert!(is_same("Thursday 2020-01-02", &written("%A %F")));
        assert!(is_same("Thu Jan 02 2020 03:04:05 GMT", &written("%a %b %d %Y %T GMT")));
        assert!(is_same("Thu, 02 Jan 2020 03:04:05 GMT", &written("%a, %d %b %Y %T GMT")));
        assert!(is_same("1577934245000", &now.as_millisecond().to_string()));
        assert!(!is_same("due 2020-01-02", "due 2020-03-02"));
        assert!(!is_same("shut on Noday", &written("shut on %A")));
    }

    #[test]
    fn ids_may_change_but_data_may_not() {
        assert!(is_same("0b0e5c1e-7d0a-4c55-9a53-0d6f1c1f2a10", "f3a9d2c4-11be-4f0e-8a77-5e2b9c0d4e61"));
        assert!(is_same("commit 3fa9c01", "commit b77e2d4"));
        assert!(is_same("cus_N4fT9qLx2Zb7", "cus_k8Wm3RpA6vYc"));
        assert!(is_same(r#"{"a": 1, "b": 2}"#, r#"{"b":2,"a":1}"#));
        let changed =
            [("total 12345678", "total 87654321"), ("invoice2024", "invoice2025"), ("Alexander", "Christine")];
        for (recorded, live) in changed.into_iter().chain([("[1,2]", "[2,1]"), ("a b", "a b c"), ("paid 5", "paid 6")])
        {
            assert!(!is_same(recorded, live), "{recorded}");
        }
    }

    #[test]
    fn later_turns_use_the_fresh_ids() {
        let mut renewals = Renewals::default();
        assert_eq!(renewals.compare(r#"{"id":7,"ref":"3fa9c01e"}"#, r#"{"id":12,"ref":"b77e2d40"}"#), None);
        let arguments = json!({"ticketIds": [7], "limit": 7, "path": "/refs/3fa9c01e"});
        let renewed = json!({"ticketIds": [12], "limit": 7, "path": "/refs/b77e2d40"});
        assert_eq!(renewals.renew_arguments("", &arguments), renewed);
        assert_eq!(renewals.renew("7 is 3fa9c01e"), "12 is b77e2d40");
        assert_eq!(renewals.compare("3fa9c01e", "0c0ffee0").unwrap(), "recorded `3fa9c01e`, now `0c0ffee0`");
    }
}
