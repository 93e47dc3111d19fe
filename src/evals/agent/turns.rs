//! Asks the model, runs what it calls, and asks again, until it answers or meets a cap.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::{Assignment, Conversation, Ending, Round, calls, results};
use crate::evals::Context;
use crate::evals::model::{Message, Prompt, ProviderError, ToolResult, Turn};
use crate::evals::providers::{Model, ModelSpec};
use crate::evals::recording::{Opening, Replayer};
use crate::util::json;
use crate::util::secrets::Secrets;

/// Every provider's models allow this many.
const OUTPUT_TOKENS: u32 = 4_096;
/// Each turn pays for the whole history again, so a long task really does use a million.
const CONVERSATION_TOKENS: u64 = 2_000_000;

/// The models in use, so that all conversations with one share its rate limits.
#[derive(Default)]
pub struct Models(RefCell<Vec<(ModelSpec, Rc<Model>)>>);

enum Speaker {
    Live(Rc<Model>),
    Recorded(Box<Replayer>),
}

/// What is left of a conversation's time.
pub struct Clock {
    began: Instant,
    limit: Duration,
}

impl Context {
    /// Adds the prompt and all that follows to `history`, which a later conversation may go on from.
    pub async fn converse(&self, assignment: Assignment<'_, '_>, history: &mut Vec<Message>) -> Conversation {
        let clock = Clock { began: Instant::now(), limit: assignment.time_limit.unwrap_or(Duration::MAX) };
        let mut conversation = Conversation {
            prompt: assignment.prompt.to_owned(),
            secrets: self.secrets.clone(),
            ..Conversation::default()
        };
        // Opened first: its key is one of the secrets to keep from it.
        let live = self.options.replay.is_none().then(|| self.models.open(assignment.model, &self.secrets));
        let opening = self.opening(&assignment);
        let mut speaker = match live {
            Some(model) => model.map(Speaker::Live),
            None => self.tapes.replayer(&opening, history).map(|replayer| Speaker::Recorded(Box::new(replayer))),
        };
        let start = history.len();
        history.push(Message::User(opening.prompt.clone()));
        conversation.ending = match &mut speaker {
            Ok(speaker) => self.take_turns(&assignment, &opening, speaker, &clock, history, &mut conversation).await,
            Err(error) => Ending::Provider(error.clone()),
        };
        if self.options.record.is_some() && !matches!(conversation.ending, Ending::Provider(_)) {
            self.tapes.keep(&opening, &history[start..]);
        }
        close(history);
        if let Ok(Speaker::Recorded(replayer)) = speaker {
            conversation.drift = self.tapes.finish(*replayer, history);
        }
        conversation.elapsed = clock.began.elapsed();
        conversation
    }

    fn opening(&self, assignment: &Assignment) -> Opening {
        let redact = |text: &str| self.secrets.redact(text);
        let mut names = std::collections::HashSet::new();
        let shown = assignment.tools.iter().filter(|equipped| names.insert(&equipped.tool.name) && !equipped.is_hidden);
        Opening {
            key: redact(&assignment.key),
            model: assignment.model.title(),
            system: assignment.system.map(redact),
            prompt: redact(assignment.prompt),
            tools: shown.map(|equipped| json::map_text(&equipped.tool.definition, &redact)).collect(),
            varying: assignment.varying.iter().map(|(name, value)| (name.clone(), redact(value))).collect(),
        }
    }

    async fn take_turns(
        &self,
        assignment: &Assignment<'_, '_>,
        opening: &Opening,
        speaker: &mut Speaker,
        clock: &Clock,
        history: &mut Vec<Message>,
        conversation: &mut Conversation,
    ) -> Ending {
        let max_turns = self.options.max_turns.unwrap_or(assignment.max_turns) as usize;
        let max_tokens = self.options.max_tokens.unwrap_or(CONVERSATION_TOKENS);
        while conversation.turns < max_turns {
            let tokens_left = max_tokens.saturating_sub(conversation.tokens());
            if tokens_left == 0 {
                return Ending::OutOfTokens;
            }
            let prompt = Prompt {
                system: opening.system.as_deref(),
                messages: history,
                tools: &opening.tools,
                max_output_tokens: u32::try_from(tokens_left).map_or(OUTPUT_TOKENS, |left| left.min(OUTPUT_TOKENS)),
            };
            let turn = match clock.within(speaker.speak(&prompt)).await {
                Some(Ok(turn)) => turn,
                Some(Err(error)) => return Ending::Provider(error),
                None => return Ending::OutOfTime,
            };
            conversation.count(&turn);
            conversation.used_last_turn = conversation.turns == max_turns;
            history.push(Message::Assistant(turn.clone()));
            if turn.calls.is_empty() {
                conversation.answer = turn.text;
                return match turn.is_cut_off {
                    false => Ending::Answered,
                    true if conversation.tokens() >= max_tokens => Ending::OutOfTokens,
                    true => Ending::CutOff,
                };
            }
            let made = calls::run(&turn, assignment, clock).await;
            let told: Vec<ToolResult> = made.iter().map(|made| results::for_model(made, &self.secrets)).collect();
            let is_late = clock.left().is_zero();
            if let (Speaker::Recorded(replayer), false) = (&mut *speaker, is_late) {
                replayer.hear(&told);
            }
            history.push(Message::Results(told));
            conversation.rounds.push(Round { text: turn.text, calls: made });
            if is_late {
                return Ending::OutOfTime;
            }
        }
        Ending::OutOfTurns
    }
}

/// Providers refuse a history with an empty turn, or with a prompt that follows no turn of the model's.
fn close(history: &mut Vec<Message>) {
    let silence = Message::Assistant(Turn { text: "(no answer)".to_owned(), ..Turn::default() });
    match history.last_mut() {
        Some(Message::Assistant(turn)) if !turn.text.trim().is_empty() => {}
        Some(empty @ Message::Assistant(_)) => *empty = silence,
        _ => history.push(silence),
    }
}

impl Conversation {
    fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    fn count(&mut self, turn: &Turn) {
        self.turns += 1;
        self.input_tokens = self.input_tokens.saturating_add(turn.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(turn.output_tokens);
        self.rate_limited = self.rate_limited.saturating_add(turn.rate_limited);
    }
}

impl Models {
    fn open(&self, spec: &ModelSpec, secrets: &Secrets) -> Result<Rc<Model>, ProviderError> {
        let mut opened = self.0.borrow_mut();
        if let Some((_, model)) = opened.iter().find(|(known, _)| known == spec) {
            return Ok(model.clone());
        }
        let model = Rc::new(spec.open(secrets)?);
        opened.push((spec.clone(), model.clone()));
        Ok(model)
    }
}

impl Speaker {
    async fn speak(&mut self, prompt: &Prompt<'_>) -> Result<Turn, ProviderError> {
        match self {
            Self::Live(model) => model.complete(prompt).await,
            Self::Recorded(replayer) => replayer.speak(),
        }
    }
}

impl Clock {
    fn left(&self) -> Duration {
        self.limit.saturating_sub(self.began.elapsed())
    }

    /// `None` if time runs out. The work is not begun if it already has.
    pub async fn within<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let left = Some(self.left()).filter(|left| !left.is_zero())?;
        tokio::time::timeout(left, work).await.ok()
    }
}
