//! What trial runs and sessions share to send requests: the connections, the judge and the run's limits.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Settings;
use super::judge::Judge;
use super::lines::{Line, Lines};
use super::sequence::Sequence;
use crate::catalog::Tool;
use crate::engine::Engine;
use crate::protocol::client::{Connector, Exchange, Launcher, Outcome};
use crate::protocol::transport::Stop;
use crate::report::ErrorCategory;

/// Deaths of the server, or launches that fail, after which the run ends.
const MOST_DEATHS: usize = 4;
/// Every serial has nine digits, so a mark that met a length limit in the trial run always meets it.
const FIRST_SERIAL: usize = 100_000_000;

pub struct Stage {
    pub(super) lines: Lines,
    pub judge: RefCell<Judge>,
    pub(super) timeout: Duration,
    prelude: Sequence,
    serial: Cell<usize>,
    calls_left: Cell<Option<usize>>,
    deaths: Cell<usize>,
}

pub struct Outgoing {
    pub method: &'static str,
    pub params: Value,
    pub tool: Option<Arc<Tool>>,
    /// Text that only this request holds.
    pub mark: Option<String>,
}

pub struct Answer {
    pub exchange: Arc<Exchange>,
    /// `None` for a success.
    pub error: Option<ErrorCategory>,
    pub mark: Option<String>,
}

/// Which call of a sequence failed, and how.
pub struct Failure {
    pub call: usize,
    pub category: ErrorCategory,
}

impl Outgoing {
    pub fn request(method: &'static str, params: Value) -> Self {
        Self { method, params, tool: None, mark: None }
    }

    pub fn call(tool: &Arc<Tool>, arguments: Option<Value>) -> Self {
        let (method, params) = tool.request(arguments);
        Self { tool: Some(tool.clone()), ..Self::request(method, params) }
    }
}

impl Stage {
    pub fn new(engine: &Engine, mut connector: Connector, prelude: Sequence, settings: &Settings, seed: u64) -> Self {
        let tools = engine.tools.all();
        if let Launcher::Remote(_) = connector.launcher {
            connector.startup = engine.limits.timeout;
        }
        Self {
            lines: Lines::new(connector, tools, settings.most_sessions(), settings.processes),
            judge: RefCell::new(Judge::new(!engine.sanitiser.exposed)),
            timeout: engine.limits.timeout,
            prelude,
            serial: Cell::new(FIRST_SERIAL + (seed % 500) as usize * 1_000_000),
            calls_left: Cell::new(engine.budget.calls_left()),
            deaths: Cell::default(),
        }
    }

    pub(super) fn serial(&self) -> usize {
        self.serial.replace(self.serial.get() + 1)
    }

    /// Why nothing more can be sent.
    pub(super) fn halt(&self) -> Option<&'static str> {
        match self.calls_left.get() {
            Some(0) => Some("--max-calls was reached"),
            _ => (self.deaths.get() >= MOST_DEATHS).then_some("the server kept dying"),
        }
    }

    /// The session's line, opened anew if it has closed. The error says why it would not open.
    pub(super) async fn line(&self, session: usize) -> Result<Rc<Line>, String> {
        let mut slot = self.lines.slot(session).await;
        if let Some(line) = slot.as_ref().filter(|line| line.is_usable()) {
            return Ok(line.clone());
        }
        let is_local = !self.lines.is_remote();
        self.deaths.update(|deaths| deaths + usize::from(is_local && slot.is_some()));
        self.lines.empty(&mut slot, Stop::Now).await;
        self.hear_last_events();
        if let Some(reason) = self.halt() {
            return Err(reason.to_owned());
        }
        let opened = self.lines.open().await.map_err(|error| error.to_string());
        self.deaths.update(|deaths| deaths + usize::from(is_local && opened.is_err()));
        let line = slot.insert(opened?).clone();
        let mut prelude = self.prelude.begin();
        // A call here may fail because another process has already made the thing.
        while let Some(outgoing) = prelude.next(0)
            && is_local
            && self.halt().is_none()
        {
            prelude.heard(&self.send(&line, outgoing).await);
        }
        Ok(line)
    }

    pub(super) fn hear_last_events(&self) {
        for event in self.lines.take_last_events() {
            self.judge.borrow_mut().overhear_event(&event, self.lines.is_remote());
        }
    }

    pub(super) async fn send(&self, line: &Line, Outgoing { method, params, tool, mark }: Outgoing) -> Answer {
        self.calls_left.update(|left| left.map(|left| left.saturating_sub(1)));
        mark.iter().for_each(|mark| self.judge.borrow_mut().note_mark(mark));
        let exchange = line.client.request(method, params, self.timeout).await;
        line.has_timed_out.update(|before| before || matches!(exchange.outcome, Outcome::Timeout));
        line.has_expired.set(exchange.status() == Some(404) && !exchange.revision.is_modern());
        let mut judge = self.judge.borrow_mut();
        judge.overhear(line, self.lines.is_remote());
        let error = match &tool {
            Some(tool) => judge.call(tool, &exchange, mark.as_deref()),
            None => judge.request(&exchange),
        };
        Answer { exchange, error, mark }
    }

    /// Makes the calls on the first line, and returns the last answer.
    pub(super) async fn perform(&self, sequence: &Sequence) -> Result<Option<Answer>, Failure> {
        let (mut pass, mut last) = (sequence.begin(), None);
        while pass.done() < sequence.0.len() {
            let failure = |category| Failure { call: pass.done(), category };
            let line = match self.line(0).await {
                Ok(line) if self.halt().is_none() => line,
                _ => return Err(failure(ErrorCategory::Connection)),
            };
            let answer =
                self.send(&line, pass.next(self.serial()).ok_or_else(|| failure(ErrorCategory::Client))?).await;
            answer.error.map_or(Ok(()), |category| Err(failure(category)))?;
            pass.heard(&answer);
            last = Some(answer);
        }
        Ok(last)
    }

    /// Ends the trial run. Faults seen so far are not reported as faults under load.
    pub async fn reset(&self) {
        self.close().await;
        self.lines.take_last_events();
        self.judge.borrow_mut().forget_findings();
        self.deaths.set(0);
    }

    pub async fn close(&self) {
        self.lines.close(Stop::Now).await;
    }
}
