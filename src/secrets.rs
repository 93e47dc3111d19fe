//! Finds the credentials that a run knows, and masks them in whatever leaves it.

use std::sync::{Arc, LazyLock};

use base64::Engine;
use parking_lot::RwLock;
use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::sandbox::FIXTURE;
use crate::text::{pattern, words};

pub const MASK: &str = "[redacted]";
/// Shorter variable values are too often ordinary words.
const SHORTEST_VARIABLE: usize = 8;
const SHORTEST_PART: usize = 16;
const SHORTEST_CREDENTIAL: usize = 4;

/// Clones share one list, so a token that is issued in mid-run is masked everywhere.
#[derive(Debug, Clone, Default)]
pub struct Secrets {
    /// Longest first, so that a secret inside another does not leave the rest in view.
    values: Arc<RwLock<Vec<String>>>,
}

impl Secrets {
    /// The secrets in the environment, which a server inherits.
    pub fn inherited() -> Self {
        let secrets = Self::default();
        secrets.add_inherited();
        secrets
    }

    pub fn add_inherited(&self) {
        for (name, value) in std::env::vars_os() {
            self.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
    }

    pub fn add_variable(&self, name: &str, value: &str) {
        if looks_secret(name) && !value.contains(FIXTURE) {
            self.add(value, SHORTEST_VARIABLE);
        }
        if let Some(url) = Url::parse(value).ok().filter(Url::has_host) {
            self.add_url(&url);
        }
    }

    pub fn add_header(&self, name: &str, value: &str) {
        if ["accept", "content-type", "user-agent", "origin", "host"].contains(&name) {
            return;
        }
        let shortest = if looks_secret(name) { SHORTEST_CREDENTIAL } else { SHORTEST_VARIABLE };
        match value.split_once(' ') {
            Some((scheme, credential)) if scheme.chars().all(char::is_alphabetic) => {
                self.add(credential.trim(), shortest);
                let decoded = base64::engine::general_purpose::STANDARD.decode(credential).unwrap_or_default();
                if let Some((_, password)) = str::from_utf8(&decoded).unwrap_or_default().split_once(':') {
                    self.add(password, shortest);
                }
            }
            _ => self.add(value, shortest),
        }
        for (_, crumb) in value.split(';').filter_map(|cookie| cookie.split_once('=')) {
            self.add(crumb, SHORTEST_VARIABLE);
        }
    }

    pub fn add_url(&self, url: &Url) {
        // Hosted servers often put the key in the path.
        static OPAQUE: LazyLock<Regex> = pattern!(r"^[\w=-]{24,}$");
        let credential = url.password().unwrap_or(url.username());
        self.add(credential, SHORTEST_CREDENTIAL);
        self.add(&percent_encoding::percent_decode_str(credential).decode_utf8_lossy(), SHORTEST_CREDENTIAL);
        if let Some(password) = url.password() {
            let pair = format!("{}:{password}", url.username());
            let pair: Vec<u8> = percent_encoding::percent_decode_str(&pair).collect();
            self.add(&base64::engine::general_purpose::STANDARD.encode(pair), SHORTEST_CREDENTIAL);
        }
        for (name, value) in url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('=')) {
            if looks_secret(name) || OPAQUE.is_match(value) {
                self.add(value, SHORTEST_CREDENTIAL);
                self.add(&percent_encoding::percent_decode_str(value).decode_utf8_lossy(), SHORTEST_CREDENTIAL);
            }
        }
        for segment in url.path().split('/').filter(|part| OPAQUE.is_match(part) && part.contains(char::is_numeric)) {
            self.add(segment, SHORTEST_VARIABLE);
        }
    }

    pub fn include(&self, other: &Self) {
        let added = other.values.read().clone();
        let mut values = self.values.write();
        values.extend(added);
        values.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        values.dedup();
    }

    pub fn add_credential(&self, secret: &str) {
        self.add(secret, SHORTEST_CREDENTIAL);
    }

