//! The providers of models.

use std::rc::Rc;
use std::str::FromStr;

use super::model::{Model, ProviderError};
use crate::safety::Secrets;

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
}

/// A model and how to reach it. What is `None` comes from the provider's usual variables, or its default.
#[derive(Clone, Default)]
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
        todo!()
    }
}

impl ModelSpec {
    /// `provider/name`.
    pub fn title(&self) -> String {
        todo!()
    }

    /// Sends nothing. The credentials that it finds, now or later, are added to `secrets`.
    pub fn open(&self, secrets: &Secrets) -> Result<Rc<dyn Model>, ProviderError> {
        todo!()
    }
}
