//! An experiment: several calls with a control, for a fault that no single reply shows.
//!
//! Its set-up is stored with its finding, so one that implements [`Experiment::run`] is confirmed, shrunk, replayed
//! and held against a baseline with no more code.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::budget::Halt;
use super::calls::Engine;
use super::candidate::Candidate;
use super::confirm;
use super::observer::Verdict;
use super::step::Step;
use super::tools::ToolId;
use crate::catalog::generate::{Depth, shrink};
use crate::catalog::{ItemKind, Tool};
use crate::protocol::transport::Stop;
use crate::util::json;

/// Experiments are skipped when fewer calls than this remain of `--max-calls`.
pub const CALLS_NEEDED: usize = 400;
const SLOWEST: Duration = Duration::from_millis(700);
/// Experiments keep many replies in memory, so tools with larger replies are left out.
const LARGEST: usize = 2 << 20;
const WITNESSES: usize = 6;

pub type Pending<'a, T> = LocalBoxFuture<'a, Result<T, Halt>>;

/// An experiment's input. The earlier calls that these depend on have already been made.
pub struct Setup {
    /// A call that succeeds.
    pub call: Step,
    /// Reads that succeed, and may show what the call did.
    pub witnesses: Vec<Step>,
    /// How often the experiment has already run on this call; used to generate unused names.
    pub attempt: usize,
}

/// A fault that an experiment showed.
pub struct Shown {
    pub candidate: Candidate,
    /// The witness: the read-only call whose reply reveals the fault.
    pub witness: Option<Step>,
    /// If true, the fault is dropped unless it repeats. If false, one that does not repeat is reported as intermittent.
    pub must_repeat: bool,
}

/// How an experiment's fault is confirmed, and what a run needs before a clean result counts.
pub struct Method {
    /// Runs that may be spent on seeing the fault again.
    pub repeats: usize,
    /// Runs that may be spent on making the call smaller.
    pub shrinks: usize,
    /// How often the call must succeed for a run to count as complete.
    pub successes: usize,
    /// It compares state before and after, so it needs a read with a stable reply, or the sandbox's files.
    pub compares_state: bool,
}

impl Method {
    pub const USUAL: Self = Self { repeats: 1, shrinks: 20, successes: 1, compares_state: false };
}

pub trait Experiment: Sync {
    fn suits(&self, tool: &Tool) -> bool;

    fn run<'a>(&'a self, engine: &'a mut Engine, setup: &'a Setup) -> Pending<'a, Option<Shown>>;

    fn method(&self) -> Method {
        Method::USUAL
    }

    /// Override this to search all the tools together, instead of running on each in turn.
    fn search<'a>(&'a self, _engine: &'a mut Engine, _tools: &'a [ToolId]) -> Option<Pending<'a, ()>> {
        None
    }
}

impl Shown {
    pub fn new(candidate: Candidate, witness: Option<Step>) -> Self {
        Self { candidate, witness, must_repeat: false }
    }
}

/// The tool's working call, if its call policy and speed allow the many extra calls of an experiment.
pub fn subject(engine: &Engine, id: ToolId) -> Option<Step> {
    let (state, tally) = (&engine.tools[id], engine.budget.tally(&engine.tools[id].tool));
    let is_affordable = engine.effort.experiments
        && engine.budget.calls_left().is_none_or(|left| left >= CALLS_NEEDED)
        && tally.usual_success() < SLOWEST
        && tally.largest_success < LARGEST;
    let may_call = state.is_active() && state.is_unlimited() && state.tool.kind == ItemKind::Tool;
    if is_affordable && may_call && engine.tools.in_play.contains(&id) { state.base.clone() } else { None }
}

/// The working reads that are likeliest to show what others wrote.
pub fn witnesses(engine: &Engine) -> Vec<Step> {
    let mut reads: Vec<Step> = engine.tools.ids().filter_map(|id| subject(engine, id)).collect();
    reads.retain(|step| step.tool.reads_only());
    let size = |step: &Step| step.arguments.as_ref().map_or(0, |arguments| json::nodes(arguments).len());
    reads.sort_by_key(|step| (size(step), !step.tool.purpose().lists));
    reads.truncate(WITNESSES);
    reads
}

