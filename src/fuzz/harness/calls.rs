//! Makes calls, has the rules judge them, and remembers what they did to the instance.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Halt, Harness, Instance, Suspect};
use crate::catalog::Tool;
use crate::catalog::generate::harvest;
use crate::checks::rules::{Observed, Stderr, Verdict};
use crate::engine::progress::Progress;
use crate::fuzz::Step;
use crate::protocol::client::Event;
use crate::protocol::transport::Stop;
use crate::sandbox::containment::{Interference, Refusal};

/// Calls since launch that are kept, to replay a fault that needs them.
const HISTORY: usize = 400;
/// Successes of a reading tool that are searched for values; later ones rarely hold new kinds.
const HARVESTED_READS: usize = 12;

impl Harness {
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
        let Some(instance) = &mut self.instance else { return Ok(Vec::new()) };
        let sent = self.denials.now();
        if instance.called.replace(sent).is_none() {
            instance.refused_at_start = Refusal::blame(&self.denials.since(instance.launched).refusals, "").cloned();
        }
        let Instance { client, line, renames, refused_at_start, .. } = instance;
        let localised = |arguments| self.scratch.arguments_here(renames.apply(arguments));
        let arguments: Vec<_> = steps.iter().map(|step| step.arguments.as_ref().map(localised)).collect();
        let requests =
            steps.iter().zip(&arguments).map(|(step, arguments)| step.tool.request(arguments.as_deref().cloned()));
        let logged_before = client.stderr_tail();
        let exchanges = join_all(requests.map(|(method, params)| client.request(method, params, limit))).await;
        let logged = client.stderr_tail();
        let stderr = match steps {
            [_] => Stderr::between(&logged_before, &logged),
            _ => Stderr { text: &logged, is_fresh: false },
        };
        let (mut raised, mut replies) = (Vec::new(), Vec::with_capacity(steps.len()));
        for event in client.take_events() {
            self.monitor.observe(line, &event);
            let index = exchanges
                .iter()
                .position(|exchange| matches!(&event, Event::Exchange(seen) if Arc::ptr_eq(seen, exchange)));
            let subject = index.map(|index| (&*steps[index].tool, arguments[index].as_deref()));
            replies.extend(index.zip(self.watch.observe_with(&event, subject, stderr, &mut raised)));
        }
        let sandbox = Interference { at_start: refused_at_start.clone(), ..self.denials.since(sent) };
        replies.iter_mut().for_each(|(_, observed)| observed.sandbox = sandbox.clone());
        raised.iter_mut().for_each(|candidate| candidate.excuse_delay(&sandbox, limit));
        let has_succeeded = steps.iter().all(|step| self.tally(&step.tool).successes > 0);
        raised.iter_mut().for_each(|candidate| candidate.excuse_exception(&sandbox, has_succeeded));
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

    pub fn learn_miss(&mut self, tool: &Tool, words: String) {
        self.watch.learn_miss(tool, words);
    }

    pub fn is_miss(&self, tool: &Tool, words: &str) -> bool {
        self.watch.is_miss(tool, words)
    }

    /// For a tool whose successes have proved false.
    pub fn forget_successes(&mut self, tool: &Tool) {
        self.budget.forget_successes(tool);
        self.setup.retain(|step| step.tool.name != tool.name);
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
            match instance.successes.get_mut(&step.tool.name) {
                Some(successes) => *successes += 1,
                None => _ = instance.successes.insert(step.tool.name.clone(), 1),
            }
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
}
