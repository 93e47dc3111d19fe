//! Starts, restarts and ends the server, and gives a new instance the state of the last.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::{Halt, Harness, Instance, Suspect};
use crate::checks::conformance::Line;
use crate::checks::rules::{self, Candidate};
use crate::fuzz::step::Renames;
use crate::protocol::client::{Client, ConnectError, Exchange, Greeting, Outcome};
use crate::protocol::transport::Stop;

const CONTROL_LIMIT: Duration = Duration::from_secs(1);
const WRITES_PER_SETUP: usize = 40;
const WRITES_PER_INSTANCE: usize = 800;
const RECONNECTS: u32 = 3;
/// Launches after which lost state is no longer worth another.
const LAUNCHES_FOR_STATE: usize = 30;

impl Harness {
    pub async fn connect(&mut self) -> Result<Greeting, ConnectError> {
        self.launches += 1;
        let launched = self.denials.now();
        let (client, greeting) = self.connector.connect().await?;
        self.tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
        client.wait_for_progress(self.limits.timeout);
        self.instance = Some(Instance {
            line: Line::new(&client, &greeting.capabilities),
            client,
            has_setup: false,
            launched,
            called: None,
            refused_at_start: None,
            writes: 0,
            writes_since_setup: 0,
            successes: BTreeMap::new(),
            history: VecDeque::new(),
            renames: Renames::default(),
        });
        self.look();
        Ok(greeting)
    }

    /// A fresh process in a fresh scratch folder, or a fresh session.
    pub async fn restart(&mut self) -> Result<(), Halt> {
        self.close(Stop::Now).await;
        self.be_alone().await;
        if self.is_remote() {
            self.connector.startup = self.connector.startup.min(self.limits.timeout * 2);
        } else {
            // What cannot be put back only makes the instance less fresh.
            self.scratch.reset().ok();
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

    /// Waits until no other instance could hold a port or a lock, or be to blame.
    pub async fn be_alone(&mut self) {
        if let Some(company) = &mut self.company {
            company.changed().await.ok();
        }
        self.company = None;
    }

    pub fn may_restart_for_state(&self) -> bool {
        !self.is_remote() && self.launches < LAUNCHES_FOR_STATE
    }

    /// Only these can have leaked anything: a restart frees it.
    pub fn successes_since_launch(&self, tool: &str) -> usize {
        self.instance.as_ref().and_then(|instance| instance.successes.get(tool)).copied().unwrap_or_default()
    }

    /// Whether the server's state may differ from that of a fresh start.
    pub fn has_written(&self) -> bool {
        self.instance.as_ref().is_none_or(|instance| instance.writes > 0)
    }

    /// Whether the instance is as good as fresh: no write, and too few calls for a leak to show.
    pub fn is_untouched(&self) -> bool {
        self.client().is_some()
            && self.instance.as_ref().is_some_and(|instance| !instance.has_setup && instance.writes == 0)
    }

    /// Makes sure that the server is up and has the state that earlier calls built.
    pub async fn resume(&mut self) -> Result<(), Halt> {
        if self.instance.is_none() {
            self.restart().await?;
        }
        let is_blank = self.instance.as_mut().is_some_and(|instance| !std::mem::replace(&mut instance.has_setup, true));
        if is_blank && !self.is_remote() { self.replay_setup().await } else { Ok(()) }
    }

    pub async fn replay_setup(&mut self) -> Result<(), Halt> {
        for step in self.setup.clone() {
            self.call(&step, self.limits.timeout).await?;
        }
        self.instance.iter_mut().for_each(|instance| instance.writes_since_setup = 0);
        Ok(())
    }

    /// Hundreds of writes make every later call slow, so the next tool gets new things to work on, or a new process.
    pub async fn shed_state(&mut self) -> Result<(), Halt> {
        match &self.instance {
            Some(instance) if instance.writes > WRITES_PER_INSTANCE && self.may_restart_for_state() => {
                self.restart().await
            }
            Some(instance) if instance.writes_since_setup > WRITES_PER_SETUP && !self.is_remote() => {
                self.replay_setup().await
            }
            _ => Ok(()),
        }
    }

    /// Sends a control request, so that whatever the last call left running has had its turn.
    pub async fn control(&mut self) -> Option<Arc<Exchange>> {
        let exchange = self.instance.as_ref()?.client.control(CONTROL_LIMIT.min(self.limits.timeout)).await;
        self.look();
        Some(exchange)
    }

    /// Waits for what the calls may have left running, unless the server ends first.
    pub async fn linger(&self, time: Duration) {
        let deadline = tokio::time::Instant::now() + time;
        while self.client().is_some() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// Notes whether the whole server is stuck, then drops the instance, which may be burning time or memory.
    pub async fn recover_from_hang(&mut self) {
        let is_hang = |suspect: &Suspect| suspect.candidate.rule == &rules::HANG;
        let was_at_work = self.client().is_some_and(Client::gave_up_on_progress);
        let wedged = self.control().await.is_some_and(|control| matches!(control.outcome, Outcome::Timeout));
        let stderr = self.client().map(Client::stderr_tail).filter(|stderr| !stderr.is_empty());
        if let Some(crash) = stderr.as_deref().filter(|_| wedged).and_then(Candidate::of_dead_main_task) {
            self.raise(vec![crash], None);
        }
        let refusals = self.recent_refusals();
        let crash = self.suspects.last().filter(|last| last.candidate.rule == &rules::CRASH && last.step.is_none());
        match (self.suspects.iter().rposition(is_hang), crash.map(|crash| crash.candidate.clone())) {
            // The server was already dying when the call went unanswered.
            (Some(hang), Some(crash)) => {
                self.suspects.pop();
                self.suspects[hang].candidate = crash;
            }
            (Some(hang), None) => {
                let candidate = &mut self.suspects[hang].candidate;
                if was_at_work {
                    candidate.excuse_progress()
                } else {
                    candidate.weigh_hang(wedged)
                }
                candidate.evidence.stderr = stderr;
                if !self.sanitiser.exposed {
                    candidate.excuse_denial(&refusals);
                }
            }
            (None, _) => {}
        }
        self.close(Stop::Now).await;
    }

    pub async fn close(&mut self, stop: Stop) {
        if let Some(instance) = &self.instance {
            instance.client.close(stop).await;
            self.look();
        }
        self.instance = None;
    }
}
