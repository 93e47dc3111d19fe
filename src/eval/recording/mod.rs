//! `--record` and `--replay-model`: a model's turns in a file, played again against the live server.

mod drift;
mod file;
mod replay;
mod varying;

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

pub use self::file::Recording;
use self::replay::Past;
pub use self::replay::Replayer;
use super::Context;
use super::model::{Message, ProviderError};
use crate::files::{self, FileError};
use crate::scorecard::{EvalTest, TestStatus};
use crate::text::stable_hash;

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
    /// Takes the model's turns from this recording, which is the one at `options.replay`.
    pub fn replay(&self, recording: Recording) {
        self.tapes.unplayed.replace(recording);
    }

    /// Writes the conversations that have ended, if `--record` asks for that.
    pub fn save_recording(&self) -> Result<(), FileError> {
        let Some(path) = &self.options.record else { return Ok(()) };
        let mut recording = self.tapes.made.take();
        if recording.conversations.is_empty() {
            self.notice(format!("No conversation with a model ended, so {} was not written.", path.display()));
            return Ok(());
        }
        recording.models = self.options.models.iter().map(|model| model.title()).collect();
        files::write_whole(path, &recording.into_text(&self.secrets))
    }
}

impl Tapes {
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
