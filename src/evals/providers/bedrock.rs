//! Amazon Bedrock, with access keys or an API key.

use super::api::{Api, Key};
use super::settings::{Settings, join, segment};
use super::sigv4::Signer;
use super::wire::Converse;
use crate::evals::model::ProviderError;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let spec = settings.spec;
    let region = settings.value(&spec.location, &["AWS_REGION", "AWS_DEFAULT_REGION"]);
    let region = segment(region.as_deref().unwrap_or("us-east-1"));
    let base = match settings.base_url(&["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"])? {
        Some(base) => base,
        None => settings.url(&format!("https://bedrock-runtime.{region}.amazonaws.com"))?,
    };
    let url = join(&base, &format!("model/{}/converse", segment(&spec.name)));
    let wire = Converse { takes_status: ["claude", "nova"].iter().any(|family| spec.name.contains(family)) };
    if let Some(token) = settings.secret(&None, &["AWS_BEARER_TOKEN_BEDROCK"])
        && spec.key.is_none()
    {
        return Ok(Api::new(url, wire, Key::bearer(Some(token))));
    }
    let keys = settings
        .secret(&spec.key, &["AWS_ACCESS_KEY_ID"])
        .zip(settings.secret(&spec.secret, &["AWS_SECRET_ACCESS_KEY"]));
    let (key_id, secret) = keys.ok_or_else(|| {
        settings.needs("a key: set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    })?;
    // A session's token belongs to the key beside it.
    let is_own = settings.variable(&["AWS_ACCESS_KEY_ID"]).as_ref() == Some(&key_id);
    let token = settings.secret(&None, &["AWS_SESSION_TOKEN"]);
    let session = if is_own { token } else { None };
    Ok(Api::new(url, wire, Signer { key_id, secret, session, region, service: "bedrock" }))
}
