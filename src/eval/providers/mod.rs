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
mod schema;
mod settings;
mod sigv4;
mod token;
mod toolbox;
mod vertex;
mod wire;

use std::rc::Rc;
use std::str::FromStr;

use api::{Api, Remote};
use settings::Settings;

use super::model::{Model, ProviderError};
use crate::secrets::Secrets;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Provider {
    Anthropic,
    #[default]
    OpenAi,
    Gemini,
    Groq,
    Azure,
    Vertex,
    Bedrock,
    Ollama,
}

type Locate = fn(&Settings) -> Result<Api, ProviderError>;

/// A provider's first row has the name that reports use.
const PROVIDERS: &[(&str, Provider, Locate)] = &[
    ("openai", Provider::OpenAi, openai::locate),
    ("anthropic", Provider::Anthropic, anthropic::locate),
    ("gemini", Provider::Gemini, gemini::locate),
    ("google", Provider::Gemini, gemini::locate),
    ("groq", Provider::Groq, groq::locate),
    ("azure", Provider::Azure, azure::locate),
    ("vertex", Provider::Vertex, vertex::locate),
    ("bedrock", Provider::Bedrock, bedrock::locate),
    ("ollama", Provider::Ollama, ollama::locate),
];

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

impl FromStr for ModelSpec {
    type Err = String;

    /// `PROVIDER/NAME`.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // The `-m` of mcp-builder's evaluations takes a bare name.
        let bare = text.starts_with("claude-").then_some(("anthropic", text));
        let (prefix, name) = text.split_once('/').or(bare).unwrap_or_default();
        let row = PROVIDERS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(prefix));
        match row {
            Some(&(_, provider, _)) if !name.is_empty() => Ok(Self { provider, name: name.into(), ..Self::default() }),
            _ => {
                let known: Vec<_> = PROVIDERS.iter().map(|(known, ..)| *known).collect();
                Err(format!(
                    "expected PROVIDER/NAME, where PROVIDER is one of {}; any OpenAI-compatible server is openai/NAME \
                     with --base-url",
                    known.join(", ")
                ))
            }
        }
    }
}

impl ModelSpec {
    fn row(&self) -> Option<&'static (&'static str, Provider, Locate)> {
        PROVIDERS.iter().find(|(_, provider, _)| *provider == self.provider)
    }

    /// `provider/name`.
    pub fn title(&self) -> String {
        format!("{}/{}", self.row().map_or("", |(prefix, ..)| prefix), self.name)
    }

    /// Sends nothing. The credentials that it finds, now or later, are added to `secrets`.
    pub fn open(&self, secrets: &Secrets) -> Result<Rc<dyn Model>, ProviderError> {
        let settings = Settings { spec: self, secrets, variables: &|name| std::env::var(name).ok() };
        Ok(Rc::new(Remote::new(settings.locate()?, self, secrets)?))
    }
}
