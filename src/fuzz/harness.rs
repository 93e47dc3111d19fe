//! One server under watch: sends calls within the limits, restarts it, and collects what the rules suspect.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::pace::Pace;
use crate::audit::{Listener, Progress};
use crate::catalog::{self, Listing, Tool};
use crate::client::{Client, ConnectError, Connector, Dial, Exchange, Greeting, Outcome};
use crate::rules::{self, Observed, Suspicion, Verdict, Watch};
use crate::safety::Guard;
use crate::transport::Stop;

/// Calls since launch that are kept, to replay a fault that needs them.
const HISTORY: usize = 400;
const CONTROL_LIMIT: Duration = Duration::from_secs(2);
const RECONNECTS: u32 = 3;

/// One call, as it can be made again.
#[derive(Clone)]
pub struct Step {
    pub tool: Arc<Tool>,
    /// `None` leaves the `arguments` key out.
    pub arguments: Option<Value>,
}

/// Why no more calls can be made.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("--max-calls was reached")]
    OutOfCalls,
    #[error("the server did not come back: {0}")]
    ServerGone(ConnectError),
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub max_calls: Option<usize>,
}

/// A suspicion, with what had been sent when it arose.
pub struct Suspect {
    pub suspicion: Suspicion,
    /// The call in flight; `None` at launch and at exit.
    pub step: Option<Step>,
    pub earlier: Vec<Arc<Step>>,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Tally {
    pub calls: usize,
    pub successes: usize,
    pub slowest_success: Duration,
    metered: bool,
    allowance: Option<usize>,
}

pub struct Harness {
    pub guard: Guard,
    pub limits: Limits,
    /// Calls that build the state which other calls need, made again after each restart.
    pub setup: Vec<Step>,
    pub launches: usize,
    connector: Connector,
    client: Option<Client>,
    /// The setup has not been made on this instance.
    is_blank: bool,
    tools: Vec<Arc<Tool>>,
    watch: Watch,
    history: VecDeque<Arc<Step>>,
    suspects: Vec<Suspect>,
    tallies: HashMap<String, Tally>,
    calls: usize,
    pace: Pace,
    listener: Listener,
}

impl Step {
    pub fn params(&self) -> Value {
        let mut params = json!({"name": self.tool.name});
        if let Some(arguments) = &self.arguments {
            params["arguments"] = arguments.clone();
        }
        params
    }
}

impl Harness {
    pub fn new(connector: Connector, guard: Guard, limits: Limits, listener: Listener) -> Self {
        Self {
            guard,
            limits,
            setup: Vec::new(),
            launches: 0,
            connector,
            client: None,
            is_blank: true,
            tools: Vec::new(),
            watch: Watch::default(),
            history: VecDeque::new(),
            suspects: Vec::new(),
            tallies: HashMap::new(),
            calls: 0,
            pace: Pace::new(),
            listener,
        }
    }

    pub fn announce(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.connector.dial, Dial::Remote(_))
    }

    pub fn client(&self) -> Option<&Client> {
        self.client.as_ref().filter(|client| !client.is_closed())
    }

    pub async fn connect(&mut self) -> Result<Greeting, ConnectError> {
        self.launches += 1;
        let (client, greeting) = self.connector.connect().await?;
        self.tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
        (self.client, self.is_blank) = (Some(client), true);
        self.history.clear();
        self.look(None);
        Ok(greeting)
    }

    pub async fn list_tools(&mut self, limit: Duration) -> (Vec<Arc<Tool>>, Listing) {
        let Some(client) = &self.client else { return Default::default() };
        let listing = catalog::list(client, "tools/list", "tools", limit).await;
        let tools = catalog::tools(&listing.items);
        if self.tools.is_empty() {
            tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
            self.watch.know(&tools);
            self.tools.clone_from(&tools);
        }
        self.look(None);
        (tools, listing)
    }

    /// Paces the tool's calls, and caps them if an allowance is given.
    pub fn meter(&mut self, tool: &Tool, allowance: Option<usize>) {
        self.tallies.insert(tool.name.clone(), Tally { metered: true, allowance, ..self.tally(tool) });
    }

    pub fn tally(&self, tool: &Tool) -> Tally {
        self.tallies.get(&tool.name).copied().unwrap_or_default()
    }

    pub fn calls_left(&self) -> Option<usize> {
        self.limits.max_calls.map(|most| most.saturating_sub(self.calls))
    }

    /// Whether a new case can be tried with a call still left to repeat it.
    pub fn can_spare(&self, tool: &Tool) -> bool {
        let tally = self.tally(tool);
        tally.allowance.is_none_or(|allowance| tally.calls + 2 <= allowance)
    }

    pub fn guarded(&self, tool: &Arc<Tool>, arguments: Option<Value>) -> Step {
        let safe = self.guard.apply(tool, arguments.clone().unwrap_or(json!({})));
        Step { tool: tool.clone(), arguments: (arguments.is_some() || safe != json!({})).then_some(safe) }
    }

