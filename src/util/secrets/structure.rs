//! Finds credentials by where they stand: in a URL, a connection string, a header or JSON.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde_json::Value;

use super::names::{
    identifies, is_lookup_key, is_no_value, is_plainly_secret, is_stock_word, looks_random, names_setting,
};
use super::{MASK, looks_secret};
use crate::util::text::pattern;

/// Under a name that only hints at a secret, shorter values are too often ordinary words.
const SHORTEST_HINTED: usize = 8;

/// What follows `://`. A URL parser refuses several hosts, and takes a `#` or a `/` in the password for the end of the host.
static LOGIN: LazyLock<Regex> = pattern!(r#"^([^\s/:?#\[]*):(.+?)@[^@/\s?"']*(?:[/?\s"']|$)"#);
static PORT: LazyLock<Regex> = pattern!(r#"^[0-9]{1,5}[,/?;\s"']"#);

/// The credentials in a value of this name.
pub fn credentials(name: &str, value: &str) -> Vec<String> {
    let mut found = Found::default();
    found.named(name, value);
    found.inside(value);
    found.0
}

/// Any header that a user adds is likely to be a credential.
pub fn header_credentials(name: &str, value: &str) -> Vec<String> {
    let mut found = Found(credentials(name, value));
    if value.len() >= SHORTEST_HINTED || looks_secret(name) {
        found.whole(value);
    }
    let crumbs = value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1));
    crumbs.filter(|crumb| crumb.len() >= SHORTEST_HINTED).for_each(|crumb| found.push(crumb));
    found.0
}

/// Masks what is plainly a credential in a server's own words, though the run was never told of it.
pub fn mask_unknown(text: &str) -> String {
    static LABELLED: LazyLock<Regex> = pattern!(
        r#"(?i-u)(\b(?:Bearer|Basic) |(?:password|secret|api[_-]?key|(?:access|auth|refresh)[_-]?token)\\?["']? ?[:=] ?\\?["']?)([\w+/.~-]+=*)"#
    );
    let mask_login = |login: &Captures| match &login[2] {
        word if PORT.is_match(word) || is_stock_word(word) || word.contains(char::is_whitespace) => login[0].to_owned(),
        password => login[0].replacen(&format!(":{password}@"), &format!(":{MASK}@"), 1),
    };
    let text = text.split("://").enumerate().map(|(index, rest)| match index {
        0 => rest.into(),
        _ => LOGIN.replace(rest, mask_login),
    });
    let text = text.collect::<Vec<_>>().join("://");
    let mask = |pair: &Captures| format!("{}{}", &pair[1], if looks_random(&pair[2]) { MASK } else { &pair[2] });
    LABELLED.replace_all(&text, mask).into_owned()
}

#[derive(Default)]
struct Found(Vec<String>);

impl Found {
    fn push(&mut self, secret: &str) {
        if !is_no_value(secret) {
            self.0.push(secret.to_owned());
        }
    }

    fn push_encoded(&mut self, secret: &str) {
        self.push(secret);
        self.push(&decoded(secret));
    }

    fn named(&mut self, name: &str, value: &str) {
        let is_hinted = || value.len() >= SHORTEST_HINTED && looks_secret(name) && !names_setting(name);
        let is_file = || value.contains(['/', '\\']) && std::path::Path::new(value).exists();
        let is_plain = is_plainly_secret(name) && !is_lookup_key(name, value);
        if (is_plain || is_hinted()) && !is_file() {
            self.whole(value);
        }
    }

    /// All of the value is secret, but for a scheme such as `Bearer`.
    fn whole(&mut self, value: &str) {
        static SCHEME: LazyLock<Regex> = pattern!(r"(?i-u)^(bearer|basic|token|bot|api-?key|key|digest)( +|$)");
        let credential = &value[SCHEME.find(value).map_or(0, |scheme| scheme.end())..];
        self.push(credential.trim());
        let plain = STANDARD.decode(credential).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match plain.as_deref().unwrap_or(credential).split_once(':') {
            Some((key, "")) => self.push(key),
            Some((_, password)) if !password.starts_with("//") => self.push(password),
            _ => {}
        }
    }

