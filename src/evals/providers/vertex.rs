//! Gemini and Claude on Vertex AI.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};

use super::api::{Api, Credentials, Key};
use super::settings::{Settings, segment, versioned};
use super::token::{Source, Token};
use super::wire::{Generate, Messages, Wire};
use crate::evals::model::ProviderError;
use crate::util::json::text;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let spec = settings.spec;
    let account = account(settings)?;
    let project = (settings.value(&spec.project, &["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"]))
        .or_else(|| account["project_id"].as_str().or(account["quota_project_id"].as_str()).map(str::to_owned))
        .ok_or_else(|| settings.needs("a project: set GOOGLE_CLOUD_PROJECT"))?;
    let location = settings.value(&spec.location, &["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"]);
    let location = segment(location.as_deref().unwrap_or("global"));
    let base = match (settings.base_url(&["GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"])?, location.as_str()) {
        (Some(base), _) => base,
        (None, "global") => settings.url("https://aiplatform.googleapis.com")?,
        (None, "us" | "eu") => settings.url(&format!("https://aiplatform.{location}.rep.googleapis.com"))?,
        (None, _) => settings.url(&format!("https://{location}-aiplatform.googleapis.com"))?,
    };
    let (publisher, method, wire): (_, _, Box<dyn Wire>) = if spec.name.starts_with("claude") {
        ("anthropic", "rawPredict", Box::new(Messages::OnVertex))
    } else {
        ("google", "generateContent", Box::new(Generate))
    };
    let (project, model) = (segment(&project), segment(&spec.name).replace("%40", "@"));
    let path = format!("projects/{project}/locations/{location}/publishers/{publisher}/models/{model}:{method}");
    let token = settings.secret(&None, &["GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"]);
    let credentials: Box<dyn Credentials> = match token {
        Some(token) if spec.credentials_path.is_none() => Box::new(Key::bearer(Some(token))),
        _ => Box::new(Token::new(source(settings, &account)?, settings.secrets)),
    };
    Ok(Api { url: versioned(&base, "v1", &path), wire, credentials })
}

/// The credentials file; null if there is none.
fn account(settings: &Settings) -> Result<Value, ProviderError> {
    let usual = settings.variable(&["HOME"]).map(|home| home + "/.config/gcloud/application_default_credentials.json");
    let named = settings.value(&settings.spec.credentials_path, &["GOOGLE_APPLICATION_CREDENTIALS"]);
    let Some(path) = named.or(usual.filter(|path| Path::new(path).is_file())) else { return Ok(Value::Null) };
    let content = crate::util::files::read_text(Path::new(&path))
        .map_err(|error| settings.needs(format!("credentials: {error}")))?;
    let account: Value =
        serde_json::from_str(&content).map_err(|error| settings.needs(format!("JSON in {path}: {error}")))?;
    for field in ["private_key", "client_secret", "refresh_token"] {
        settings.secrets.add_credential(text(&account[field]));
    }
    Ok(account)
}

/// Other kinds of credentials are left to `gcloud`: they may name a metadata address.
fn source(settings: &Settings, account: &Value) -> Result<Source, ProviderError> {
    let url = settings.url(account["token_uri"].as_str().unwrap_or("https://oauth2.googleapis.com/token"))?;
    match text(&account["type"]) {
        "authorized_user" => {
            let mut form = ["client_id", "client_secret", "refresh_token"]
                .map(|key| (key, text(&account[key]).to_owned()))
                .to_vec();
            form.push(("grant_type", "refresh_token".into()));
            Ok(Source::Grant(url, Box::new(move || form.clone())))
        }
        "service_account" => {
            let pem = text(&account["private_key"]).lines().filter(|line| !line.starts_with("-----"));
            let key = STANDARD.decode(pem.collect::<String>()).ok().and_then(|der| RsaKeyPair::from_pkcs8(&der).ok());
            let key = key.ok_or_else(|| settings.needs("an RSA key as its service account's private_key"))?;
            let scope = "https://www.googleapis.com/auth/cloud-platform";
            let claims = json!({"iss": account["client_email"], "aud": url.as_str(), "scope": scope});
            let grant = "urn:ietf:params:oauth:grant-type:jwt-bearer";
            let form = move || vec![("grant_type", grant.into()), ("assertion", assertion(&key, claims.clone()))];
            Ok(Source::Grant(url, Box::new(form)))
        }
        _ => Ok(Source::Command {
            line: "gcloud auth print-access-token",
            advice: settings.needs("GOOGLE_APPLICATION_CREDENTIALS, GOOGLE_OAUTH_ACCESS_TOKEN or a login with gcloud"),
        }),
    }
}

fn assertion(key: &RsaKeyPair, mut claims: Value) -> String {
    let now = jiff::Timestamp::now().as_second();
    (claims["iat"], claims["exp"]) = (now.into(), (now + 3600).into());
    let signed =
        [json!({"alg": "RS256", "typ": "JWT"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    // Fails only on a buffer of another length.
    key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), signed.as_bytes(), &mut signature).ok();
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
}
