//! One server under watch: how to reach it, what may be sent, and what the rules suspect so far.

mod calls;
mod instance;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;

use super::Step;
use super::budget::{Budget, Tally};
use super::step::Renames;
use crate::catalog::safety::Sanitiser;
use crate::catalog::{self, Listing, Tool};
use crate::checks::conformance::{Line, Monitor};
use crate::checks::registry;
use crate::checks::rules::{Banner, Candidate, Observer};
use crate::engine::progress::{Listener, Progress};
use crate::protocol::client::{Client, ConnectError, Connector, Launcher};
use crate::sandbox::Scratch;
use crate::sandbox::containment::{Denials, Moment, Refusal};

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
    pub candidate: Candidate,
    /// The call in flight; `None` at launch and at exit.
    pub step: Option<Step>,
    pub earlier: Vec<Arc<Step>>,
    /// Other instances of ours may have been taking the processor.
    pub had_company: bool,
}

pub struct Harness {
    pub connector: Connector,
    /// What the sandbox has refused this harness's instances.
    pub denials: Denials,
    pub sanitiser: Sanitiser,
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
    watch: Observer,
    banner: Banner,
    suspects: Vec<Suspect>,
    pub listener: Listener,
}

/// One process or session, and what has been done to it.
struct Instance {
    client: Client,
    line: Line,
    has_setup: bool,
    /// Where the sandbox's record stood at launch, and when the latest calls were sent.
    launched: Moment,
    called: Option<Moment>,
    refused_at_start: Option<Refusal>,
    /// Successful writes since launch, and since the setup was last made.
    writes: usize,
    writes_since_setup: usize,
    /// By tool, since launch.
    successes: BTreeMap<String, usize>,
    history: VecDeque<Arc<Step>>,
    renames: Renames,
}

impl Harness {
    pub fn new(
        connector: Connector,
        sanitiser: Sanitiser,
        scratch: Arc<Scratch>,
        limits: Limits,
        listener: Listener,
    ) -> Self {
        Self {
            connector,
            denials: Denials::default(),
            sanitiser,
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
            banner: Banner::default(),
            suspects: Vec::new(),
            listener,
        }
    }

    /// A harness for a second instance in a twin of the scratch folder, which it gives this one's state.
    pub fn fork(&self, connector: Connector, twin: Arc<Scratch>, denials: Denials) -> Self {
        Self {
            denials,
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
            ..Self::new(connector, self.sanitiser.clone(), twin, self.limits, self.listener.clone())
        }
    }

    pub fn announce(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.connector.launcher, Launcher::Remote(_))
    }

    pub fn client(&self) -> Option<&Client> {
        self.instance.as_ref().map(|instance| &instance.client).filter(|client| !client.is_closed())
    }

    pub fn tally(&self, tool: &Tool) -> Tally {
        self.budget.tally(tool)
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

    pub fn sanitised(&self, tool: &Arc<Tool>, arguments: Option<Value>) -> Step {
        let were_given = arguments.is_some();
        let safe = self.sanitiser.apply(tool, arguments.unwrap_or_else(|| json!({})));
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

    /// Puts back the files of ours that calls have damaged.
    pub fn repair(&self) {
        self.scratch.repair(&self.servers_files);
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

    fn recent_refusals(&self) -> Vec<Refusal> {
        let moment = self.instance.as_ref().map(|instance| instance.called.unwrap_or(instance.launched));
        moment.map(|moment| self.denials.since(moment).refusals).unwrap_or_default()
    }

    fn raise(&mut self, mut raised: Vec<Candidate>, step: Option<&Step>) {
        self.banner.attribute(&mut raised);
        for mut candidate in raised {
            let latest = step.or_else(|| self.instance.as_ref()?.history.back().map(|step| &**step));
            if let Some(Step { tool, arguments: Some(arguments), .. }) = latest {
                candidate.follow_call(tool, &self.scratch.arguments_here(std::borrow::Cow::Borrowed(arguments)));
            }
            if !self.sanitiser.exposed {
                candidate.excuse_denial(&self.recent_refusals());
            }
            let is_repeat =
                |known: &Suspect| known.candidate.rule == candidate.rule && known.candidate.cause == candidate.cause;
            if !self.suspects.iter().any(is_repeat) {
                let earlier = self.instance.iter().flat_map(|instance| &instance.history).cloned().collect();
                let had_company = self.company.is_some();
                self.suspects.push(Suspect { candidate, step: step.cloned(), earlier, had_company });
            }
        }
    }
}