    fn inside(&mut self, text: &str) {
        static BEARER: LazyLock<Regex> = pattern!(r"(?-u)\b(Bearer|Basic) +[\w+/.~-]{8,}=*");
        match serde_json::from_str(text) {
            Ok(document @ (Value::Object(_) | Value::Array(_))) => self.json("", &document),
            _ => {
                self.urls(text);
                self.pairs(text);
                BEARER.find_iter(text).for_each(|header| self.whole(header.as_str()));
            }
        }
    }

    fn json(&mut self, name: &str, value: &Value) {
        match value {
            Value::Object(members) => members.iter().for_each(|(name, member)| self.json(name, member)),
            Value::Array(items) => items.iter().for_each(|item| self.json(name, item)),
            Value::String(text) => {
                self.field(name, text);
                self.inside(text);
            }
            scalar => self.named(name, &scalar.to_string()),
        }
    }

    /// A member of a connection string, a query or an object.
    fn field(&mut self, name: &str, value: &str) {
        if name.eq_ignore_ascii_case("pwd") || (looks_random(value) && !identifies(name)) {
            self.push(value);
        }
        self.named(name, value);
    }

    fn urls(&mut self, text: &str) {
        static KEY_AS_USER: LazyLock<Regex> = pattern!(r"(?i)\b(?:http|ws)s?://([^\s/:?#@]+):?@");
        // As Go's MySQL driver and Oracle's take them.
        static DRIVER_LOGIN: LazyLock<Regex> = pattern!(r"[\w.-]+:(\S+)@(?:tcp|unix)\(|jdbc:oracle:\w+:\w+/(\S+)@");
        static PATH: LazyLock<Regex> = pattern!(r#"://[^/\s]*/([^\s"']*)"#);
        // Hosted servers often put the key in the path.
        static OPAQUE: LazyLock<Regex> = pattern!(r"^(?-u:[\w-]{24,}=*)$");
        let logins = text.split("://").skip(1).filter_map(|rest| LOGIN.captures(rest));
        for login in logins.filter(|login| !PORT.is_match(&login[2])) {
            self.push_encoded(&login[2]);
            self.push(&STANDARD_NO_PAD.encode(decoded(&format!("{}:{}", &login[1], &login[2])).as_bytes()));
            if looks_random(&login[1]) {
                self.push(&login[1]);
            }
        }
        for found in KEY_AS_USER.captures_iter(text).chain(DRIVER_LOGIN.captures_iter(text)) {
            self.push_encoded(found.extract::<1>().1[0]);
        }
        for path in PATH.captures_iter(text) {
            let is_key = |part: &&str| (OPAQUE.is_match(part) && part.contains(char::is_numeric)) || looks_random(part);
            path[1].split(['/', '?', '&', '#', '=', ':']).filter(is_key).for_each(|part| self.push(part));
        }
    }

    /// `name=value` and `Name: value`, whatever separates them.
    fn pairs(&mut self, text: &str) {
        static NAME: LazyLock<Regex> = pattern!(r#"(?-u)([\w.-]+)( ?= ?|["']: ?|: |:)"#);
        for found in NAME.captures_iter(text) {
            let (name, is_assigned, place) = (&found[1], found[2].contains('='), found.get_match());
            // `auth:app` names a module.
            if &found[2] == ":" && !name.contains('-') && !name.eq_ignore_ascii_case("authorization") {
                continue;
            }
            let (before, rest) = (text[..place.start()].trim_end().chars().next_back(), &text[place.end()..]);
            let (rest, ends): (_, &[char]) = match (rest.chars().next(), before) {
                (Some('"'), _) => (&rest[1..], &['"']),
                (Some('\''), _) => (&rest[1..], &['\'']),
                (Some('{'), _) if is_assigned => (&rest[1..], &['}']),
                _ if !is_assigned => (rest, &['\n', '"', '\'', ',']),
                (_, Some('?' | '&')) => (rest, &['&', ' ', '"', '\'']),
                (_, Some(',')) => (rest, &[',']),
                _ if before == Some(';') || rest.contains(';') => (rest, &[';']),
                _ => (rest, &[' ', '\n', '"', '\'']),
            };
            let value = rest.split(ends).next().unwrap_or_default().trim();
            // A value that starts with a placeholder is a path in scratch.
            if !rest.starts_with(&crate::util::placeholders::FIXTURE[1..]) {
                self.field(name, value);
                self.field(name, &decoded(value));
            }
        }
    }
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}
