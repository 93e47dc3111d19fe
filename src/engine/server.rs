//! A server's lifetime: its launches, its files, and what has been done to the current instance.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

use super::observer::{Observed, Verdict};
use super::session::Session;
use super::step::{Renames, Step};
use crate::catalog::generate::harvest;
use crate::protocol::client::{ConnectError, Greeting};
use crate::sandbox::Scratch;
use crate::sandbox::{Denials, Interference, Moment, Refusal};

/// Calls since launch that are kept, to replay a fault that needs them.
const HISTORY: usize = 400;
const RECONNECTS: u32 = 3;
/// After this many launches, the server is no longer restarted just to rebuild its state.
const LAUNCHES_FOR_STATE: usize = 30;

pub struct Server<S: ?Sized> {
    pub scratch: Arc<Scratch>,
    /// What the sandbox has refused its instances.
    pub denials: Denials,
    /// Files that the server's command names, which must not be restored while it runs.
    pub own_files: Vec<PathBuf>,
    /// Whether the sample files are put back after each writing call.
    pub repairs: bool,
    pub launches: usize,
    /// Set while parallel instances run. The channel closes when they are done.
    pub parallel: Option<watch::Receiver<()>>,
    pub instance: Option<Instance>,
    pub session: S,
}

/// One process or connection, and what has been done to it.
#[derive(Default)]
pub struct Instance {
    pub has_prelude: bool,
    /// Successful writes since launch, and since the prelude was last made.
    pub writes: usize,
    pub writes_since_prelude: usize,
    /// Successful calls since launch, by tool.
    successes: BTreeMap<String, usize>,
    pub history: VecDeque<Arc<Step>>,
    renames: Renames,
    /// Positions in the sandbox's log of refusals: at launch, and when the latest calls were sent.
    launched: Moment,
    called: Option<Moment>,
    refused_at_start: Option<Refusal>,
}

impl<S: Session> Server<S> {
    pub fn new(session: S, scratch: Arc<Scratch>, denials: Denials) -> Self {
        let own_files = Vec::new();
        Self { scratch, denials, own_files, repairs: true, launches: 0, parallel: None, instance: None, session }
    }

    /// A parallel instance, in a scratch folder of its own.
    pub fn fork(&self, session: S, scratch: Arc<Scratch>, denials: Denials) -> Self {
        let own_files = self.own_files.iter().map(|path| scratch.moved_here(&path.to_string_lossy()).into()).collect();
        Self { own_files, launches: self.launches, ..Self::new(session, scratch, denials) }
    }
}

impl<S: Session + ?Sized> Server<S> {
    pub(super) async fn start(&mut self) -> Result<Greeting, ConnectError> {
        self.launches += 1;
        let launched = self.denials.now();
        let greeting = self.session.connect().await?;
        self.instance = Some(Instance { launched, ..Instance::default() });
        Ok(greeting)
    }

    /// Starts it on clean files, once the last instance has ended.
    pub(super) async fn start_again(&mut self) -> Result<(), ConnectError> {
        self.wait_until_alone().await;
        if !self.is_remote() {
            // A failed reset is not fatal: the instance just starts with some changed files.
            self.scratch.reset().ok();
        }
        let mut attempt = 0;
        loop {
            attempt += 1;
            match self.start().await {
                Ok(_) => return Ok(()),
                Err(error) if attempt == RECONNECTS || matches!(error, ConnectError::Silent { .. }) => {
                    return Err(error);
                }
                // A supervisor may be bringing it back, or its port may not be free yet.
                Err(_) => tokio::time::sleep(Duration::from_millis(500) * attempt).await,
            }
        }
    }

    /// Waits for the parallel instances to end, since they could hold a port or a lock, or cause a fault themselves.
    pub async fn wait_until_alone(&mut self) {
        if let Some(parallel) = &mut self.parallel {
            parallel.changed().await.ok();
        }
        self.parallel = None;
    }

    /// Waits for what the calls may have left running, unless the server ends first.
    pub async fn linger(&self, time: Duration) {
        let deadline = tokio::time::Instant::now() + time;
        while self.is_up() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub fn is_up(&self) -> bool {
        self.instance.is_some() && self.session.is_open()
    }

    pub fn is_remote(&self) -> bool {
        self.session.is_remote()
    }

    pub fn may_restart_for_state(&self) -> bool {
        !self.is_remote() && self.launches < LAUNCHES_FOR_STATE
    }

    /// Successful calls of the tool on this instance. Leak checks count these, since a restart frees what leaked.
    pub fn successes_since_launch(&self, tool: &str) -> usize {
        self.instance.as_ref().and_then(|instance| instance.successes.get(tool)).copied().unwrap_or_default()
    }

    /// Whether its state may differ from that of a fresh start.
    pub fn has_written(&self) -> bool {
        self.instance.as_ref().is_none_or(|instance| instance.writes > 0)
    }

    /// Whether the instance is as good as fresh: no write, and too few calls for a leak to show.
    pub fn is_untouched(&self) -> bool {
        self.is_up() && self.instance.as_ref().is_some_and(|instance| !instance.has_prelude && instance.writes == 0)
    }

    /// Puts back the sample files that calls have damaged.
    pub fn repair(&self) {
        self.scratch.repair(&self.own_files);
    }

    /// The step's arguments with this instance's ids and paths.
    pub(super) fn arguments_for<'a>(&self, step: &'a Step) -> Option<Cow<'a, Value>> {
        let renamed = self.instance.as_ref()?.renames.apply(step.arguments.as_ref()?);
        Some(self.scratch.arguments_here(renamed))
    }

    pub(super) fn begin_calls(&mut self) {
        if let Some(instance) = &mut self.instance
            && instance.called.replace(self.denials.now()).is_none()
        {
            instance.refused_at_start = Refusal::blame(&self.denials.since(instance.launched).refusals, "").cloned();
        }
    }

    /// What the sandbox has done since the latest calls began, or else since launch.
    pub(super) fn interference(&self) -> Interference {
        let Some(instance) = &self.instance else { return Interference::default() };
        let since = self.denials.since(instance.called.unwrap_or(instance.launched));
        Interference { at_start: instance.refused_at_start.clone(), ..since }
    }
}

impl Instance {
    /// `learns_ids` says whether a success is worth searching for values.
    pub(super) fn remember(&mut self, step: &Arc<Step>, observed: &Observed, learns_ids: bool) {
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(step.clone());
        let (Verdict::Success, Some(result)) = (observed.verdict, observed.exchange.result()) else { return };
        match self.successes.get_mut(&step.tool.name) {
            Some(successes) => *successes += 1,
            None => _ = self.successes.insert(step.tool.name.clone(), 1),
        }
        let writes = !step.tool.reads_only();
        self.writes += usize::from(writes);
        self.writes_since_prelude += usize::from(writes);
        // Repeating a step creates a second object, but its ids should still refer to the first.
        let is_first_here = || self.history.iter().filter(|made| Arc::ptr_eq(&made.yields, &step.yields)).count() == 1;
        if learns_ids && (writes || is_first_here()) {
            self.renames.learn(step, harvest(&observed.text, result));
        }
    }
}