    /// Counts a call and waits for its turn. False when the tool's allowance is spent.
    pub async fn spend(&mut self, tool: &Tool) -> Result<bool, Halt> {
        if self.calls_left() == Some(0) {
            return Err(Halt::OutOfCalls);
        }
        let tally = self.tallies.entry(tool.name.clone()).or_default();
        if tally.allowance.is_some_and(|allowance| tally.calls >= allowance) {
            return Ok(false);
        }
        self.pace.wait(tally.metered).await;
        tally.calls += 1;
        self.calls += 1;
        self.announce(Progress::Called);
        Ok(true)
    }

    /// Makes the call on the current instance. `None` when the tool's allowance is spent.
    pub async fn call(&mut self, step: &Step, limit: Duration) -> Result<Option<Observed>, Halt> {
        if self.client.is_none() {
            self.restart().await?;
        }
        if !self.spend(&step.tool).await? {
            return Ok(None);
        }
        let Some(client) = &self.client else { return Ok(None) };
        let exchange = client.request("tools/call", step.params(), limit).await;
        let lost_session = exchange.status() == Some(404) && !exchange.revision.is_modern();
        let Some(observed) = self.look(Some(step)) else { return Ok(None) };
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(Arc::new(step.clone()));
        self.pace.heed(&observed);
        if let Some(tally) = self.tallies.get_mut(&step.tool.name).filter(|_| observed.verdict == Verdict::Success) {
            tally.successes += 1;
            tally.slowest_success = tally.slowest_success.max(exchange.elapsed);
        }
        if observed.verdict == Verdict::Died || lost_session {
            self.close(Stop::Now).await;
        }
        Ok(Some(observed))
    }

    /// Sends a control request, so that whatever the last call left running has had its turn.
    pub async fn control(&mut self) -> Option<Arc<Exchange>> {
        let exchange = self.client.as_ref()?.control(CONTROL_LIMIT.min(self.limits.timeout)).await;
        self.look(None);
        Some(exchange)
    }

    /// Notes whether the whole server is stuck, then drops the instance, which may be burning time or memory.
    pub async fn recover_from_hang(&mut self) {
        let wedged = self.control().await.is_some_and(|control| matches!(control.outcome, Outcome::Timeout));
        let stderr = self.client.as_ref().map(Client::stderr_tail).filter(|stderr| !stderr.is_empty());
        if let Some(suspect) = self.suspects.iter_mut().rfind(|suspect| suspect.suspicion.rule == &rules::HANG) {
            suspect.suspicion.message.push_str(if wedged {
                ", and the whole server stops answering"
            } else {
                ", though the server still answers other requests"
            });
            suspect.suspicion.evidence.stderr = stderr;
        }
        self.close(Stop::Now).await;
    }

    /// Makes sure that the server is up and has the state that earlier calls built.
    pub async fn resume(&mut self) -> Result<(), Halt> {
        if self.client.is_none() {
            self.restart().await?;
        }
        if std::mem::take(&mut self.is_blank) && !self.is_remote() {
            for step in self.setup.clone() {
                self.call(&step, self.limits.timeout).await?;
            }
        }
        Ok(())
    }

    pub async fn restart(&mut self) -> Result<(), Halt> {
        self.close(Stop::Now).await;
        if self.is_remote() {
            self.connector.startup = self.connector.startup.min(self.limits.timeout * 2);
        }
        let mut attempt = 0;
        loop {
            attempt += 1;
            match self.connect().await {
                Ok(_) => return Ok(()),
                Err(error) if attempt == RECONNECTS || matches!(error, ConnectError::Silent { .. }) => {
                    return Err(Halt::ServerGone(error));
                }
                // A supervisor may be bringing it back, or its port may not be free yet.
                Err(_) => tokio::time::sleep(Duration::from_millis(500) * attempt).await,
            }
        }
    }

    pub async fn close(&mut self, stop: Stop) {
        if let Some(client) = &self.client {
            client.close(stop).await;
            self.look(None);
        }
        self.client = None;
    }

    pub fn take_suspects(&mut self) -> Vec<Suspect> {
        std::mem::take(&mut self.suspects)
    }

    /// Runs the rules over what has happened. Returns the verdict on the last call among it.
    pub fn look(&mut self, step: Option<&Step>) -> Option<Observed> {
        let (mut raised, mut observed) = (Vec::<Suspicion>::new(), None);
        for event in self.client.as_ref()?.take_events() {
            observed = self.watch.observe(&event, &mut raised).or(observed);
        }
        for suspicion in raised {
            let is_repeat =
                |known: &Suspect| known.suspicion.rule == suspicion.rule && known.suspicion.cause == suspicion.cause;
            if !self.suspects.iter().any(is_repeat) {
                let earlier = self.history.iter().cloned().collect();
                self.suspects.push(Suspect { suspicion, step: step.cloned(), earlier });
            }
        }
        observed
    }
}
