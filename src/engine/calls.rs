//! `Engine`, which holds the engine's parts, and the methods that every call goes through.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;

use super::budget::{Budget, Effort, Halt, Limits};
use super::candidate::{Candidate, Occasion};
use super::observer::{Observed, Observer, Stderr, Verdict};
use super::prelude::Prelude;
use super::progress::{Listener, Progress};
use super::rule::{Circumstances, Control, Observation};
use super::server::Server;
use super::session::{Request, Session};
use super::step::Step;
use super::store::FindingStore;
use super::tools::Tools;
use crate::catalog::safety::Sanitiser;
use crate::catalog::{self, Listing};
use crate::protocol::client::{ConnectError, Event, Exchange, Greeting, Outcome};
use crate::protocol::transport::Stop;

const CONTROL_LIMIT: Duration = Duration::from_secs(1);
/// How many successful replies of a read-only tool are searched for values; later ones rarely add any.
const HARVESTED_READS: usize = 12;

/// Drivers and experiments take `&mut Engine`; an `Engine<S>` with any concrete session coerces to that.
pub struct Engine<S: ?Sized = dyn Session> {
    pub limits: Limits,
    pub effort: Effort,
    pub duty: Duty,
    pub listener: Listener,
    pub sanitiser: Sanitiser,
    pub budget: Budget,
    pub observer: Observer,
    pub store: FindingStore,
    pub tools: Tools,
    pub prelude: Prelude,
    pub server: Server<S>,
}

/// What is done about a new candidate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    Confirm,
    /// Drop it: the caller only wants to find calls that succeed.
    Ignore,
    /// Stop at a warning or an error: this is a parallel instance, which does not confirm faults.
    Stop,
}

impl<S: Session> Engine<S> {
    pub fn new(
        server: Server<S>,
        sanitiser: Sanitiser,
        observer: Observer,
        limits: Limits,
        effort: Effort,
        listener: Listener,
    ) -> Self {
        let (budget, (store, tools, prelude)) = (Budget::new(limits.max_calls), Default::default());
        Self {
            limits,
            effort,
            duty: Duty::Confirm,
            listener,
            sanitiser,
            budget,
            observer,
            store,
            tools,
            prelude,
            server,
        }
    }

    /// An engine for a parallel instance, which starts with a copy of what this one knows.
    pub fn fork(&self, server: Server<S>) -> Self {
        Self {
            limits: self.limits,
            effort: self.effort,
            duty: Duty::Stop,
            listener: self.listener.clone(),
            sanitiser: self.sanitiser.clone(),
            budget: self.budget.fork(),
            observer: self.observer.fork(),
            store: self.store.fork(),
            tools: self.tools.clone(),
            prelude: self.prelude.clone(),
            server,
        }
    }
}

