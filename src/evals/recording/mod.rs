//! `--record` and `--replay-model`: a model's turns in a file, played again against the live server.

mod drift;
mod file;
mod replay;
mod varying;

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use self::file::Recording;
use self::replay::Past;
pub use self::replay::Replayer;
use super::model::{Message, ProviderError};
use super::{Context, Options};
use crate::report::{EvalTest, TestStatus};
use crate::util::files;
use crate::util::text::stable_hash;
use crate::util::yaml::ReadError;

/// How a conversation begins, with no secrets in it.
pub struct Opening {
    pub key: String,
    pub model: String,
    pub system: Option<String>,
    pub prompt: String,
    pub tools: Vec<Value>,
    pub varying: Vec<(String, String)>,
}

/// A run's recordings.
#[derive(Default)]
pub struct Tapes {
    made: RefCell<Recording>,
    /// A conversation is taken out when it is played.
    unplayed: RefCell<Recording>,
    /// By the history that they left, for the conversations that go on from it.
    pasts: RefCell<HashMap<u64, Past>>,
}

impl Context {
    /// Writes the conversations that have ended, if `--record` asks for that.
    pub fn save_recording(&self) {
        let Some(path) = &self.options.record else { return };
        let mut recording = self.tapes.made.take();
        if recording.conversations.is_empty() {
            return self.notice(format!("No conversation with a model ended, so {} was not written.", path.display()));
        }
        recording.models = self.options.models.iter().map(|model| model.title()).collect();
        if let Err(error) = files::write_whole(path, &recording.into_text(&self.secrets)) {
            self.not_kept("The recording", error);
        }
    }
}

impl Tapes {
    /// Reads the recording to replay, whose models stand in for `--model`, and checks the place for a new one.
    pub fn prepare(options: &mut Options) -> Result<Self, ReadError> {
        if let Some(path) = &options.record {
            Recording::check_replaceable(path)?;
        }
        let unplayed = options.replay.as_deref().map(Recording::read).transpose()?.unwrap_or_default();
        if options.models.is_empty() {
            options.models = unplayed.models();
        }
        Ok(Self { unplayed: RefCell::new(unplayed), ..Self::default() })
    }

    pub fn keep(&self, opening: &Opening, messages: &[Message]) {
        self.made.borrow_mut().add(opening, messages);
    }

    pub fn replayer(&self, opening: &Opening, history: &[Message]) -> Result<Replayer, ProviderError> {
        let (recorded, tools) = self.unplayed.borrow_mut().take(opening).ok_or_else(|| {
            ProviderError::Recording(format!(
                "the recording has no conversation `{}` with {}; make a new one with --record",
                opening.key, opening.model
            ))
        })?;
        let past = self.pasts.borrow().get(&fingerprint(history)).cloned().unwrap_or_default();
        Ok(Replayer::new(recorded, &tools, opening, past))
    }

    /// Returns the drift.
    pub fn finish(&self, replayer: Replayer, history: &[Message]) -> Vec<String> {
        let (drift, past) = replayer.finish();
        self.pasts.borrow_mut().insert(fingerprint(history), past);
        drift
    }
}

fn fingerprint(history: &[Message]) -> u64 {
    stable_hash(&[&format!("{history:?}")])
}

/// A changed reply is the server's doing, and leaves the recorded turns with nothing to rest on. That holds in every
/// format, whatever its own checks made of the conversation.
pub fn fail_if_drifted(test: EvalTest) -> EvalTest {
    match test.drift.iter().find(|drift| drift.starts_with(replay::CHANGED_REPLY)).cloned() {
        Some(drift) => test.ended(TestStatus::Failed, format!("{drift}. If that is intended, run --record again")),
        None => test,
    }
}
