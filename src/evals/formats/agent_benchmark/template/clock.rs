//! `now`: offsets, zones and Java's date letters.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::{Captures, Regex};

use crate::util::text::pattern;

/// An offset or a zone that cannot be read is ignored.
pub fn show(now: Timestamp, offset: &str, zone: &str, format: &str) -> String {
    static FIELD: LazyLock<Regex> = pattern!(r"'[^']*'|y+|M+|d+|H+|h+|m+|s+|S+|a+|z+|Z+|E+");
    let moment = shift(offset).and_then(|shift| now.checked_add(shift).ok()).unwrap_or(now);
    let local = moment.to_zoned_datetime(TimeZone::get(zone).unwrap_or(TimeZone::UTC));
    match format {
        "unix" => moment.as_second().to_string(),
        "epoch" => moment.as_millisecond().to_string(),
        "" if local.offset().is_zero() => local.strftime("%FT%TZ").to_string(),
        "" => local.strftime("%FT%T%:z").to_string(),
        _ => FIELD.replace_all(format, |found: &Captures| field(&local, &found[0])).into_owned(),
    }
}

fn shift(offset: &str) -> Option<SignedDuration> {
    const DAY: i64 = 86_400;
    let (amount, unit) = offset.trim().split_once(char::is_whitespace)?;
    let seconds = match unit.trim().to_lowercase().trim_end_matches('s') {
        "second" => 1,
        "minute" => 60,
        "hour" => 3600,
        "day" => DAY,
        "week" => 7 * DAY,
        "month" => 30 * DAY,
        "year" => 365 * DAY,
        _ => return None,
    };
    amount.parse::<i64>().ok()?.checked_mul(seconds).map(SignedDuration::from_secs)
}

/// A run of one letter, or quoted text.
fn field(time: &ZonedDateTime, letters: &str) -> String {
    let directive = match (letters.chars().next(), letters.len()) {
        (Some('y'), 2) => "%y",
        (Some('y'), _) => "%Y",
        (Some('M'), 1) => "%-m",
        (Some('M'), 2) => "%m",
        (Some('M'), 3) => "%b",
        (Some('M'), _) => "%B",
        (Some('d'), 1) => "%-d",
        (Some('d'), _) => "%d",
        (Some('H'), _) => "%H",
        (Some('h'), 1) => "%-I",
        (Some('h'), _) => "%I",
        (Some('m'), 1) => "%-M",
        (Some('m'), _) => "%M",
        (Some('s'), 1) => "%-S",
        (Some('s'), _) => "%S",
        (Some('S'), digits) => return format!("{:09}", time.subsec_nanosecond()).chars().take(digits).collect(),
        (Some('a'), _) => "%p",
        (Some('z'), _) => "%Z",
        (Some('Z'), _) => "%z",
        (Some('E'), ..4) => "%a",
        (Some('E'), _) => "%A",
        (_, 2) => "'",
        _ => return letters.trim_matches('\'').to_owned(),
    };
    time.strftime(directive).to_string()
}
