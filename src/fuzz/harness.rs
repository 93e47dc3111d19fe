//! One server under watch: sends calls within the budget, restarts it, and collects what the rules suspect.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Step;
use super::budget::{Budget, Tally};
use super::step::Renames;
use crate::catalog::{self, Listing, Tool};
use crate::client::{Client, ConnectError, Connector, Dial, Event, Exchange, Greeting, Outcome};
use crate::conformance::{Line, Monitor};
use crate::generate::harvest;
use crate::progress::{Listener, Progress};
use crate::registry;
use crate::rules::{self, Observed, Suspicion, Verdict, Watch};
use crate::safety::Guard;
use crate::sandbox::Scratch;
use crate::transport::Stop;

/// Calls since launch that are kept, to replay a fault that needs them.
const HISTORY: usize = 400;
const CONTROL_LIMIT: Duration = Duration::from_secs(1);
const WRITES_PER_SETUP: usize = 40;
const WRITES_PER_INSTANCE: usize = 800;
const RECONNECTS: u32 = 3;
/// Launches after which lost state is no longer worth another.
const LAUNCHES_FOR_STATE: usize = 30;
/// Successes of a reading tool that are searched for values; later ones rarely hold new kinds.
const HARVESTED_READS: usize = 12;

/// Why no more calls can be made.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("--max-calls was reached")]
    OutOfCalls,
    #[error("the server did not come back: {0}")]
    ServerGone(ConnectError),
    #[error("a second instance met something that needs looking at alone")]
    NotAlone,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub max_calls: Option<usize>,
}

impl Limits {
    pub const TIMEOUT: Duration = Duration::from_secs(10);
}

/// A suspicion, with what had been sent when it arose.
pub struct Suspect {
    pub suspicion: Suspicion,
    /// The call in flight; `None` at launch and at exit.
    pub step: Option<Step>,
    pub earlier: Vec<Arc<Step>>,
}

pub struct Harness {
    pub connector: Connector,
    pub guard: Guard,
    pub limits: Limits,
    pub budget: Budget,
    pub scratch: Arc<Scratch>,
    /// Files that the server's command names, which must not be put back under it.
    pub servers_files: Vec<PathBuf>,
    /// Calls that build the state which other calls need, made again after each restart.
    pub setup: Vec<Step>,
    /// Whether our files are put back after each writing call.
    pub repairs: bool,
    pub launches: usize,
    /// The passive conformance checks, which see all traffic.
    pub monitor: Monitor,
    /// While other instances of ours run. They drop its sender when they are done.
    pub company: Option<watch::Receiver<()>>,
    instance: Option<Instance>,
    tools: Vec<Arc<Tool>>,
    watch: Watch,
    suspects: Vec<Suspect>,
    pub listener: Listener,
}

/// One process or session, and what has been done to it.
struct Instance {
    client: Client,
    line: Line,
    has_setup: bool,
    /// Successful writes since launch, and since the setup was last made.
    writes: usize,
    writes_since_setup: usize,
    history: VecDeque<Arc<Step>>,
    renames: Renames,
}

impl Harness {
    pub fn new(connector: Connector, guard: Guard, scratch: Arc<Scratch>, limits: Limits, listener: Listener) -> Self {
        Self {
            connector,
            guard,
            limits,
            budget: Budget::new(limits.max_calls),
            scratch,
            servers_files: Vec::new(),
            setup: Vec::new(),
            repairs: true,
            launches: 0,
            monitor: Monitor::default(),
            company: None,
            instance: None,
            tools: Vec::new(),
            watch: registry::watch(),
            suspects: Vec::new(),
            listener,
        }
    }

    /// A harness for a second instance in a twin of the scratch folder, which it gives this one's state.
    pub fn fork(&self, connector: Connector, twin: Arc<Scratch>) -> Self {
        Self {
            budget: self.budget.fork(),
            servers_files: self
                .servers_files
                .iter()
                .map(|path| twin.moved_here(&path.to_string_lossy()).into())
                .collect(),
            setup: self.setup.clone(),
            launches: self.launches,
            tools: self.tools.clone(),
            watch: self.watch.clone(),
            ..Self::new(connector, self.guard.clone(), twin, self.limits, self.listener.clone())
        }
    }

    /// Waits until no other instance could hold a port or a lock, or be to blame.
    pub async fn be_alone(&mut self) {
        if let Some(company) = &mut self.company {
            company.changed().await.ok();
        }
        self.company = None;
    }

