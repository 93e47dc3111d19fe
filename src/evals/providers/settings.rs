//! Where a provider's address and key come from: the spec first, then the usual variables.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::ModelSpec;
use crate::evals::model::ProviderError;
use crate::protocol::target::web_url;
use crate::util::secrets::Secrets;

pub struct Settings<'a> {
    pub spec: &'a ModelSpec,
    pub secrets: &'a Secrets,
}

impl Settings<'_> {
    /// The first that is not blank.
    pub fn variable(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| filled(std::env::var(name).ok().as_deref()))
    }

    pub fn value(&self, given: &Option<String>, names: &[&str]) -> Option<String> {
        filled(given.as_deref()).or_else(|| self.variable(names))
    }

    pub fn secret(&self, given: &Option<String>, names: &[&str]) -> Option<String> {
        // A shorter one is a placeholder for a local server, such as `ollama`, and masking it would garble reports.
        const SHORTEST: usize = 8;
        self.value(given, names).inspect(|secret| self.secrets.add(secret, SHORTEST))
    }

    pub fn needs(&self, what: impl Display) -> ProviderError {
        ProviderError::NotConfigured(format!("{} needs {what}", self.spec.title()))
    }

    /// `None` when the provider's own address applies.
    pub fn base_url(&self, names: &[&str]) -> Result<Option<Url>, ProviderError> {
        self.value(&self.spec.base_url, names).map(|text| self.url(&text)).transpose()
    }

    pub fn url(&self, text: &str) -> Result<Url, ProviderError> {
        web_url(text)
            .inspect(|url| self.secrets.add_url(url))
            .ok_or_else(|| self.needs("a base URL such as https://HOST or http://HOST:PORT"))
    }

    /// The base URL and the key. Only the provider's own address demands a key.
    pub fn keyed(&self, own: &str, urls: &[&str], keys: &[&str]) -> Result<(Url, Option<String>), ProviderError> {
        let own = self.url(own)?;
        let base = self.base_url(urls)?.unwrap_or_else(|| own.clone());
        match self.secret(&self.spec.key, keys) {
            None if base.origin() == own.origin() => Err(self.needs(format!("a key: set {}", keys.join(" or ")))),
            key => Ok((base, key)),
        }
    }
}

fn filled(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// `base/rest`, unless the base already ends so.
pub fn join(base: &Url, rest: &str) -> Url {
    let path = base.path().trim_end_matches('/');
    let mut url = base.clone();
    url.set_path(&format!("{}/{rest}", path.strip_suffix(&format!("/{rest}")).unwrap_or(path)));
    url
}

/// `base/version/rest`, without the version if the base has one or is the whole address.
pub fn versioned(base: &Url, version: &str, rest: &str) -> Url {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|part| part.starts_with(char::is_numeric));
    let path = base.path().trim_end_matches('/');
    if path.split('/').any(is_version) || path.ends_with(rest) {
        join(base, rest)
    } else {
        join(&join(base, version), rest)
    }
}

/// The text as one segment of a path.
pub fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
