//! A file's providers as models.

use super::source::Source;
use super::template::Scope;
use super::written::{self, ProviderKind, Text};
use crate::evals::Options;
use crate::evals::providers::{ModelSpec, Provider as Kind};
use crate::util::secrets::Secrets;
use crate::util::yaml::Problem;

#[derive(Clone)]
pub struct Provider {
    pub name: String,
    pub model: ModelSpec,
    /// Why it cannot be asked. That errors its tests, and does not stop the file from loading.
    pub obstacle: Option<String>,
}

impl Provider {
    pub fn given(model: &ModelSpec) -> Self {
        Self { name: model.title(), model: model.clone(), obstacle: None }
    }

    pub fn compile(
        given: &written::Provider,
        scope: &Scope,
        secrets: &Secrets,
        options: &Options,
        source: &Source,
    ) -> Result<Self, Problem> {
        let render = |text: &Option<String>| {
            Some(scope.render(text.as_ref()?).trim().to_owned()).filter(|text| !text.is_empty())
        };
        let uses_entra = match &given.auth_type {
            Some(Text { line, value }) => match scope.render(value).to_lowercase().as_str() {
                "entra_id" => true,
                "api_key" | "" => false,
                _ => return Err(source.problem(*line, "`auth_type` is `api_key` or `entra_id`")),
            },
            None => false,
        };
        let model = ModelSpec {
            provider: kind(given.kind),
            name: scope.render(&given.model),
            base_url: render(&given.base_url),
            key: render(&given.token),
            secret: render(&given.secret),
            api_version: render(&given.version),
            uses_entra,
            project: render(&given.project_id),
            location: render(&given.location),
            credentials_path: render(&given.credentials_path),
            requests_per_minute: given.rate_limits.rpm.filter(|limit| *limit > 0),
            tokens_per_minute: given.rate_limits.tpm.filter(|limit| *limit > 0),
            max_retries: match given.retry.retry_on_429 {
                Some(true) => Some(given.retry.max_retries.filter(|retries| *retries > 0).unwrap_or(3)),
                Some(false) => Some(0),
                None => given.retry.max_retries,
            },
        };
        model.key.iter().chain(&model.secret).for_each(|secret| secrets.add_variable("token", secret));
        secrets.add_variable("url", model.base_url.as_deref().unwrap_or_default());
        // Falling back here would send the usual key, or this one, to a place that the file did not mean.
        let needs_key = !uses_entra && model.provider != Kind::Vertex;
        let blanks = [
            ("model", model.name.is_empty().then_some(&given.model)),
            ("token", given.token.as_ref().filter(|text| !text.is_empty() && needs_key && model.key.is_none())),
            ("baseUrl", given.base_url.as_ref().filter(|text| !text.is_empty() && model.base_url.is_none())),
        ];
        let name = scope.render(&given.name.value);
        if options.replay.is_some() {
            return Ok(Self { name, model, obstacle: None });
        }
        let obstacle = blanks.into_iter().find_map(|(key, template)| {
            Some(format!("the `{key}` of the provider `{name}` is empty; set the variable in `{}`", template?))
        });
        Ok(Self { name, model, obstacle })
    }

    pub fn find<'a>(providers: &'a [Self], name: &Text, scope: &Scope, source: &Source) -> Result<&'a Self, Problem> {
        let name = Text { line: name.line, value: scope.render(&name.value) };
        Ok(&providers[source.find("provider", &name, providers.iter().map(|provider| provider.name.as_str()))?])
    }

    /// `None` for the agent's own model.
    pub fn judge(
        providers: &[Self],
        judging: &written::Judging,
        scope: &Scope,
        source: &Source,
    ) -> Result<Option<Self>, Problem> {
        let name = judging.judge_provider.as_ref().filter(|name| !["$self", ""].contains(&name.value.as_str()));
        name.map(|name| Self::find(providers, name, scope, source).cloned()).transpose()
    }
}

fn kind(written: ProviderKind) -> Kind {
    match written {
        ProviderKind::Openai => Kind::OpenAi,
        ProviderKind::Anthropic => Kind::Anthropic,
        ProviderKind::Google => Kind::Gemini,
        ProviderKind::Vertex => Kind::Vertex,
        ProviderKind::Groq => Kind::Groq,
        ProviderKind::Azure => Kind::Azure,
        ProviderKind::AmazonAnthropic => Kind::Bedrock,
    }
}
