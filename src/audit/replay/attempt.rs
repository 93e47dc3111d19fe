//! One try of one finding, by the check that its rule needs.

use std::time::Duration;

use super::rerun::Rerun;
use super::{Attempt, Obstacle, Replayer};
use crate::catalog::safety::CallPolicy;
use crate::checks::registry;
use crate::checks::rules::STACK_TRACE;
use crate::checks::rules::read_only_mutates::steady;
use crate::engine::experiment::{self, Experiment, Setup};
use crate::engine::{Candidate, Observation, Observed, Proof, Rule, Step, Verdict, perform};
use crate::protocol::transport::Stop;
use crate::report::{Finding, RecordedCall, Severity};
use crate::sandbox::denial;

/// How long noise or a crash that follows the launch is waited for.
const LINGER: Duration = Duration::from_millis(300);

impl Replayer<'_> {
    pub(super) async fn attempt(&mut self, finding: &Finding) -> Attempt {
        let rule =
            registry::find(&finding.rule).ok().filter(|rule| rule.id == finding.rule).ok_or(Obstacle::OtherRule)?;
        match (rule.proof, finding.call()) {
            _ if finding.under_load => Err(Obstacle::Needs(Rerun::Load)),
            _ if finding.evidence.probe.is_some() => Err(Obstacle::Needs(Rerun::Probes)),
            (Proof::Definition, _) => {
                let tools: Result<Vec<_>, _> = finding.subjects().map(|name| self.tool(name)).collect();
                let tools = Some(tools?).filter(|tools| !tools.is_empty()).ok_or(Obstacle::NoCall)?;
                let review = |tool| self.audit.engine.observer.judge(&Observation::Listed(tool)).collect::<Vec<_>>();
                Ok(tools.iter().find_map(|tool| same_fault(finding, &review(tool))))
            }
            (Proof::Review, _) => self.review(rule, finding),
            // A tool that no longer claims to be a read, say, may change what it likes.
            (Proof::Experiment(experiment), Some(call)) if !experiment.suits(&*self.tool(&call.tool)?) => Ok(None),
            (Proof::Experiment(experiment), Some(call)) => self.experiment(experiment, finding, &call).await,
            (Proof::Example, Some(call)) => self.example(finding, &call).await,
            // Such a note is about raw bytes, which a report cannot hold.
            (_, None) if rule.proof.is_fatal() && finding.severity == Severity::Note => {
                Err(Obstacle::Needs(Rerun::Audit))
            }
            (_, Some(call)) => self.repeat(rule, finding, &call).await,
            (Proof::Call | Proof::Delay | Proof::Output | Proof::Exit | Proof::Silence { .. }, None)
                if finding.subjects().next().is_none() =>
            {
                self.launch_alone(finding).await
            }
            (_, None) => Err(Obstacle::Needs(Rerun::Audit)),
        }
    }

    async fn launch_alone(&mut self, finding: &Finding) -> Attempt {
        let engine = &mut self.audit.engine;
        engine.close(Stop::Now).await;
        engine.observer.take();
        engine.restart().await?;
        engine.list("tools/list", "tools", engine.limits.timeout).await;
        tokio::time::sleep(LINGER).await;
        engine.control().await;
        engine.close(Stop::Gently).await;
        Ok(same_fault(finding, &engine.observer.take()))
    }

    async fn repeat(&mut self, rule: &'static Rule, finding: &Finding, call: &RecordedCall) -> Attempt {
        // First, because some failures are only told from a success by comparing the two.
        let works = self.example_works(&call.tool).await;
        let mut script = self.begin(&finding.before, &[call]).await?;
        let step = self.step(call, &mut script)?;
        let (observed, raised) = perform::last(&mut self.audit.engine, &step, &[]).await?;
        let observed = observed.ok_or_else(|| Obstacle::RateLimited(call.tool.clone()))?;
        if let Some(seen) = same_fault(finding, &raised).or_else(|| still_slow(rule, finding, &observed)) {
            return Ok(Some(seen));
        }
        let is_broken = works == Some(false) && observed.verdict != Verdict::Success;
        let obstacle = (script.obstacle)
            .or_else(|| self.denied(finding, &observed))
            .or_else(|| hides(finding, observed.verdict, &raised).then(|| Obstacle::Hidden(observed.verdict.title())))
            .or_else(|| is_broken.then(|| Obstacle::NotWorking(call.tool.clone())));
        obstacle.map_or(Ok(None), Err)
    }

    /// `None` if the report has no example, or it cannot be made here.
    async fn example_works(&mut self, tool: &str) -> Option<bool> {
        if let Some(known) = self.working.get(tool) {
            return *known;
        }
        let (last, before) = self.report.items().find(|entry| entry.name == tool)?.example.split_last()?;
        // Calls that may not be made here are rarely ones that it needs.
        let mut script = match self.begin(before, &[last]).await {
            Ok(script) => script,
            Err(_) => self.begin(&[], &[last]).await.ok()?,
        };
        let step = self.step(last, &mut script).ok()?;
        let works = self.verdict_of(&step).await.ok().map(|verdict| verdict == Verdict::Success);
        self.working.insert(tool.to_owned(), works);
        works
    }

    /// A denial that the audit met too is part of the finding; a new one kept the call from the code in question.
    fn denied(&self, finding: &Finding, observed: &Observed) -> Option<Obstacle> {
        let is_new = finding.evidence.reply.as_deref().and_then(denial).is_none() || !self.report.contained;
        if is_new && self.is_inside() && observed.verdict.is_failure() {
            denial(&observed.text).map(Obstacle::from)
        } else {
            None
        }
    }

    async fn experiment(&mut self, experiment: &dyn Experiment, finding: &Finding, call: &RecordedCall) -> Attempt {
        let later: Vec<_> = [call].into_iter().chain(&finding.witness).collect();
        let mut script = self.begin(&finding.before, &later).await?;
        let step = self.step(call, &mut script)?;
        let witness = finding.witness.as_ref().map(|witness| self.step(witness, &mut script)).transpose()?;
        if self.audit.plan.scope.policy(&step.tool, self.is_inside()) == CallPolicy::RateLimited {
            return Err(Obstacle::RateLimited(call.tool.clone()));
        }
        let engine = &mut self.audit.engine;
        // The experiments may restart the server.
        engine.prelude.steps = script.made;
        let successes = engine.budget.tally(&step.tool).successes;
        let (method, setup) = (
            experiment.method(),
            Setup { call: step.clone(), witnesses: Vec::from_iter(witness.clone()), attempt: successes },
        );
        let seen = experiment::replay(engine, experiment, setup).await?;
        if let Some(seen) = same_fault(finding, seen.as_slice()) {
            return Ok(Some(seen));
        }
        let gained = engine.budget.tally(&step.tool).successes - successes;
        script.obstacle.map_or(Ok(()), Err)?;
        match &witness {
            Some(witness) => self.check_witness(witness, method.compares_state).await?,
            None if method.compares_state && self.report.contained && !self.audit.is_contained() => {
                return Err(Obstacle::Unwatched);
            }
            None => {}
        }
        if gained < method.successes {
            return Err(Obstacle::NotWorking(call.tool.clone()));
        }
        Ok(None)
    }

    /// Guards against a false "fixed": an experiment also finds nothing when its witness cannot see the change.
    async fn check_witness(&mut self, witness: &Step, must_be_steady: bool) -> Result<(), Obstacle> {
        let (engine, name) = (&mut self.audit.engine, || witness.tool.name.clone());
        let mut read = async || match engine.call_live(witness, engine.limits.timeout).await? {
            Some(observed) if observed.verdict == Verdict::Success => Ok(steady(&observed.content())),
            Some(_) => Err(Obstacle::NotWorking(name())),
            None => Err(Obstacle::RateLimited(name())),
        };
        if read().await? != read().await? && must_be_steady { Err(Obstacle::Unsteady(name())) } else { Ok(()) }
    }
}

