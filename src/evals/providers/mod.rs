//! The providers of models.

mod anthropic;
mod api;
mod azure;
mod bedrock;
mod gemini;
mod groq;
mod http;
mod ollama;
mod openai;
mod pace;
mod retry;
mod schema;
mod settings;
mod sigv4;
mod token;
mod toolbox;
mod vertex;
mod wire;

use api::Api;
pub use api::Model;
use settings::Settings;

use super::model::ProviderError;
use crate::util::secrets::Secrets;

/// Each entry gives the `PROVIDER` of `PROVIDER/NAME`, how the names start that need none, and the function that finds
/// its API.
macro_rules! providers {
    ($($(#[$attribute:meta])* $name:ident: $prefix:literal $(or $alias:literal)? $(for $family:literal)?, $locate:path;)*) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        pub enum Provider {
            $($(#[$attribute])* $name,)*
        }

        const PREFIXES: &[(&str, Provider)] = &[$(($prefix, Provider::$name), $(($alias, Provider::$name),)?)*];
        const FAMILIES: &[(&str, Provider)] = &[$($(($family, Provider::$name),)?)*];

        impl Provider {
            fn prefix(self) -> &'static str {
                match self { $(Self::$name => $prefix,)* }
            }

            fn locate(self, settings: &Settings) -> Result<Api, ProviderError> {
                match self { $(Self::$name => $locate(settings),)* }
            }
        }
    };
}

providers! {
    #[default]
    OpenAi: "openai" for "gpt", openai::locate;
    Anthropic: "anthropic" for "claude", anthropic::locate;
    Gemini: "gemini" or "google" for "gemini", gemini::locate;
    Groq: "groq", groq::locate;
    Azure: "azure", azure::locate;
    Vertex: "vertex", vertex::locate;
    Bedrock: "bedrock", bedrock::locate;
    Ollama: "ollama", ollama::locate;
}

/// A model and how to reach it. What is `None` comes from the provider's usual variables, or its default.
#[derive(Clone, Default, PartialEq)]
pub struct ModelSpec {
    pub provider: Provider,
    pub name: String,
    pub base_url: Option<String>,
    /// The API key; for Bedrock, the access key id.
    pub key: Option<String>,
    /// Bedrock's secret access key.
    pub secret: Option<String>,
    /// Azure's `api-version`.
    pub api_version: Option<String>,
    pub uses_entra: bool,
    pub project: Option<String>,
    /// Vertex's location, or Bedrock's region.
    pub location: Option<String>,
    pub credentials_path: Option<String>,
    pub requests_per_minute: Option<u32>,
    pub tokens_per_minute: Option<u64>,
    pub max_retries: Option<u32>,
}

impl ModelSpec {
    /// From `PROVIDER/NAME`, or from a bare name as the other tools take it.
    pub fn named(text: &str, base_url: Option<String>) -> Result<Self, String> {
        let text = text.trim();
        let (provider, name) = match text.split_once('/') {
            Some((prefix, name)) => {
                (PREFIXES.iter().find(|(known, _)| known.eq_ignore_ascii_case(prefix)).map(|row| row.1), name)
            }
            None => {
                let by_family = FAMILIES.iter().find(|(family, _)| text.starts_with(family)).map(|row| row.1);
                (by_family.or(base_url.is_some().then_some(Provider::OpenAi)), text)
            }
        };
        match provider {
            Some(provider) if !name.is_empty() => Ok(Self { provider, name: name.into(), base_url, ..Self::default() }),
            _ => Err(format!(
                "expected PROVIDER/NAME, where PROVIDER is one of {}; any OpenAI-compatible server is openai/NAME with \
                 --base-url",
                PREFIXES.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", ")
            )),
        }
    }

    /// `provider/name`.
    pub fn title(&self) -> String {
        format!("{}/{}", self.provider.prefix(), self.name)
    }

    /// Sends nothing. The credentials that it finds, now or later, are added to `secrets`.
    pub fn open(&self, secrets: &Secrets) -> Result<Model, ProviderError> {
        Model::new(self.provider.locate(&Settings { spec: self, secrets })?, self, secrets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_name_goes_by_its_family_or_else_needs_an_address() {
        let title = |text, url: Option<&str>| Some(ModelSpec::named(text, url.map(str::to_owned)).ok()?.title());
        assert_eq!(title(" Google/a/b ", None).unwrap(), "gemini/a/b");
        assert_eq!(title("claude-x", Some("http://127.0.0.1")).unwrap(), "anthropic/claude-x");
        assert_eq!(title("qwen", Some("http://127.0.0.1")).unwrap(), "openai/qwen");
        assert_eq!(["qwen", "openai/", "other/gpt"].map(|text| title(text, None)), [None, None, None]);
    }
}
