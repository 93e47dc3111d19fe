//! The Gemini API.

use super::api::{Api, Key};
use super::settings::{Settings, segment, versioned};
use super::wire::Generate;
use crate::evals::model::ProviderError;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let (urls, keys) = (["GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"], ["GEMINI_API_KEY", "GOOGLE_API_KEY"]);
    let (base, key) = settings.keyed("https://generativelanguage.googleapis.com", &urls, &keys)?;
    let method = format!("models/{}:generateContent", segment(settings.spec.name.trim_start_matches("models/")));
    Ok(Api::new(versioned(&base, "v1beta", &method), Generate, Key::header("x-goog-api-key", key)))
}
