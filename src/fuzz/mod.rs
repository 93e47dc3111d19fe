//! Drives the fuzzing of a server's tools: which phase comes when, and for which tool.

mod advice;
mod apart;
mod batch;
mod budget;
mod case;
mod confirm;
mod follow_up;
mod harness;
mod invented;
mod known_crash;
mod lookups;
mod merge;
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
mod store;
mod wire;
mod write_up;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub use advice::{Advisor, Prompt};
pub use apart::Apart;
pub use harness::{Halt, Harness, Limits, Suspect};
pub use overlap::vary;
pub use perform::PerformError;
pub use phases::{FEWEST_CASES, MOST_CASES};
pub use run::ToolRun;
pub use step::{Step, record, resolve};
pub use store::FindingStore;

use crate::catalog::generate::Values;
use crate::catalog::safety::CallPolicy;
use crate::catalog::{ItemKind, Tool, Verb};
use crate::engine::progress::Progress;
use crate::protocol::transport::Stop;

/// Below this `--cases`, or this many calls left, the experiments on state are left out.
const CASES_FOR_EXPERIMENTS: usize = 20;
const CALLS_FOR_EXPERIMENTS: usize = 400;
const SLOWEST_FOR_EXPERIMENTS: Duration = Duration::from_millis(700);
/// Experiments hold many replies at once.
const LARGEST_FOR_EXPERIMENTS: usize = 2 << 20;
const LAST_ATTEMPTS: usize = 12;

pub struct Fuzzer {
    pub harness: Harness,
    pub store: FindingStore,
    pub runs: Vec<ToolRun>,
    pub values: Values,
    /// Whether the server completes arguments.
    pub completes: bool,
    pub advisor: Option<Rc<dyn Advisor>>,
    seed: u64,
    /// Calls per tool, if the user chose.
    cases: Option<usize>,
    /// Whether metered tools keep their allowance.
    pub caps_rate_limited: bool,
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
            store: FindingStore::default(),
            runs: Vec::new(),
            values,
            completes: false,
            advisor: None,
            seed,
            cases,
            caps_rate_limited: true,
            held_back: BTreeMap::new(),
            in_play: Vec::new(),
            duty: Duty::Confirm,
            has_probed_wire: false,
        }
    }

    /// A new run of the tool, with the lane's limits in force.
    pub fn admit(&mut self, tool: Arc<Tool>, policy: CallPolicy) -> ToolRun {
        if policy == CallPolicy::RateLimited {
            let allowance = if tool.item_kind == ItemKind::Tool {
                CallPolicy::RATE_LIMITED_CALLS
            } else {
                CallPolicy::RATE_LIMITED_READS
            };
            let allowance = allowance.saturating_sub(self.held_back.get(&tool.name).copied().unwrap_or_default());
            self.harness.budget.meter(&tool, self.caps_rate_limited.then_some(allowance));
        }
        ToolRun::new(tool, policy)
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
        let tools = self.in_play.iter().filter(|index| self.runs[**index].tool.item_kind == ItemKind::Tool).count();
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
            && run.is_unlimited()
            && run.tool.item_kind == ItemKind::Tool
            && self.in_play.contains(&index)
    }
}
