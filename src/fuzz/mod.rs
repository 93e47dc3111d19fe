//! Drives the fuzzing of a server's tools, and turns suspicions into findings.

mod advice;
mod apart;
mod batch;
mod budget;
mod confirm;
mod harness;
mod ledger;
mod obstacle;
mod overlap;
mod pace;
mod perform;
mod phases;
mod purity;
mod reach;
mod run;
mod sequence;
mod step;
mod wire;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use advice::{Advisor, Puzzle};
pub use apart::Apart;
pub use harness::{Halt, Harness, Limits, Suspect};
pub use ledger::Ledger;
pub use overlap::vary;
pub use perform::PerformError;
pub use phases::{FEWEST_CASES, MOST_CASES};
pub use run::ToolRun;
pub use step::{Step, record, resolve};

use crate::catalog::{Offering, Tool, Verb};
use crate::generate::{Rejection, Values};
use crate::json;
use crate::progress::Progress;
use crate::rules::{self, Observed, Suspicion, Verdict};
use crate::safety::Lane;
use crate::scorecard::Severity;
use crate::transport::Stop;

/// Below this `--cases`, or this many calls left, the experiments on state are left out.
const CASES_FOR_EXPERIMENTS: usize = 20;
const CALLS_FOR_EXPERIMENTS: usize = 400;
const SLOWEST_FOR_EXPERIMENTS: Duration = Duration::from_millis(700);
/// Experiments hold many replies at once.
const LARGEST_FOR_EXPERIMENTS: usize = 2 << 20;
const LEADS_PER_REJECTION: usize = 6;
const LAST_ATTEMPTS: usize = 12;

pub struct Fuzzer {
    pub harness: Harness,
    pub ledger: Ledger,
    pub runs: Vec<ToolRun>,
    pub values: Values,
    /// Whether the server completes arguments.
    pub completes: bool,
    pub advisor: Option<Rc<dyn Advisor>>,
    seed: u64,
    /// Calls per tool, if the user chose.
    cases: Option<usize>,
    /// Whether metered tools keep their allowance.
    pub caps_metered: bool,
    pub held_back: BTreeMap<String, usize>,
    /// The runs that the current instance may be asked about.
    in_play: Vec<usize>,
    duty: Duty,
    has_probed_wire: bool,
}

/// What a fuzzer does about a new suspicion.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    Confirm,
    /// Only working calls are wanted, so it is dropped.
    Scout,
    /// It runs beside another, so it stops at anything above a note.
    Assist,
}

impl Fuzzer {
    pub fn new(harness: Harness, values: Values, seed: u64, cases: Option<usize>) -> Self {
        Self {
            harness,
            ledger: Ledger::default(),
            runs: Vec::new(),
            values,
            completes: false,
            advisor: None,
            seed,
            cases,
            caps_metered: true,
            held_back: BTreeMap::new(),
            in_play: Vec::new(),
            duty: Duty::Confirm,
            has_probed_wire: false,
        }
    }

    /// A new run of the tool, with the lane's limits in force.
    pub fn admit(&mut self, tool: Arc<Tool>, lane: Lane) -> ToolRun {
        if lane == Lane::Metered {
            let allowance = if tool.offering == Offering::Tool { Lane::METERED_CALLS } else { Lane::METERED_READS };
            let allowance = allowance.saturating_sub(self.held_back.get(&tool.name).copied().unwrap_or_default());
            self.harness.budget.meter(&tool, self.caps_metered.then_some(allowance));
        }
        ToolRun::new(tool, lane)
    }

    /// Looks for a working call of each of these runs' tools, and for nothing else.
    pub async fn scout(&mut self, mut order: Vec<usize>) -> Result<(), Halt> {
        self.duty = Duty::Scout;
        self.begin(&mut order, 1);
        self.reach_all(&order).await
    }

    fn begin(&mut self, order: &mut Vec<usize>, phases: usize) {
        order.retain(|index| self.runs[*index].is_active());
        order.sort_by_key(|index| self.runs[*index].tool.verb);
        self.in_play.clone_from(order);
        self.has_probed_wire = false;
        self.harness.announce(Progress::Planned { steps: order.len() * phases });
    }

