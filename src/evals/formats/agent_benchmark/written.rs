//! A test file or a suite, as it is written. A field that starts with `_` is a known key with no effect.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::util::yaml::Located;

pub type Text = Located<String>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct File {
    pub test_files: Vec<Text>,
    pub providers: Vec<Provider>,
    pub servers: Vec<Server>,
    pub agents: Vec<Agent>,
    pub sessions: Vec<Session>,
    pub settings: Settings,
    pub variables: Pairs,
    pub criteria: Criteria,
    pub ai_summary: Judging,
    #[serde(rename = "name")]
    _name: IgnoredAny,
    #[serde(rename = "description")]
    _description: IgnoredAny,
}

/// Just what a suite names, which can be known even if the rest of it is broken.
#[derive(Default, Deserialize)]
pub struct Members {
    pub test_files: Vec<String>,
}

#[derive(Deserialize)]
pub struct Provider {
    pub name: Text,
    #[serde(rename = "type")]
    pub kind: ProviderKind,
    pub model: String,
    pub token: Option<String>,
    pub secret: Option<String>,
    #[serde(rename = "baseUrl")]
    pub base_url: Option<String>,
    pub version: Option<String>,
    pub auth_type: Option<Text>,
    pub project_id: Option<String>,
    pub location: Option<String>,
    pub credentials_path: Option<String>,
    #[serde(default)]
    pub rate_limits: RateLimits,
    #[serde(default)]
    pub retry: Retry,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub enum ProviderKind {
    Openai,
    Anthropic,
    Google,
    Vertex,
    Groq,
    Azure,
    AmazonAnthropic,
}

#[derive(Default, Deserialize)]
pub struct RateLimits {
    pub tpm: Option<u64>,
    pub rpm: Option<u32>,
}

#[derive(Default, Deserialize)]
pub struct Retry {
    pub retry_on_429: Option<bool>,
    pub max_retries: Option<u32>,
}

#[derive(Deserialize)]
pub struct Server {
    pub name: Text,
    #[serde(rename = "type")]
    pub kind: ServerKind,
    pub command: Option<Text>,
    pub url: Option<Text>,
    #[serde(default)]
    pub headers: Vec<Text>,
    pub server_delay: Option<Text>,
    pub process_delay: Option<Text>,
    pub shell: Option<Text>,
    pub working_dir: Option<String>,
    pub tool_prefix: Option<String>,
    pub help_command: Option<String>,
    #[serde(default)]
    pub help_commands: Vec<String>,
    #[serde(default)]
    pub disable_help_auto_discovery: bool,
    #[serde(rename = "tools_from_cli")]
    _tools_from_cli: Option<IgnoredAny>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerKind {
    Stdio,
    Sse,
    Http,
    Cli,
}

#[derive(Deserialize)]
pub struct Agent {
    pub name: Text,
    pub provider: Option<Text>,
    #[serde(default)]
    pub servers: Vec<Access>,
    pub system_prompt: Option<Text>,
    pub skill: Option<Skill>,
    pub clarification_detection: Option<Judging>,
    #[serde(rename = "settings")]
    _settings: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Access {
    pub name: Text,
    #[serde(default)]
    pub allowed_tools: Vec<String>,
}

#[derive(Deserialize)]
pub struct Skill {
    pub path: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Judging {
    pub enabled: bool,
    pub level: Level,
    pub judge_provider: Option<Text>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    #[default]
    Warning,
    Error,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub max_iterations: u32,
    pub tool_timeout: Option<Text>,
    pub tool_tool_timeout: Option<Text>,
    pub timeout: Option<Text>,
    pub test_delay: Option<Text>,
    pub session_delay: Option<Text>,
    pub variable_policy: VariablePolicy,
    #[serde(rename = "verbose")]
    _verbose: IgnoredAny,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VariablePolicy {
    #[default]
    SuiteOnly,
    TestOnly,
    MergeTestPriority,
    MergeSuitePriority,
}

#[derive(Default, Deserialize)]
pub struct Criteria {
    pub success_rate: Option<Located<f64>>,
}

#[derive(Deserialize)]
pub struct Session {
    #[serde(default)]
    pub name: String,
    pub allowed_tools: Option<Vec<String>>,
    pub tests: Vec<Test>,
}

#[derive(Deserialize)]
pub struct Test {
    pub name: Option<String>,
    pub agent: Option<Text>,
    pub prompt: Text,
    pub start_delay: Option<Text>,
    pub allowed_tools: Option<Vec<String>>,
    #[serde(default)]
    pub assertions: Vec<Located<Assertion>>,
    #[serde(default)]
    pub extractors: Vec<Extractor>,
    #[serde(rename = "description")]
    _description: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Assertion {
    #[serde(rename = "type")]
    pub kind: Option<Text>,
    pub tool: Option<String>,
    pub value: Option<String>,
    pub expected: Option<String>,
    pub count: Option<String>,
    pub params: Pairs,
    pub sequence: Vec<String>,
    pub pattern: Option<Text>,
    pub path: Option<Text>,
    #[serde(rename = "anyOf")]
    pub any_of: Vec<Located<Self>>,
    #[serde(rename = "allOf")]
    pub all_of: Vec<Located<Self>>,
    pub not: Option<Box<Located<Self>>>,
}

#[derive(Deserialize)]
pub struct Extractor {
    #[serde(rename = "type")]
    _kind: Option<ExtractorKind>,
    pub tool: String,
    pub path: Text,
    pub variable_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ExtractorKind {
    Jsonpath,
}

/// A map of texts, in the file's order.
#[derive(Clone, Default)]
pub struct Pairs(pub Vec<(String, Text)>);

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Pairs {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("keys with values")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
