//! Finds the credentials that a run knows, and masks them in whatever leaves it.

mod env_files;
mod matcher;
mod names;
mod spellings;
mod structure;
#[cfg(test)]
mod tests;
mod variables;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use url::Url;

use matcher::Matcher;
pub use names::looks_secret;
pub use structure::mask_unknown;
pub use variables::{NUMBERED, Piece, Variables};

pub const MASK: &str = "[redacted]";
const SHORTEST_CREDENTIAL: usize = 4;

/// Clones share one list, so a token that is issued in mid-run is masked everywhere.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Known>>);

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    /// Built when it is first needed after a change.
    matcher: OnceLock<Matcher>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(MASK)
    }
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

    /// Adds the value if its name says that it is secret, and the credentials inside it.
    pub fn add_variable(&self, name: &str, value: &str) {
        self.extend(structure::credentials(name, value));
    }

    /// For a value that was meant for this server, which is also secret if it looks random.
    pub fn add_setting(&self, name: &str, value: &str) {
        self.add_variable(name, value);
        if names::looks_random(value) && !names::identifies(name) {
            self.add_credential(value);
        }
    }

    pub fn add_header(&self, name: &str, value: &str) {
        if !["accept", "content-type", "user-agent", "origin", "host"].contains(&name) {
            self.extend(structure::header_credentials(name, value));
        }
    }

    pub fn add_url(&self, url: &Url) {
        self.add_variable("", url.as_str());
    }

    pub fn include(&self, other: &Self) {
        let added = other.0.read().values.clone();
        self.extend(added);
    }

    pub fn add_credential(&self, secret: &str) {
        self.add(secret, SHORTEST_CREDENTIAL);
    }

    pub fn add(&self, secret: &str, shortest: usize) {
        self.extend((secret.chars().count() >= shortest).then(|| secret.to_owned()));
    }

    fn extend(&self, secrets: impl IntoIterator<Item = String>) {
        let mut known = self.0.write();
        for secret in secrets {
            if !secret.trim().is_empty() && known.values.insert(secret) {
                known.matcher.take();
            }
        }
    }

    /// Where secrets stand in the text, in order and apart.
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let known = self.0.read();
        known.matcher.get_or_init(|| Matcher::new(&known.values)).spans(text)
    }

    pub fn appear_in(&self, text: &str) -> bool {
        !self.spans(text).is_empty()
    }

    /// Masks every secret, and the start of one that clipping cut short.
    pub fn redact(&self, text: &str) -> String {
        let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
        for span in self.spans(text) {
            redacted.extend([&text[done..span.start], MASK]);
            done = span.end;
        }
        redacted + &text[done..]
    }
}