    /// Looks for a working call of each of these runs' tools, and makes the experiments on state.
    /// Returns the order in which to fuzz them.
    pub async fn survey(&mut self, mut order: Vec<usize>) -> Result<Vec<usize>, Halt> {
        self.begin(&mut order, 2);
        self.reach_all(&order).await?;
        self.take_advice(&order).await?;
        if self.harness.has_written() && self.harness.may_restart_for_state() && !self.witnesses().is_empty() {
            self.harness.restart().await?;
        }
        self.check_purity(&order).await?;
        // Readers go first, while the state is still small and plain.
        order.sort_by_key(|index| {
            (
                !self.runs[*index].tool.reads_only(),
                self.runs[*index].tool.verb == Verb::Delete,
                self.runs[*index].tool.verb == Verb::Create,
            )
        });
        for &index in &order {
            self.prepare(index).await?;
            self.check_overlap(index).await?;
            self.use_after_delete(index).await?;
        }
        self.in_play.clone_from(&order);
        Ok(order)
    }

    /// Fuzzes these of the surveyed tools from their working calls, and ends the instance.
    /// `linger` is how long the last calls' after-effects are waited for.
    pub async fn fuzz(&mut self, order: &[usize], linger: Duration) -> Result<(), Halt> {
        let tools = self.in_play.iter().filter(|index| self.runs[**index].tool.offering == Offering::Tool).count();
        for (done, &index) in order.iter().enumerate() {
            self.harness.announce(Progress::Step(format!("fuzzing {}", self.runs[index].tool.name)));
            self.harness.shed_state().await?;
            self.prepare(index).await?;
            self.reach(index, LAST_ATTEMPTS).await?;
            self.explore(index, tools, order.len() - done).await?;
            self.look_for_leaks(index).await?;
            self.read_back(index).await?;
        }
        self.try_others(order).await?;
        self.probe_wire().await?;
        // Buffered noise arrives last, and a crash may follow the last reply.
        self.harness.linger(linger).await;
        self.harness.control().await;
        self.harness.close(Stop::Gently).await;
        self.follow_up().await
    }

    /// Finds out, on fresh instances, which earlier calls each finding needs.
    pub async fn isolate(&mut self) -> Result<(), Halt> {
        for entry in self.ledger.unisolated() {
            confirm::isolate(&mut self.harness, self.ledger.entry(entry)).await?;
        }
        Ok(())
    }

    /// Whether the tool may be called many more times than its cases.
    fn is_worth_experiments(&self, index: usize) -> bool {
        let run = &self.runs[index];
        let has_calls = self.cases.is_none_or(|cases| cases >= CASES_FOR_EXPERIMENTS)
            && self.harness.budget.calls_left().is_none_or(|left| left >= CALLS_FOR_EXPERIMENTS);
        let tally = self.harness.tally(&run.tool);
        let is_light =
            tally.usual_success() < SLOWEST_FOR_EXPERIMENTS && tally.largest_success < LARGEST_FOR_EXPERIMENTS;
        has_calls
            && is_light
            && run.is_active()
            && run.is_unmetered()
            && run.tool.offering == Offering::Tool
            && self.in_play.contains(&index)
    }

    /// Makes the arguments harmless, and sends them unless they were sent before.
    /// Then learns from the reply, and follows up what the rules suspect.
    async fn try_case(&mut self, index: usize, arguments: Option<Value>) -> Result<Option<Observed>, Halt> {
        match self.new_step(index, arguments) {
            Some(step) => self.make(index, step).await,
            None => Ok(None),
        }
    }

    fn new_step(&mut self, index: usize, arguments: Option<Value>) -> Option<Step> {
        let run = &mut self.runs[index];
        let mut step = self.harness.guarded(&run.tool, arguments);
        if !run.is_active() || !self.harness.budget.can_spare(&run.tool) || !run.admit(&step) {
            return None;
        }
        step.arguments = step.arguments.map(|arguments| with_unique_name(run, arguments));
        Some(step)
    }

