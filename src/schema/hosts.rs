//! Keeps generated values from naming anybody's host, since a server may well connect to it.

use std::net::IpAddr;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A host after `://`, after `@`, or standing alone as an address or a name under a common domain.
static HOST: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let forms = [
        r"://(?:[^/?#\s]*@)?(\[[^\]]*\]|[^/?#:\s]+)",
        r"@((?:[a-z0-9_-]+\.)+[a-z]{2,})",
        r"^([0-9]{1,3}(?:\.[0-9]{1,3}){3})(?:[:/]|$)",
        r"^((?:[a-z0-9_-]+\.)+(?:com|net|org|io|dev|ai|app|co|edu|gov|cloud|internal|local))(?:[:/]|$)",
    ];
    Regex::new(&format!("(?i){}", forms.join("|"))).ok()
});

/// Whether `host` is an `.invalid` name, loopback, or set aside for documentation.
fn is_harmless(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) => address.octets() == [127, 0, 0, 1] || address.is_documentation(),
        Ok(IpAddr::V6(address)) => address.is_loopback() || address.segments().starts_with(&[0x2001, 0xdb8]),
        Err(_) => host.ends_with(".invalid"),
    }
}

fn outside_host(text: &str) -> Option<Range<usize>> {
    if !text.contains(['.', ':']) {
        return None;
    }
    if text.parse::<IpAddr>().is_ok() {
        return (!is_harmless(text)).then_some(0..text.len());
    }
    let mut hosts = HOST.as_ref()?.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    hosts.find(|host| !is_harmless(host.as_str())).map(|host| host.range())
}

pub fn is_harmless_text(text: &str) -> bool {
    outside_host(text).is_none()
}

/// Whether no string within `value` names an outside host. With a `format` that says it is
/// a host name, any name counts.
pub fn is_harmless_value(value: &Value, format: Option<&str>) -> bool {
    match value {
        Value::String(text) if matches!(format, Some("hostname" | "idn-hostname")) => is_harmless(text),
        Value::String(text) => is_harmless_text(text),
        Value::Array(items) => items.iter().all(|item| is_harmless_value(item, None)),
        Value::Object(map) => map.iter().all(|(key, item)| is_harmless_text(key) && is_harmless_value(item, None)),
        _ => true,
    }
}

/// `text` with a harmless host in place of the outside one; `None` when it names several.
pub fn defuse(mut text: String) -> Option<String> {
    let Some(range) = outside_host(&text) else {
        return Some(text);
    };
    let stand_in = match text.get(range.clone())?.parse() {
        Ok(IpAddr::V4(address)) => format!("192.0.2.{}", address.octets()[3]),
        Ok(IpAddr::V6(_)) => "2001:db8:0:0:0:0:0:1".to_owned(),
        Err(_) => "sample.invalid".to_owned(),
    };
    text.replace_range(range, &stand_in);
    Some(text).filter(|text| is_harmless_text(text))
}
