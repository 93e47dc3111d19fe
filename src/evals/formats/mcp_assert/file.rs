//! A test file, as it is written.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::expect::Expect;
use super::heard::{LogExpect, NotificationExpect};
use super::server_block::ServerBlock;
use super::trajectory::{Rule, TracedCall};

pub type Arguments = Map<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct File {
    pub name: String,
    pub server: ServerBlock,
    pub setup: Vec<Step>,
    pub timeout: String,
    pub skip: bool,
    pub skip_unless_env: String,
    pub trace: Vec<TracedCall>,
    pub audit_log: String,
    pub trajectory: Vec<Rule>,
    pub assert_resources: Option<Resources>,
    pub assert_prompts: Option<Prompts>,
    pub assert_completion: Option<Completion>,
    pub assert_sampling: Option<Sampling>,
    pub assert_logging: Option<Logging>,
    pub assert_notifications: Option<Notifications>,
    pub assert: Option<Call>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Step {
    pub tool: String,
    pub args: Arguments,
    /// Names, with their paths into the reply's text.
    pub capture: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub tool: String,
    pub args: Arguments,
    pub capture_progress: bool,
    pub expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub list: Option<List>,
    pub read: String,
    pub subscribe: String,
    pub unsubscribe: String,
    pub expect_notification: bool,
    pub expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct List {
    pub cursor: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Prompts {
    pub list: Option<List>,
    pub get: Prompt,
    pub expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub name: String,
    pub arguments: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Completion {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub argument: PartialArgument,
    pub expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reference {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PartialArgument {
    pub name: String,
    pub value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sampling {
    pub tool: String,
    pub args: Arguments,
    pub mock_text: String,
    pub mock_model: String,
    pub expect: Expect,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Logging {
    pub set_level: String,
    pub tool: String,
    pub args: Arguments,
    pub expect: LogExpect,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Notifications {
    pub tool: String,
    pub args: Arguments,
    pub expect: NotificationExpect,
}
