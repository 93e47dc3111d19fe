//! Groq.

use super::api::{Api, Key};
use super::settings::{Settings, versioned};
use super::wire::Chat;
use crate::evals::model::ProviderError;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let (base, key) = settings.keyed("https://api.groq.com", &["GROQ_BASE_URL"], &["GROQ_API_KEY"])?;
    let version = if base.path() == "/" { "openai/v1" } else { "v1" };
    Ok(Api::new(versioned(&base, version, "chat/completions"), Chat::current(&settings.spec.name), Key::bearer(key)))
}
