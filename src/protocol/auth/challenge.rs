//! The `Bearer` challenge of a `WWW-Authenticate` header (RFC 9110, section 11.6.1).
//!
//! rmcp's parser drops a `resource_metadata` that it would not follow, and a check must see that too.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

use crate::util::text::pattern;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Challenge {
    pub resource_metadata: Option<String>,
    pub scope: Option<String>,
}

impl Challenge {
    /// `None` if no challenge has the scheme `Bearer`.
    pub fn bearer(headers: &HeaderMap) -> Option<Self> {
        // A scheme, or a parameter. Servers leave URLs unquoted, which the grammar does not allow.
        static ITEM: LazyLock<Regex> = pattern!(r#"([^\s,="]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?"#);
        static ESCAPE: LazyLock<Regex> = pattern!(r"\\(.)");
        let lines = headers.get_all(WWW_AUTHENTICATE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let (mut found, mut in_bearer) = (None, false);
        for item in ITEM.captures_iter(&lines.collect::<Vec<_>>().join(", ")) {
            let name = item[1].to_ascii_lowercase();
            let value = item.get(3).or(item.get(4)).map(|value| ESCAPE.replace_all(value.as_str(), "$1").into_owned());
            if value.is_none() {
                in_bearer = name == "bearer";
            }
            if in_bearer {
                let challenge: &mut Self = found.get_or_insert_default();
                let value = value.filter(|value| !value.trim().is_empty());
                match name.as_str() {
                    "resource_metadata" => challenge.resource_metadata = value,
                    "scope" => challenge.scope = value,
                    _ => {}
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(lines: &[&str]) -> Option<(Option<String>, Option<String>)> {
        let headers = lines.iter().map(|line| (WWW_AUTHENTICATE, line.parse().unwrap())).collect();
        Challenge::bearer(&headers).map(|challenge| (challenge.resource_metadata, challenge.scope))
    }

    #[test]
    fn parameters_are_read_quoted_or_not_in_any_case() {
        let expected = Some((Some("/m?a=1".to_owned()), Some("a b".to_owned())));
        assert_eq!(parse(&[r#"Bearer resource_metadata="/m?a=1", scope="a b""#]), expected);
        assert_eq!(parse(&[r#"bearer Scope = "a\ b",RESOURCE_METADATA=/m?a=1"#]), expected);
    }

    #[test]
    fn other_schemes_and_quoted_text_are_not_taken_for_parameters() {
        assert_eq!(parse(&[r#"Basic realm="Bearer scope=x""#]), None);
        assert_eq!(parse(&[r#"Bearer error_description="no \" scope=x", DPoP scope="y""#]), Some((None, None)));
        assert_eq!(parse(&["Negotiate abc==", "Bearer scope=z"]), Some((None, Some("z".to_owned()))));
    }
}
