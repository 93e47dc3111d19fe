//! One agent: picks a script by weight, plays it, and picks again.

use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Script;
use super::lines::Line;
use super::pattern::{OnError, Request};
use super::recorder::Sample;
use super::run::Run;
use super::script::Action;
use super::sequence::Sequence;
use super::stage::{Answer, Outgoing};
use super::template::{Template, Variable, look_up};
use crate::engine::observer::{gist, quote};
use crate::protocol::client::Exchange;
use crate::protocol::transport::Stop;
use crate::report::ErrorCategory;
use crate::schema::Random;
use crate::util::json;
use crate::util::text::stable_hash;

/// The pause after an error. Errors come back at once, so without it one failing session would dominate the counts.
const AFTER_ERROR: Duration = Duration::from_millis(10);
const AFTER_FAILED_START: Duration = Duration::from_millis(250);
const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";

pub struct Session<'a> {
    run: &'a Run,
    index: usize,
    random: Random,
    line: Option<Rc<Line>>,
    previous: Option<Arc<Exchange>>,
    last_uri: Option<&'a String>,
}

/// Whether the step succeeded; a break when the pass cannot go on.
type Played = ControlFlow<(), bool>;

impl<'a> Session<'a> {
    /// `generation` tells apart the sessions that have had this index.
    pub fn new(run: &'a Run, index: usize, generation: usize) -> Self {
        let seed = stable_hash(&["load", &run.seed.to_string(), &format!("{index} {generation}")]);
        Self { run, index, random: Random::seeded(seed), line: None, previous: None, last_uri: None }
    }

    /// Runs for as long as it is wanted, and returns its index.
    pub async fn live(mut self) -> usize {
        let run = self.run;
        while self.index < run.wanted.get() && !run.is_over() {
            let draw = self.random.fraction() * run.weights.last().copied().unwrap_or_default();
            let chosen = run.weights.partition_point(|sum| *sum <= draw).min(run.scripts.len() - 1);
            run.began[chosen].update(|runs| runs + 1);
            let _ = self.play(&run.scripts[chosen]).await;
        }
        if run.stage.lines.is_remote() && !run.is_over() {
            run.stage.lines.empty(&mut run.stage.lines.slot(self.index).await, Stop::Now).await;
        }
        self.index
    }

    async fn play(&mut self, script: &'a Script) -> ControlFlow<()> {
        let think_time = self.run.settings.think_time.unwrap_or(script.think_time);
        for (location, action) in script.actions.iter().enumerate() {
            if location > 0 {
                self.run.clock.pause(think_time).await;
            }
            if !self.act(action, think_time).await? && script.on_error == OnError::Abort {
                break;
            }
        }
        // A file's patterns pause between steps only, but --think-time is for scripts of one step too.
        self.run.clock.pause(self.run.settings.think_time.unwrap_or_default()).await;
        Continue(())
    }

    async fn act(&mut self, action: &'a Action, think_time: Duration) -> Played {
        let offered = &self.run.offered;
        let outgoing = match action {
            Action::AnyOf(choices) => {
                let chosen = self.random.pick(choices).map(|index| &offered.working[*index]);
                return if let Some(sequence) = chosen { self.follow(sequence, think_time).await } else { Break(()) };
            }
            Action::Written(request) => self.fill(request),
            Action::ReadAny | Action::ReadAgain => {
                if matches!(action, Action::ReadAny) {
                    self.last_uri = self.random.pick(&offered.uris);
                }
                Outgoing::request("resources/read", json!({"uri": self.last_uri}))
            }
        };
        Continue(self.send(outgoing).await?.error.is_none())
    }

    async fn follow(&mut self, sequence: &Sequence, think_time: Duration) -> Played {
        let mut pass = sequence.begin();
        while let Some(outgoing) = pass.next(self.run.stage.serial()) {
            if pass.done() > 0 {
                self.run.clock.pause(think_time).await;
            }
            let answer = self.send(outgoing).await?;
            if answer.error.is_some() {
                return Continue(false);
            }
            pass.heard(&answer);
        }
        Continue(true)
    }

