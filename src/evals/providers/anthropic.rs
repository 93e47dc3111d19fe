//! Anthropic, and any server that speaks its format.

use super::api::{Api, Key};
use super::settings::{Settings, versioned};
use super::wire::Messages;
use crate::evals::model::ProviderError;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
    let (base, key) = settings.keyed("https://api.anthropic.com", &["ANTHROPIC_BASE_URL"], &keys)?;
    let is_token = settings.value(&settings.spec.key, &["ANTHROPIC_API_KEY"]).is_none();
    let key = if is_token { Key::bearer(key) } else { Key::header("x-api-key", key) };
    Ok(Api::new(versioned(&base, "v1", "messages"), Messages::Direct { model: settings.spec.name.clone() }, key))
}
