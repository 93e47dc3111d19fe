//! A recording's file. It has no clock, call id or path of its own, so the same conversations give the same bytes.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Opening;
use super::varying::Varying;
use crate::evals::model::{Message, Part, ToolCall, ToolResult};
use crate::evals::providers::ModelSpec;
use crate::util::files;
use crate::util::json;
use crate::util::secrets::Secrets;
use crate::util::text::stable_hash;
use crate::util::yaml::{Problem, ReadError};

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    recording_version: u64,
    /// From `--model`.
    pub(super) models: Vec<String>,
    pub(super) conversations: Vec<Recorded>,
    /// Tool definitions, by a hash: most conversations have the same ones.
    toolsets: BTreeMap<String, Vec<Value>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recorded {
    key: String,
    model: String,
    pub system: Option<String>,
    pub prompt: String,
    toolset: String,
    pub turns: Vec<RecordedTurn>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordedTurn {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<RecordedCall>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_off: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordedCall {
    pub tool: String,
    pub arguments: Value,
    /// As the model was told it.
    pub reply: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let text = files::read_text(path)?;
        let problem = |cause: String| ReadError::from(Problem::new(path, None, cause));
        let misread = |error: serde_json::Error| Problem::new(path, error.line(), format!("not a recording: {error}"));
        match &serde_json::from_str::<Value>(&text).map_err(misread)?["recording_version"] {
            Value::Null => return Err(problem("not a recording: it has no `recording_version`".to_owned())),
            version if *version == VERSION => {}
            version => return Err(problem(format!("its `recording_version` is {version}; only {VERSION} is known"))),
        }
        let recording: Self = serde_json::from_str(&text).map_err(misread)?;
        if let Some(cause) = recording.models.iter().find_map(|title| ModelSpec::named(title, None).err()) {
            return Err(problem(format!("in `models`: {cause}")));
        }
        match recording.conversations.iter().find(|recorded| !recording.toolsets.contains_key(&recorded.toolset)) {
            Some(recorded) => Err(problem(format!("`toolsets` lacks `{}`", recorded.toolset))),
            None => Ok(recording),
        }
    }

    /// Refuses, before a model is paid, a path that cannot be written or that holds something else.
    pub fn check_replaceable(path: &Path) -> Result<(), ReadError> {
        files::check_writable(path)?;
        let text = if path.is_file() { files::read_text(path)? } else { String::new() };
        if text.trim().is_empty() || text.contains("\"recording_version\"") {
            return Ok(());
        }
        Err(Problem::new(path, None, "--record would overwrite this file, which is not a recording").into())
    }

    /// The models that `--model` named when it was made.
    pub fn models(&self) -> Vec<ModelSpec> {
        self.models.iter().filter_map(|title| ModelSpec::named(title, None).ok()).collect()
    }

    pub(super) fn add(&mut self, opening: &Opening, messages: &[Message]) {
        let varying = Varying::new(&opening.varying);
        let mut tools: Vec<Value> = opening.tools.iter().map(|tool| varying.contract_value(tool)).collect();
        tools.sort_by(|one, other| json::text(&one["name"]).cmp(json::text(&other["name"])));
        let toolset = format!("{:016x}", stable_hash(&[&Value::from(tools.clone()).to_string()]));
        self.toolsets.insert(toolset.clone(), tools);
        let call = |(call, result): (&ToolCall, &ToolResult)| RecordedCall {
            tool: call.name.clone(),
            arguments: varying.contract_value(&call.arguments),
            reply: varying.contract(&reply_text(result)),
            is_error: result.is_error,
        };
        let turns = messages.iter().enumerate().filter_map(|(index, message)| {
            let Message::Assistant(turn) = message else { return None };
            let results =
                if let Some(Message::Results(results)) = messages.get(index + 1) { &results[..] } else { &[] };
            Some(RecordedTurn {
                text: varying.contract(&turn.text),
                calls: turn.calls.iter().zip(results).map(call).collect(),
                is_cut_off: turn.is_cut_off,
                input_tokens: turn.input_tokens,
                output_tokens: turn.output_tokens,
            })
        });
        self.conversations.push(Recorded {
            key: opening.key.clone(),
            model: opening.model.clone(),
            system: opening.system.as_deref().map(|system| varying.contract(system)),
            prompt: varying.contract(&opening.prompt),
            toolset,
            turns: turns.collect(),
        });
    }

    /// Removes a conversation, and gives it with its tools. Of several with one key, the prompt decides.
    pub(super) fn take(&mut self, opening: &Opening) -> Option<(Recorded, Vec<Value>)> {
        let prompt = Varying::new(&opening.varying).contract(&opening.prompt);
        let conversations = self.conversations.iter().enumerate();
        let named =
            conversations.filter(|(_, recorded)| recorded.key == opening.key && recorded.model == opening.model);
        let (index, _) = named.min_by_key(|(_, recorded)| recorded.prompt != prompt)?;
        let recorded = self.conversations.remove(index);
        let tools = self.toolsets.get(&recorded.toolset)?.clone();
        Some((recorded, tools))
    }

    pub(super) fn into_text(mut self, secrets: &Secrets) -> String {
        self.recording_version = VERSION;
        self.conversations.sort_by(|one, other| (&one.key, &one.model).cmp(&(&other.key, &other.model)));
        // Again, for the secrets that became known later. The file's own keys and names must stay as they are.
        let redact = |text: &str| secrets.redact(text);
        self.toolsets.values_mut().flatten().for_each(|tool| *tool = json::map_text(tool, &redact));
        for recorded in &mut self.conversations {
            recorded.system = recorded.system.as_deref().map(redact);
            recorded.prompt = redact(&recorded.prompt);
            for turn in &mut recorded.turns {
                turn.text = redact(&turn.text);
                for call in &mut turn.calls {
                    call.tool = redact(&call.tool);
                    call.arguments = json::map_text(&call.arguments, &redact);
                    call.reply = redact(&call.reply);
                }
            }
        }
        format!("{:#}\n", serde_json::json!(self))
    }
}

/// An image stands as its checksum, which keeps the file readable and still shows a change.
pub fn reply_text(result: &ToolResult) -> String {
    let parts = result.parts.iter().map(|part| match part {
        Part::Text(text) => text.clone(),
        Part::Image { media_type, base64 } => {
            format!("[an image, {media_type}, checksum {}]", crc32fast::hash(base64.as_bytes()))
        }
    });
    parts.collect::<Vec<_>>().join("\n")
}
