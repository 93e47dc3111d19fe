//! Ollama, through its OpenAI-compatible API.

use super::api::{Api, Key};
use super::settings::{Settings, versioned};
use super::wire::Chat;
use crate::evals::model::ProviderError;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let host = settings.value(&settings.spec.base_url, &["OLLAMA_BASE_URL", "OLLAMA_HOST"]);
    // Ollama's own variable may be a bare host, with or without a port.
    let base = match host.as_deref().unwrap_or("127.0.0.1") {
        url if url.contains("://") => url.to_owned(),
        host if host.contains(':') && !host.ends_with(']') => format!("http://{host}"),
        host => format!("http://{host}:11434"),
    };
    let url = versioned(&settings.url(&base)?, "v1", "chat/completions");
    let key = settings.secret(&settings.spec.key, &["OLLAMA_API_KEY"]);
    Ok(Api::new(url, Chat::compatible(&settings.spec.name), Key::bearer(key)))
}