    pub fn announce(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.connector.dial, Dial::Remote(_))
    }

    pub fn client(&self) -> Option<&Client> {
        self.instance.as_ref().map(|instance| &instance.client).filter(|client| !client.is_closed())
    }

    pub fn tally(&self, tool: &Tool) -> Tally {
        self.budget.tally(tool)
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

    pub fn may_restart_for_state(&self) -> bool {
        !self.is_remote() && self.launches < LAUNCHES_FOR_STATE
    }

    pub async fn connect(&mut self) -> Result<Greeting, ConnectError> {
        self.launches += 1;
        let (client, greeting) = self.connector.connect().await?;
        self.tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
        self.instance = Some(Instance {
            line: Line::new(&client, &greeting.capabilities),
            client,
            has_setup: false,
            writes: 0,
            writes_since_setup: 0,
            history: VecDeque::new(),
            renames: Renames::default(),
        });
        self.look();
        Ok(greeting)
    }

    pub async fn list(&mut self, method: &str, key: &str, limit: Duration) -> Listing {
        let Some(instance) = &self.instance else { return Listing::default() };
        let listing = catalog::list(&instance.client, method, key, limit).await;
        self.look();
        listing
    }

    pub fn know(&mut self, tools: &[Arc<Tool>]) {
        self.tools = tools.to_vec();
        if let Some(client) = self.client() {
            tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
        }
    }

    pub fn guarded(&self, tool: &Arc<Tool>, arguments: Option<Value>) -> Step {
        let were_given = arguments.is_some();
        let safe = self.guard.apply(tool, arguments.unwrap_or_else(|| json!({})));
        Step::new(tool, (were_given || safe != json!({})).then_some(safe))
    }

    /// The setup calls that were made before this step first was.
    pub fn setup_before(&self, step: &Step) -> &[Step] {
        &self.setup[..self.setup.iter().position(|made| made.is_same(step)).unwrap_or(self.setup.len())]
    }

    /// The step after the setup calls that it, its witness or one of those `needs`.
    pub fn script_for(&self, step: &Step, witness: Option<&Step>, needs: fn(&Step, &Step) -> bool) -> Vec<Step> {
        let mut script = vec![step.clone()];
        for made in self.setup_before(step).iter().rev() {
            if script.iter().chain(witness).any(|later| needs(later, made)) {
                script.insert(0, made.clone());
            }
        }
        script
    }

    /// Makes the call on the current instance. `None` when the tool's allowance is spent.
    pub async fn call(&mut self, step: &Step, limit: Duration) -> Result<Option<Observed>, Halt> {
        Ok(self.call_all(&[Arc::new(step.clone())], limit).await?.pop())
    }

    /// The same on a server that is up and has its state, and that is not left stuck.
    pub async fn call_live(&mut self, step: &Step, limit: Duration) -> Result<Option<Observed>, Halt> {
        self.resume().await?;
        let observed = self.call(step, limit).await?;
        if observed.as_ref().is_some_and(|observed| observed.verdict == Verdict::NoReply) {
            self.recover_from_hang().await;
        }
        Ok(observed)
    }

    /// Makes the calls at once. What the rules make of them is dropped: none of them alone is to blame.
    pub async fn call_together(&mut self, steps: &[Step]) -> Result<Vec<Observed>, Halt> {
        Ok(self.call_at_once(&steps.iter().cloned().map(Arc::new).collect::<Vec<_>>()).await?.0)
    }

    /// The same, with what the rules made of them.
    pub async fn call_at_once(&mut self, steps: &[Arc<Step>]) -> Result<(Vec<Observed>, Vec<Suspect>), Halt> {
        self.resume().await?;
        let known = self.suspects.len();
        // A server may fairly answer them one after another.
        let queued: Duration = steps.iter().map(|step| self.tally(&step.tool).slowest_success).sum();
        let replies = self.call_all(steps, self.limits.timeout + queued).await?;
        if replies.iter().any(|reply| reply.verdict == Verdict::NoReply) {
            self.close(Stop::Now).await;
        }
        Ok((replies, self.suspects.split_off(known)))
    }

    async fn call_all(&mut self, steps: &[Arc<Step>], limit: Duration) -> Result<Vec<Observed>, Halt> {
        if self.instance.is_none() {
            self.restart().await?;
        }
        for step in steps {
            if !self.budget.spend(&step.tool).await? {
                return Ok(Vec::new());
            }
            self.announce(Progress::Called);
        }
        let Some(Instance { client, line, renames, .. }) = &mut self.instance else { return Ok(Vec::new()) };
        let localised = |arguments| self.scratch.arguments_here(renames.apply(arguments));
        let arguments: Vec<_> = steps.iter().map(|step| step.arguments.as_ref().map(localised)).collect();
        let requests =
            steps.iter().zip(&arguments).map(|(step, arguments)| step.tool.request(arguments.as_deref().cloned()));
        let exchanges = join_all(requests.map(|(method, params)| client.request(method, params, limit))).await;
        let (mut raised, mut replies) = (Vec::new(), Vec::with_capacity(steps.len()));
        for event in client.take_events() {
            self.monitor.observe(line, &event);
            let index = exchanges
                .iter()
                .position(|exchange| matches!(&event, Event::Exchange(seen) if Arc::ptr_eq(seen, exchange)));
            let subject = index.map(|index| (&*steps[index].tool, arguments[index].as_deref()));
            replies.extend(index.zip(self.watch.observe(&event, subject, &mut raised)));
        }
        self.raise(raised, steps.last().map(|step| &**step));
        replies.sort_by_key(|(index, _)| *index);
        replies.iter().for_each(|(index, observed)| self.remember(&steps[*index], observed));
        // What is left of a reply that is too large may never end, and the next call would take the blame.
        let is_over = |observed: &Observed| {
            matches!(observed.verdict, Verdict::Died | Verdict::TooLarge)
                || (observed.exchange.status() == Some(404) && !observed.exchange.revision.is_modern())
        };
        if replies.iter().any(|(_, observed)| is_over(observed)) {
            self.close(Stop::Now).await;
        } else if self.repairs && steps.iter().any(|step| !step.tool.reads_only()) {
            self.repair();
        }
        Ok(replies.into_iter().map(|(_, observed)| observed).collect())
    }

    fn remember(&mut self, step: &Arc<Step>, observed: &Observed) {
        self.budget.record(&step.tool, observed);
        let is_worth_harvest = !step.tool.reads_only()
            || self.tally(&step.tool).successes <= HARVESTED_READS
            || self.setup.iter().any(|made| made.is_same(step));
        let Some(instance) = &mut self.instance else { return };
        if instance.history.len() == HISTORY {
            instance.history.pop_front();
        }
        instance.history.push_back(step.clone());
        if let Some(result) = observed.exchange.result().filter(|_| observed.verdict == Verdict::Success) {
            instance.writes += usize::from(!step.tool.reads_only());
            instance.writes_since_setup += usize::from(!step.tool.reads_only());
            // A second call of the same step makes a second thing; ids still name the first.
            let is_first_here =
                || instance.history.iter().filter(|made| Arc::ptr_eq(&made.yields, &step.yields)).count() == 1;
            if is_worth_harvest && (!step.tool.reads_only() || is_first_here()) {
                instance.renames.learn(step, harvest(&observed.text, result));
            }
        }
    }

    /// Puts back the files of ours that calls have damaged.
    pub fn repair(&self) {
        self.scratch.repair(&self.servers_files);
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
        let wedged = self.control().await.is_some_and(|control| matches!(control.outcome, Outcome::Timeout));
        let stderr = self.client().map(Client::stderr_tail).filter(|stderr| !stderr.is_empty());
        if let Some(Suspect { suspicion, .. }) =
            self.suspects.iter_mut().rfind(|suspect| suspect.suspicion.rule == &rules::HANG)
        {
            suspicion.weigh_hang(wedged);
            suspicion.evidence.stderr = stderr;
            if !self.guard.exposed {
                suspicion.excuse_denial();
            }
        }
        self.close(Stop::Now).await;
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

    pub async fn close(&mut self, stop: Stop) {
        if let Some(instance) = &self.instance {
            instance.client.close(stop).await;
            self.look();
        }
        self.instance = None;
    }

    /// Adds what was suspected of another instance.
    pub fn suspect(&mut self, suspect: Suspect) {
        self.suspects.push(suspect);
    }

    pub fn take_suspects(&mut self) -> Vec<Suspect> {
        std::mem::take(&mut self.suspects)
    }

    /// Runs the rules over what has happened outside any call.
    pub fn look(&mut self) {
        let mut raised = Vec::new();
        if let Some(Instance { client, line, .. }) = &mut self.instance {
            for event in client.take_events() {
                self.monitor.observe(line, &event);
                self.watch.observe(&event, None, &mut raised);
            }
        }
        self.raise(raised, None);
    }

    fn raise(&mut self, raised: Vec<Suspicion>, step: Option<&Step>) {
        for mut suspicion in raised {
            if !self.guard.exposed {
                suspicion.excuse_denial();
            }
            let is_repeat =
                |known: &Suspect| known.suspicion.rule == suspicion.rule && known.suspicion.cause == suspicion.cause;
            if !self.suspects.iter().any(is_repeat) {
                let earlier = self.instance.iter().flat_map(|instance| &instance.history).cloned().collect();
                self.suspects.push(Suspect { suspicion, step: step.cloned(), earlier });
            }
        }
    }
}
