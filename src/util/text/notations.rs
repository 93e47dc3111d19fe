//! Notations that flags and files share.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::pattern;

/// Fills in `${NAME}` and `${NAME:-default}`. The error is a name that has no value.
pub fn expand_variables(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, String> {
    static VARIABLE: LazyLock<Regex> = pattern!(r"\$\{([\w:.-]+?)(?::-([^}]*))?\}");
    let mut unset = None;
    let filled = VARIABLE.replace_all(text, |found: &regex::Captures| {
        let value = lookup(&found[1]).or(found.get(2).map(|default| default.as_str().to_owned()));
        value.unwrap_or_else(|| unset.insert(found[1].to_owned()).clone())
    });
    unset.map_or(Ok(filled.into_owned()), Err)
}

/// `2s`, `500ms`, `1m 30s` or bare seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed
        .filter(|time| !time.is_zero() && *time <= LONGEST)
        .ok_or("give a time above zero and up to a day, such as 2s or 500ms".to_owned())
}