    async fn make(&mut self, index: usize, step: Step) -> Result<Option<Observed>, Halt> {
        let run = &self.runs[index];
        let (timeout, was_reached) = (self.harness.limits.timeout, run.base.is_some());
        let limit = run.patience(&step, timeout, self.harness.tally(&run.tool).slowest_success);
        let Some(observed) = self.harness.call_live(&step, limit).await? else { return Ok(None) };
        if self.runs[index].record(&step, &observed) {
            self.learn(index, &step, &observed, was_reached);
        }
        self.follow_up().await?;
        // An earlier call's late crash cut this one short, so it has not been judged yet.
        if observed.verdict == Verdict::Died && self.ledger.blames_only_others(&rules::CRASH, &step.tool) {
            self.harness.call_live(&step, timeout).await?;
            self.follow_up().await?;
        }
        if observed.verdict == Verdict::NoReply && limit < timeout {
            self.ledger.withdraw_unrepeated(&rules::HANG, &step.tool);
        }
        if observed.verdict == Verdict::Success {
            self.replace_deleted(&step).await?;
        }
        Ok(Some(observed))
    }

    /// A new kind of success gives values; a new kind of rejection gives calls to try.
    fn learn(&mut self, index: usize, step: &Step, observed: &Observed, was_reached: bool) {
        let (Some(arguments), Ok(schema)) = (&step.arguments, step.tool.input()) else { return };
        if observed.verdict == Verdict::Success && !was_reached {
            self.values.succeeded(&step.tool, arguments, step.yields.get().map_or(&[], Vec::as_slice));
            self.build_on(step);
            self.runs[index].example = [self.harness.setup_before(step), std::slice::from_ref(step)].concat();
        } else if was_reached && reach::is_rejection(observed) {
            let rejection =
                Rejection { tool: &step.tool, schema, arguments, text: &observed.text, message: &observed.message() };
            let repairs = rejection.repairs(&mut self.values).into_iter().take(LEADS_PER_REJECTION);
            self.runs[index].leads.extend(repairs.rev().map(|proposal| proposal.arguments));
        }
    }

    /// Confirms, shrinks and records each suspicion that is new.
    pub async fn follow_up(&mut self) -> Result<(), Halt> {
        let (mut outcome, is_wanted) = (Ok(()), self.duty != Duty::Scout);
        for suspect in self.harness.take_suspects().into_iter().filter(|_| is_wanted) {
            // Once no more calls can be made, the rest are recorded as seen once.
            let Some(entry) = self.ledger.admit(&suspect).filter(|_| outcome.is_ok()) else { continue };
            if suspect.suspicion.severity > Severity::Note {
                if self.duty == Duty::Assist {
                    return Err(Halt::NotAlone);
                }
                self.harness.be_alone().await;
            }
            let run =
                self.runs.iter().find(|run| suspect.step.as_ref().is_some_and(|step| step.tool.name == run.tool.name));
            let working = run.and_then(ToolRun::working_arguments).cloned();
            outcome = confirm::confirm(&mut self.harness, self.ledger.entry(entry), &suspect, working).await;
            self.announce(entry);
            self.ledger.settle(entry);
        }
        outcome
    }

    /// Records what was suspected when the run stopped. A server that stayed down has confirmed its crash.
    pub fn record_the_rest(&mut self, is_server_gone: bool) {
        for suspect in self.harness.take_suspects() {
            if let Some(entry) = self.ledger.admit(&suspect) {
                self.ledger.entry(entry).repeated = is_server_gone && suspect.suspicion.is_fatal();
            }
        }
    }

    fn announce(&mut self, entry: usize) {
        let entry = self.ledger.entry(entry);
        let (Suspicion { rule, severity, .. }, tool) =
            (&entry.suspicion, entry.tool.as_ref().map(|tool| tool.name.clone()));
        if *rule == &rules::HANG && entry.repeated {
            self.runs.iter_mut().filter(|run| tool.as_ref() == Some(&run.tool.name)).for_each(|run| run.hangs = true);
        }
        self.harness.announce(Progress::Found { rule: rule.id, severity: *severity, tool });
    }
}

/// Gives a case that leaves the tool's unique argument as it was a value that is not taken.
fn with_unique_name(run: &ToolRun, arguments: Value) -> Value {
    let renamed = || {
        let pointer = run.unique.as_deref()?;
        let taken = arguments
            .pointer(pointer)
            .filter(|value| Some(*value) == run.working_arguments().and_then(|working| working.pointer(pointer)))?;
        json::replaced(&arguments, pointer, overlap::vary(taken, 100 + run.cases)?.0)
    };
    renamed().unwrap_or(arguments)
}
