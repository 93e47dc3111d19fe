//! An audit: its parts, which outlive its phases so that a stopped run still has a report.

mod conformance;
mod consent;
pub mod dry_run;
mod error;
mod inventory;
mod launch;
mod leads;
mod load;
mod parallel;
mod phases;
mod plan;
pub mod recheck;
pub mod replay;
pub mod with_evals;
mod write_up;

use std::sync::Arc;
use std::time::Instant;

pub use error::{AuditError, NotStarted};
pub use plan::Plan;

use self::conformance::{Conformance, Passive};
use self::inventory::Inventory;
use self::launch::Launch;
use crate::catalog::Tool;
use crate::catalog::generate::Values;
use crate::catalog::safety::Sanitiser;
use crate::checks::registry;
use crate::engine::progress::Listener;
use crate::engine::{Connection, Engine, confirm};
use crate::evals::Traffic;
use crate::fuzz::{Inputs, Worker};
use crate::protocol::target::Target;
use crate::protocol::transport::Stop;
use crate::report::{Finding, Report};
use crate::sandbox::Scratch;
use crate::util::placeholders::Placeholders;
use crate::util::secrets::Secrets;

/// The engine, on a real server.
type Live = Engine<Connection<Passive>>;

pub struct Audit {
    pub engine: Live,
    pub inputs: Inputs,
    pub launch: Launch,
    pub inventory: Inventory,
    pub secrets: Secrets,
    pub target: Target,
    plan: Plan,
    conformance: Conformance,
    lints: Option<Vec<Finding>>,
    /// A parallel instance, while it runs.
    worker: Option<Worker<Connection<Passive>>>,
    load: Option<crate::load::Run>,
    notices: Vec<String>,
    /// Why the run stopped early.
    ended: Option<String>,
    began: Instant,
}

impl Audit {
    pub fn new(target: Target, plan: Plan, listener: Listener) -> Result<Self, AuditError> {
        let scratch = Arc::new(Scratch::new(plan.fixture.as_deref(), plan.seed)?);
        let (placeholders, secrets) = (scratch.placeholders.clone(), Secrets::of(&target));
        let values =
            Values::new(placeholders.clone(), secrets.clone(), plan.supplied.clone(), scratch.given().to_vec());
        let allows_costly = matches!(target, Target::Command(_)) || plan.scope.include_writes;
        let sanitiser = Sanitiser { placeholders, exposed: true, allows_costly, allowed: plan.supplied.clone() };
        let (launch, server) = Launch::new(&target, &plan, scratch)?;
        Ok(Self {
            engine: Engine::new(server, sanitiser, registry::observer(), plan.limits, plan.effort(), listener),
            inputs: Inputs { values, seed: plan.seed, completes: false, advisor: None },
            launch,
            inventory: Inventory::default(),
            secrets,
            target,
            plan,
            conformance: Conformance::default(),
            lints: None,
            worker: None,
            load: None,
            notices: Vec::new(),
            ended: None,
            began: Instant::now(),
        })
    }

    /// Connects and lists, and fails if a flag names what is not there. Calls nothing.
    pub async fn list(&mut self) -> Result<Vec<Arc<Tool>>, AuditError> {
        let started = self.launch.start(&mut self.engine).await;
        self.notices.extend(self.launch.notices());
        self.inventory.greeting = Some(started?);
        self.inventory.list(&mut self.engine, &mut self.inputs, &self.plan, &mut self.notices).await
    }

    /// The same, and then decides what may be called.
    pub async fn open(&mut self) -> Result<Vec<Arc<Tool>>, AuditError> {
        let offered = self.list().await?;
        consent::seek(&self.engine, &self.plan, &offered).await;
        inventory::give_policies(&mut self.engine, &self.plan, &offered);
        Ok(offered)
    }

    /// The whole audit. It may be dropped at any point; [`Self::finish`] still reports.
    pub async fn run(&mut self, traffic: Option<&Traffic>) -> Result<(), AuditError> {
        if let Err(error) = self.open().await {
            conformance::check_from_outside(self, &error).await;
            return Err(error);
        }
        load::check(self)?;
        phases::run(self, traffic).await
    }

    /// Ends the server and writes up what was found; `None` if no connection was made.
    pub async fn finish(mut self, interrupted: bool) -> Option<Report> {
        if interrupted {
            confirm::store_the_rest(&mut self.engine, false);
        }
        if let Some(worker) = &mut self.worker {
            worker.engine.close(Stop::Now).await;
        }
        parallel::take_back(&mut self);
        self.engine.close(Stop::Now).await;
        write_up::report(&mut self, interrupted).await
    }

    pub fn is_contained(&self) -> bool {
        self.launch.is_contained()
    }

    pub fn placeholders(&self) -> &Placeholders {
        &self.engine.sanitiser.placeholders
    }

    /// The text with no secret in it, and nothing that differs from run to run.
    pub fn presentable(&self, text: &str) -> String {
        self.secrets.redact(&self.placeholders().contract(&self.launch.moved_back(text)))
    }
}