    /// Adds a secret with the spellings that it takes inside JSON (once or twice over), URLs and Base64.
    pub fn add(&self, secret: &str, shortest: usize) {
        if secret.chars().count() < shortest {
            return;
        }
        let escape = |text: &str| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let encoded = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let base64 = base64::engine::general_purpose::STANDARD_NO_PAD.encode(secret);
        let lines = secret.lines().filter(|line| line.len() >= SHORTEST_VARIABLE).map(str::to_owned);
        // The random part of a token is worth hiding even where the rest has been cut or masked.
        let parts =
            secret.split(|c: char| !c.is_alphanumeric()).filter(|part| part.len() >= SHORTEST_PART).map(str::to_owned);
        let mut values = self.values.write();
        for spelling in [secret.to_owned(), escape(secret), escape(&escape(secret)), encoded, base64]
            .into_iter()
            .chain(lines)
            .chain(parts)
        {
            if !values.contains(&spelling) {
                values.push(spelling);
            }
        }
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    }

    pub fn appear_in(&self, text: &str) -> bool {
        self.values.read().iter().any(|secret| text.contains(secret.as_str()))
    }

    /// Masks every secret, and the start of one that clipping cut short.
    pub fn redact(&self, text: &str) -> String {
        let masked =
            self.values.read().iter().fold(text.to_owned(), |text, secret| text.replace(secret.as_str(), MASK));
        let mut redacted = String::with_capacity(masked.len());
        for piece in masked.split_inclusive('…') {
            match piece.strip_suffix('…').and_then(|clipped| self.strip_started_secret(clipped)) {
                Some(before) => redacted.extend([before, MASK, "…"]),
                None => redacted.push_str(piece),
            }
        }
        redacted
    }

    fn strip_started_secret<'a>(&self, text: &'a str) -> Option<&'a str> {
        let values = self.values.read();
        let starts =
            values.iter().flat_map(|secret| (SHORTEST_CREDENTIAL..secret.len()).filter_map(|end| secret.get(..end)));
        starts.filter_map(|start| text.strip_suffix(start)).min_by_key(|before| before.len())
    }
}

/// Whether a variable, flag, header or query parameter of this name holds a credential.
pub fn looks_secret(name: &str) -> bool {
    static WORD: LazyLock<Regex> = pattern!(
        r"^(\w*(token|secret|password|passwd|apikey|credential)s?|keys?|pass|passphrase|pat|auth|authorization|bearer|cookie|dsn|jwt|sig|signature|private|webhook)$"
    );
    let words = words(name);
    words.iter().any(|word| WORD.is_match(word)) || (words.len() > 1 && words.ends_with(&["pwd".to_owned()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_variables(variables: &[(&str, &str)]) -> Secrets {
        let secrets = Secrets::default();
        variables.iter().for_each(|(name, value)| secrets.add_variable(name, value));
        secrets
    }

    #[test]
    fn variables_are_secret_by_name_and_length() {
        let secrets = of_variables(&[
            ("MY_API_KEY", "k-1234567"),
            ("GH_TOKEN", "short"),
            ("KEYBOARD", "dvorak-left"),
            ("PWD", "/home/project"),
        ]);
        assert_eq!(
            secrets.redact("k-1234567 short dvorak-left /home/project"),
            "[redacted] short dvorak-left /home/project"
        );
    }

    #[test]
    fn a_secret_added_later_reaches_every_clone() {
        let secrets = Secrets::default();
        let earlier = secrets.clone();
        secrets.add_credential("renewed");
        assert_eq!(earlier.redact("renewed"), MASK);
    }

    #[test]
    fn escaped_and_clipped_secrets_are_masked() {
        let secrets = of_variables(&[("DB_PASSWORD", "pa\"ss-word-9")]);
        assert_eq!(secrets.redact(r#"{"p":"pa\"ss-word-9"}"#), r#"{"p":"[redacted]"}"#);
        assert_eq!(secrets.redact("got pa\"ss-w… and more…"), "got [redacted]… and more…");
    }
}