/// Runs the experiment on the tool's working call, and confirms, shrinks and stores what it shows.
pub async fn try_on(engine: &mut Engine, experiment: &dyn Experiment, id: ToolId) -> Result<(), Halt> {
    let Some(call) = subject(engine, id).filter(|call| experiment.suits(&call.tool)) else { return Ok(()) };
    let mut setup = Setup { call, witnesses: witnesses(engine), attempt: 0 };
    if let Some(mut shown) = experiment.run(engine, &setup).await? {
        let is_repeated = repeats(engine, experiment, &mut setup).await?;
        if is_repeated {
            minimise(engine, experiment, &mut setup, &mut shown).await?;
        }
        if is_repeated || !shown.must_repeat {
            engine.tools[id].goes_alone = true;
            record(engine, &setup.call, shown, is_repeated).await?;
        }
    }
    confirm::pending(engine).await
}

/// Runs a stored finding's experiment. As in an audit, a fault that must repeat counts only if it does.
pub async fn replay(
    engine: &mut Engine,
    experiment: &dyn Experiment,
    mut setup: Setup,
) -> Result<Option<Candidate>, Halt> {
    let Some(shown) = experiment.run(engine, &setup).await? else { return Ok(None) };
    let counts = !shown.must_repeat || repeats(engine, experiment, &mut setup).await?;
    Ok(counts.then_some(shown.candidate))
}

async fn repeats(engine: &mut Engine, experiment: &dyn Experiment, setup: &mut Setup) -> Result<bool, Halt> {
    for _ in 0..experiment.method().repeats {
        setup.attempt += 1;
        if experiment.run(engine, setup).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Stores the fault with the calls that it needs.
pub async fn record(engine: &mut Engine, call: &Step, shown: Shown, is_repeated: bool) -> Result<(), Halt> {
    let script = with_needed_calls(engine, call, shown.witness.as_ref()).await?;
    let entry = engine.store.record(shown.candidate, Some(call.tool.clone()), script);
    (entry.witness, entry.repeated) = (shown.witness, is_repeated);
    Ok(())
}

async fn minimise(
    engine: &mut Engine,
    experiment: &dyn Experiment,
    setup: &mut Setup,
    shown: &mut Shown,
) -> Result<(), Halt> {
    let (tool, mut runs, mut halt) = (setup.call.tool.clone(), experiment.method().shrinks, None);
    let (Some(arguments), 1..) = (setup.call.arguments.clone(), runs) else { return Ok(()) };
    let still_shows = async |arguments: &Value| {
        let call = Step::sanitised(&engine.sanitiser, &tool, Some(arguments.clone()));
        if runs == 0
            || halt.is_some()
            || call.arguments.as_ref() != Some(arguments)
            || tool.violation(Some(arguments)).is_some()
        {
            return false;
        }
        (runs, setup.attempt) = (runs - 1, setup.attempt + 1);
        let smaller = Setup { call, witnesses: setup.witnesses.clone(), attempt: setup.attempt };
        match experiment.run(engine, &smaller).await {
            Ok(Some(again)) if again.candidate.cause == shown.candidate.cause => (*setup, *shown) = (smaller, again),
            Ok(_) => return false,
            Err(stopped) => halt = Some(stopped),
        }
        halt.is_none()
    };
    shrink(arguments, Depth::Fine, |_, _| false, still_shows).await;
    halt.map_or(Ok(()), Err)
}

/// A script of the step and only the calls whose ids it or its witness uses, if that works on a fresh instance.
async fn with_needed_calls(engine: &mut Engine, step: &Step, witness: Option<&Step>) -> Result<Vec<Step>, Halt> {
    let [full, short] =
        [Step::is_related, Step::depends_on].map(|needs| engine.prelude.script_for(step, witness, needs));
    if short.len() == full.len() || !engine.server.may_restart_for_state() {
        return Ok(full);
    }
    engine.restart().await?;
    let mut works = true;
    for call in short.iter().chain(witness) {
        works = works
            && engine.call(call, engine.limits.timeout).await?.is_some_and(|reply| reply.verdict == Verdict::Success);
    }
    engine.close(Stop::Now).await;
    Ok(if works { short } else { full })
}
