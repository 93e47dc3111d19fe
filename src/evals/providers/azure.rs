//! Azure OpenAI, with a key or through Entra. The model's name is the deployment's.

use super::api::{Api, Key};
use super::settings::{Settings, join, segment};
use super::token::{Source, Token};
use super::wire::Chat;
use crate::evals::model::ProviderError;

pub fn locate(settings: &Settings) -> Result<Api, ProviderError> {
    let spec = settings.spec;
    let base = settings.base_url(&["AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_BASE_URL"])?;
    let mut base = base.ok_or_else(|| settings.needs("an address: set AZURE_OPENAI_ENDPOINT or --base-url"))?;
    let root = base.path().split("/openai").next().unwrap_or_default().to_owned();
    base.set_path(&root);
    let url = match settings.value(&spec.api_version, &["AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION"]) {
        Some(version) if version != "v1" => {
            let mut url = join(&base, &format!("openai/deployments/{}/chat/completions", segment(&spec.name)));
            url.query_pairs_mut().clear().append_pair("api-version", &version);
            url
        }
        _ => join(&base, "openai/v1/chat/completions"),
    };
    let wire = Chat::current(&spec.name);
    if let Some(key) = settings.secret(&spec.key, &["AZURE_OPENAI_API_KEY"])
        && !spec.uses_entra
    {
        return Ok(Api::new(url, wire, Key::header("api-key", Some(key))));
    }
    if let Some(token) = settings.secret(&None, &["AZURE_OPENAI_AD_TOKEN"]) {
        return Ok(Api::new(url, wire, Key::bearer(Some(token))));
    }
    Ok(Api::new(url, wire, Token::new(entra(settings)?, settings.secrets)))
}

fn entra(settings: &Settings) -> Result<Source, ProviderError> {
    let (tenant, client) = (settings.variable(&["AZURE_TENANT_ID"]), settings.variable(&["AZURE_CLIENT_ID"]));
    let (Some(tenant), Some(client), Some(secret)) = (tenant, client, settings.secret(&None, &["AZURE_CLIENT_SECRET"]))
    else {
        return Ok(Source::Command {
            line: "az account get-access-token --resource https://cognitiveservices.azure.com --query accessToken -o tsv",
            advice: settings.needs(
                "AZURE_OPENAI_API_KEY; or AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET; or a login with az",
            ),
        });
    };
    let host = settings.variable(&["AZURE_AUTHORITY_HOST"]).unwrap_or("login.microsoftonline.com".into());
    let authority = settings.url(&if host.contains("://") { host } else { format!("https://{host}") })?;
    let form = vec![
        ("grant_type", "client_credentials".into()),
        ("client_id", client),
        ("client_secret", secret),
        ("scope", "https://cognitiveservices.azure.com/.default".into()),
    ];
    Ok(Source::Grant(
        join(&authority, &format!("{}/oauth2/v2.0/token", segment(&tenant))),
        Box::new(move || form.clone()),
    ))
}
