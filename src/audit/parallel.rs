//! Launches and a server's own work are most of an audit's time, so a contained server runs several times at once:
//! the first instance, a worker with half of the tools, and those of the conformance probes.
//!
//! If the others will not start, or meet a fault that sharing the machine could cause, their work is done again alone.

use std::collections::BTreeMap;

use futures_util::future::OptionFuture;
use serde_json::Value;
use tokio::sync::watch;

use super::Audit;
use super::conformance::{are_probes_due, bench};
use crate::checks::conformance::{self, Bench, Monitor};
use crate::engine::progress::Progress;
use crate::engine::{Halt, ToolId};
use crate::fuzz::{self, Worker};
use crate::protocol::client::Revision;
use crate::report::Support;

/// Conformance probes whose results are held back until it is clear that running in parallel did not affect them.
struct EarlyProbes {
    bench: Bench,
    capabilities: Value,
    tries_others: bool,
    monitor: Monitor,
    support: BTreeMap<Revision, Support>,
    stands: bool,
}

impl EarlyProbes {
    fn new(audit: &mut Audit) -> Option<Self> {
        let server = are_probes_due(audit).then(|| audit.launch.parallel(&audit.engine, "probes"))??;
        Some(Self {
            bench: Bench { is_alone: false, ..bench(audit, &server)? },
            capabilities: audit.inventory.capabilities().clone(),
            tries_others: audit.plan.revision.is_none(),
            monitor: Monitor::default(),
            support: audit.conformance.support.clone(),
            stands: false,
        })
    }

    fn hand_back(self, Audit { engine, conformance, .. }: &mut Audit) {
        self.bench.calls.iter().for_each(|(tool, calls)| engine.budget.add(tool, *calls));
        if self.stands {
            engine.server.session.tap.monitor.absorb(self.monitor);
            (conformance.support, conformance.was_probed) = (self.support, true);
        }
    }

    async fn run(&mut self) {
        let Self { bench, capabilities, tries_others, monitor, support, stands } = self;
        let all_started = conformance::run(bench, monitor, capabilities, *tries_others, support).await;
        *stands = all_started && !monitor.has_grave_failure(bench.scored);
    }
}

/// Fuzzes the surveyed tools, beside parallel instances where that is safe.
pub async fn fuzz(audit: &mut Audit, mut order: Vec<ToolId>) -> Result<(), Halt> {
    if !audit.is_contained() || !audit.plan.is_parallel() {
        return fuzz::fuzz(&mut audit.engine, &mut audit.inputs, &order, true).await;
    }
    // The first instance is up before the others, so any port or lock is its own.
    audit.engine.resume().await?;
    let mut probes = EarlyProbes::new(audit);
    let Audit { engine, inputs, launch, worker, .. } = audit;
    *worker = Worker::new(engine, inputs, || launch.parallel(engine, "tools"));
    order.retain(|id| !worker.as_ref().is_some_and(|worker| worker.share.contains(id)));
    let (running, parallel) = watch::channel(());
    engine.server.parallel = Some(parallel);
    let others = async {
        let share = OptionFuture::from(worker.as_mut().map(|worker| Box::pin(worker.run())));
        tokio::join!(share, OptionFuture::from(probes.as_mut().map(|probes| Box::pin(probes.run()))));
        drop(running);
    };
    let (fuzzed, ()) = tokio::join!(fuzz::fuzz(engine, inputs, &order, true), others);
    probes.into_iter().for_each(|probes| probes.hand_back(audit));
    let left = take_back(audit);
    if fuzzed.is_err() || left.is_empty() {
        return fuzzed;
    }
    audit.engine.announce(Progress::Planned { steps: left.len() });
    fuzz::fuzz(&mut audit.engine, &mut audit.inputs, &left, false).await
}

/// Takes over the worker's results, if there is one. Returns the tools that are still to be fuzzed.
pub fn take_back(Audit { engine, worker, .. }: &mut Audit) -> Vec<ToolId> {
    let Some((left, session)) = worker.take().map(|worker| worker.hand_back(engine)) else { return Vec::new() };
    session.into_iter().for_each(|session| engine.server.session.tap.monitor.absorb(session.tap.monitor));
    left
}