    fn fill(&mut self, request: &Request) -> Outgoing {
        let mut mark = None;
        let mut filled = |template: &Template| template.fill(&mut |variable| self.value_of(variable, &mut mark));
        let outgoing = match request {
            Request::Method { method, params } => Outgoing::request(method, filled(params).unwrap_or(json!({}))),
            Request::Call { tool, arguments } => {
                let (name, arguments) = (filled(tool).unwrap_or_default(), arguments.as_ref().and_then(filled));
                match self.run.offered.tools.get(json::text(&name)) {
                    Some(tool) => Outgoing::call(tool, arguments),
                    None => Outgoing::request(
                        "tools/call",
                        json!({"name": name, "arguments": arguments.unwrap_or(json!({}))}),
                    ),
                }
            }
        };
        Outgoing { mark, ..outgoing }
    }

    fn value_of(&mut self, variable: &Variable, mark: &mut Option<String>) -> Option<Value> {
        let offered = &self.run.offered;
        Some(match variable {
            Variable::RandomString => {
                let text: String = (0..6).map(|_| char::from(LETTERS[self.random.below(LETTERS.len())])).collect();
                mark.get_or_insert_with(|| text.clone());
                text.into()
            }
            Variable::RandomTool => self.random.pick(&offered.working)?.name().into(),
            Variable::RandomUri => self.random.pick(&offered.uris)?.as_str().into(),
            Variable::Previous(path) => {
                let previous = self.previous.as_ref()?;
                look_up(previous.method(), previous.result()?, path)?
            }
            Variable::Fixture => offered.placeholders.fixture.as_str().into(),
            Variable::MockWeb => offered.placeholders.mock_web.as_str().into(),
        })
    }

    async fn connected(&mut self) -> Result<Rc<Line>, String> {
        if let Some(line) = self.line.clone().filter(|line| line.is_usable()) {
            return Ok(line);
        }
        let tried = self.run.clock.began.elapsed();
        let opened = self.run.stage.line(self.index).await;
        if let Err(cause) = &opened
            && !self.run.clock.is_paced()
        {
            self.run.recorder.borrow_mut().record_failed_start(tried, cause);
        }
        self.line = opened.clone().ok();
        opened
    }

    async fn send(&mut self, outgoing: Outgoing) -> ControlFlow<(), Answer> {
        let Run { clock, stage, recorder, .. } = self.run;
        // Without a rate, nothing is due until the session has started.
        if !clock.is_paced() && !self.run.is_over() && self.connected().await.is_err() {
            clock.pause(AFTER_FAILED_START).await;
            return Break(());
        }
        let Some(due) = clock.turn().await else { return Break(()) };
        if stage.halt().is_some() {
            return Break(());
        }
        let (method, tool) = (outgoing.method, outgoing.tool.clone());
        let record = |error, describe: &dyn Fn() -> String| {
            let (tool, due) = (tool.as_ref().map(|tool| tool.name.as_str()), due - clock.began);
            recorder.borrow_mut().record(Sample { method, tool, due, done: clock.began.elapsed(), error }, describe);
        };
        if clock.is_paced() && due.elapsed() > stage.timeout {
            record(Some(ErrorCategory::Timeout), &|| "every session was still waiting for an earlier reply".to_owned());
            return Break(());
        }
        let line = match self.connected().await {
            Ok(line) => line,
            Err(cause) => {
                record(Some(ErrorCategory::Connection), &|| cause.clone());
                return Break(());
            }
        };
        let answer = stage.send(&line, outgoing).await;
        // A malformed reply, or another request's, may hold the user's records.
        let failure = || if answer.error == Some(ErrorCategory::Protocol) { None } else { gist(&answer.exchange) };
        record(answer.error, &|| failure().unwrap_or_else(|| quote(&answer.exchange)));
        match answer.error {
            None => self.previous = self.run.keeps_previous.then(|| answer.exchange.clone()),
            Some(_) => clock.pause(AFTER_ERROR).await,
        }
        Continue(answer)
    }
}
