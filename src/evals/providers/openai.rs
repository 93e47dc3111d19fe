//! OpenAI, and any server that speaks its format.

use super::api::{Api, Key};
use super::settings::{Settings, versioned};
use super::wire::Chat;
use crate::evals::model::ProviderError;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let (base, key) =
        settings.keyed("https://api.openai.com", &["OPENAI_BASE_URL", "OPENAI_API_BASE"], &["OPENAI_API_KEY"])?;
    let name = &settings.spec.name;
    let wire = if base.domain() == Some("api.openai.com") { Chat::current(name) } else { Chat::compatible(name) };
    Ok(Api::new(versioned(&base, "v1", "chat/completions"), wire, Key::bearer(key)))
}