impl<S: Session + ?Sized> Engine<S> {
    pub fn announce(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub async fn connect(&mut self) -> Result<Greeting, ConnectError> {
        let greeting = self.server.start().await?;
        self.look();
        Ok(greeting)
    }

    pub async fn close(&mut self, stop: Stop) {
        if self.server.instance.is_some() {
            self.server.session.close(stop).await;
            self.look();
        }
        self.server.instance = None;
    }

    /// A fresh process on clean files, or a fresh connection.
    pub async fn restart(&mut self) -> Result<(), Halt> {
        self.close(Stop::Now).await;
        self.server.start_again().await.map_err(Halt::ServerGone)?;
        self.look();
        Ok(())
    }

    /// Makes sure that the server is up and has the state that earlier calls built.
    pub async fn resume(&mut self) -> Result<(), Halt> {
        if self.server.instance.is_none() {
            self.restart().await?;
        }
        let instance = self.server.instance.as_mut();
        let is_blank = instance.is_some_and(|instance| !std::mem::replace(&mut instance.has_prelude, true));
        if is_blank && !self.server.is_remote() { self.replay_prelude().await } else { Ok(()) }
    }

    pub async fn replay_prelude(&mut self) -> Result<(), Halt> {
        for step in self.prelude.steps.clone() {
            self.call(&step, self.limits.timeout).await?;
        }
        self.server.instance.iter_mut().for_each(|instance| instance.writes_since_prelude = 0);
        Ok(())
    }

    /// Makes the call on the instance as it is. `None` when the tool's allowance is spent.
    pub async fn call(&mut self, step: &Step, limit: Duration) -> Result<Option<Observed>, Halt> {
        Ok(self.call_all(&[Arc::new(step.clone())], limit).await?.pop())
    }

    /// Makes the call after bringing the server up with its state, and drops the instance if the call hangs.
    pub async fn call_live(&mut self, step: &Step, limit: Duration) -> Result<Option<Observed>, Halt> {
        self.resume().await?;
        let observed = self.call(step, limit).await?;
        if observed.as_ref().is_some_and(|observed| observed.verdict == Verdict::NoReply) {
            self.recover_from_silence().await;
        }
        Ok(observed)
    }

    /// Makes the call with the usual timeout, for a caller that only wants a success.
    pub async fn succeed(&mut self, step: &Step) -> Result<Option<Observed>, Halt> {
        Ok(self.call_live(step, self.limits.timeout).await?.filter(|observed| observed.verdict == Verdict::Success))
    }

    /// Makes the call and records which files it changed. That scans the files twice.
    pub async fn call_watching_files(&mut self, step: &Step) -> Result<Option<Observed>, Halt> {
        self.resume().await?;
        let before = self.server.scratch.snapshot();
        let mut observed = self.call_live(step, self.limits.timeout).await?;
        observed.iter_mut().for_each(|observed| observed.effects.files = self.server.scratch.changes_since(&before));
        self.server.repair();
        Ok(observed)
    }

    /// Makes the calls concurrently. Candidates are returned, not queued, since no single call can be blamed.
    pub async fn call_at_once(&mut self, steps: &[Arc<Step>]) -> Result<(Vec<Observed>, Vec<Candidate>), Halt> {
        self.resume().await?;
        let known = self.observer.pending.len();
        // A server may answer them one after another, so the timeout allows for that.
        let queued: Duration = steps.iter().map(|step| self.budget.tally(&step.tool).slowest_success).sum();
        let replies = self.call_all(steps, self.limits.timeout + queued).await?;
        if replies.iter().any(|reply| reply.verdict == Verdict::NoReply) {
            self.close(Stop::Now).await;
        }
        Ok((replies, self.observer.pending.split_off(known)))
    }

    pub async fn list(&mut self, method: &str, key: &str, limit: Duration) -> Listing {
        if self.server.instance.is_none() {
            return Listing::default();
        }
        let page = async |params: Value| self.server.session.send(Request::Plain(method, params), limit).await;
        let listing = catalog::list_pages(page, key, limit).await;
        self.look();
        listing
    }

    /// Sends a control request, so that work which the last call left queued gets a chance to run.
    pub async fn control(&mut self) -> Option<Arc<Exchange>> {
        self.server.instance.as_ref()?;
        let exchange = self.server.session.send(Request::Control, CONTROL_LIMIT.min(self.limits.timeout)).await;
        self.look();
        exchange
    }

    /// Learns why a call got no reply, then drops the instance, which may be burning time or memory.
    pub async fn recover_from_silence(&mut self) {
        let was_at_work = self.server.is_up() && self.server.session.was_at_work();
        let is_stuck = self.control().await.is_some_and(|control| matches!(control.outcome, Outcome::Timeout));
        let stderr = if self.server.is_up() { self.server.session.stderr() } else { String::new() };
        if is_stuck {
            self.raise(self.observer.judge(&Observation::Stuck(&stderr)).collect(), None, None);
        }
        let control = Some(Control { is_stuck, was_at_work });
        let sandbox = (!self.sanitiser.exposed).then(|| self.server.interference());
        self.observer.explain_silence(stderr, &Circumstances { control, sandbox, ..Circumstances::default() });
        self.close(Stop::Now).await;
    }

    /// Runs the rules over what has happened outside any call.
    pub fn look(&mut self) {
        let mut raised = Vec::new();
        if self.server.instance.is_some() {
            for event in self.server.session.take_events() {
                self.observer.observe(&event, None, &mut raised);
            }
        }
        self.raise(raised, None, None);
    }

    async fn call_all(&mut self, steps: &[Arc<Step>], limit: Duration) -> Result<Vec<Observed>, Halt> {
        if self.server.instance.is_none() {
            self.restart().await?;
        }
        for step in steps {
            if !self.budget.spend(&step.tool).await? {
                return Ok(Vec::new());
            }
            self.announce(Progress::Called);
        }
        let (raised, replies) = self.exchange(steps, limit).await;
        self.raise(raised, steps.last().map(|step| &**step), Some(limit));
        for (step, observed) in &replies {
            self.budget.record(&step.tool, observed);
            let learns_ids = !step.tool.reads_only()
                || self.budget.tally(&step.tool).successes <= HARVESTED_READS
                || self.prelude.holds(step);
            self.server.instance.iter_mut().for_each(|instance| instance.remember(step, observed, learns_ids));
        }
        // The rest of an oversized reply may stream for ever, and would be blamed on the next call.
        let is_over = |observed: &Observed| {
            matches!(observed.verdict, Verdict::Died | Verdict::TooLarge)
                || (observed.exchange.status() == Some(404) && !observed.exchange.revision.is_modern())
        };
        if replies.iter().any(|(_, observed)| is_over(observed)) {
            self.close(Stop::Now).await;
        } else if self.server.repairs && steps.iter().any(|step| !step.tool.reads_only()) {
            self.server.repair();
        }
        Ok(replies.into_iter().map(|(_, observed)| observed).collect())
    }

    /// Sends the calls and has the rules judge all that comes back. The replies are in the order of the steps.
    async fn exchange<'a>(
        &mut self,
        steps: &'a [Arc<Step>],
        limit: Duration,
    ) -> (Vec<Candidate>, Vec<(&'a Arc<Step>, Observed)>) {
        self.server.begin_calls();
        let arguments: Vec<_> = steps.iter().map(|step| self.server.arguments_for(step)).collect();
        let session = &mut self.server.session;
        let requests =
            steps.iter().zip(&arguments).map(|(step, arguments)| step.tool.request(arguments.as_deref().cloned()));
        let logged_before = session.stderr();
        let exchanges =
            join_all(requests.map(|(method, params)| session.send(Request::Plain(method, params), limit))).await;
        let logged = session.stderr();
        let stderr = match steps {
            [_] => Stderr::between(&logged_before, &logged),
            _ => Stderr { text: &logged, is_fresh: false },
        };
        let (mut raised, mut replies) = (Vec::new(), Vec::with_capacity(steps.len()));
        for event in session.take_events() {
            let is_it = |sent: &Option<Arc<Exchange>>| matches!((&event, sent), (Event::Exchange(seen), Some(sent)) if Arc::ptr_eq(seen, sent));
            let index = exchanges.iter().position(is_it);
            let subject = index.map(|index| (&*steps[index].tool, arguments[index].as_deref()));
            replies.extend(index.zip(self.observer.observe_with(&event, subject, stderr, &mut raised)));
        }
        let sandbox = self.server.interference();
        replies.iter_mut().for_each(|(_, observed)| observed.effects.sandbox = sandbox.clone());
        replies.sort_by_key(|(index, _)| *index);
        (raised, replies.into_iter().map(|(index, observed)| (&steps[index], observed)).collect())
    }

    /// Queues the candidates together with the calls sent so far. `step` is the call in flight.
    fn raise(&mut self, raised: Vec<Candidate>, step: Option<&Step>, limit: Option<Duration>) {
        if raised.is_empty() {
            return;
        }
        let history = self.server.instance.iter().flat_map(|instance| &instance.history);
        let latest = step.or_else(|| history.clone().next_back().map(|step| &**step));
        let arguments = latest.and_then(|step| step.arguments.as_ref());
        let arguments =
            arguments.map(|arguments| self.server.scratch.arguments_here(std::borrow::Cow::Borrowed(arguments)));
        let circumstances = Circumstances {
            call: latest.map(|step| &*step.tool).zip(arguments.as_deref()),
            has_succeeded: latest.is_some_and(|step| self.budget.tally(&step.tool).successes > 0),
            limit,
            sandbox: (!self.sanitiser.exposed).then(|| self.server.interference()),
            control: None,
        };
        let in_parallel = self.server.parallel.is_some();
        let occasion = || Occasion {
            step: step.cloned(),
            earlier: history.clone().cloned().collect(),
            in_parallel,
            under_load: false,
        };
        self.observer.raise(raised, &circumstances, occasion);
    }
}