fn same_fault(finding: &Finding, raised: &[Candidate]) -> Option<Candidate> {
    let lowest = finding.severity.min(Severity::Warning);
    raised.iter().find(|seen| seen.rule.id == finding.rule && seen.severity >= lowest).cloned()
}

/// The audit's time limit is not stored, so the time is also held against the one that the finding took.
fn still_slow(rule: &'static Rule, finding: &Finding, observed: &Observed) -> Option<Candidate> {
    let (now, then) = (observed.exchange.elapsed, finding.evidence.duration_ms.map(Duration::from_millis));
    let is_slow = observed.verdict == Verdict::NoReply || then.is_some_and(|then| now > then / 2);
    (matches!(rule.proof, Proof::Delay) && is_slow)
        .then(|| rule.candidate("", format!("the reply takes {:.1} s or more", now.as_secs_f64())))
}

/// Whether the call ended before the rule had anything to judge.
fn hides(finding: &Finding, verdict: Verdict, raised: &[Candidate]) -> bool {
    match verdict {
        Verdict::RateLimited | Verdict::Unavailable | Verdict::Unfinished | Verdict::NoReply | Verdict::Died => true,
        Verdict::Exception if finding.rule == STACK_TRACE.id => false,
        Verdict::Exception | Verdict::Malformed | Verdict::BadOutput | Verdict::TooLarge => {
            raised.iter().any(|seen| seen.severity > Severity::Note)
        }
        Verdict::Success | Verdict::ToolError | Verdict::Rejected | Verdict::Unflagged(_) => false,
    }
}
