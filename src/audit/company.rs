//! Launches and a server's own work are most of an audit's time, so a contained server runs several times at once:
//! the fuzzer's instance, a second one with a share of the tools, and those of the conformance probes.
//!
//! If the others will not start, or meet a fault that company could cause, their work is done again alone.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::OptionFuture;
use serde_json::Value;
use tokio::sync::watch;

use super::Audit;
use crate::checks::conformance::{self, Bench, Monitor};
use crate::engine::progress::Progress;
use crate::fuzz::{Apart, Halt};
use crate::protocol::client::Revision;
use crate::report::{Area, Support};
use crate::sandbox::containment::Denials;

/// Conformance probes whose results are kept aside until they are known to stand.
struct EarlyProbes {
    bench: Bench,
    capabilities: Value,
    tries_others: bool,
    monitor: Monitor,
    support: BTreeMap<Revision, Support>,
    stands: bool,
}

impl EarlyProbes {
    async fn run(&mut self) {
        let Self { bench, capabilities, tries_others, monitor, support, stands } = self;
        let all_started = conformance::run(bench, monitor, capabilities, *tries_others, support).await;
        *stands = all_started && !monitor.has_grave_failure(bench.scored);
    }
}

impl Audit {
    /// Fuzzes the surveyed tools, in company where that is safe.
    pub(super) async fn fuzz(&mut self, mut order: Vec<usize>, linger: Duration) -> Result<(), Halt> {
        if !self.allows_company() {
            return self.fuzzer.fuzz(&order, linger).await;
        }
        // Ours is up first, so any port or lock is its own.
        self.fuzzer.harness.resume().await?;
        let mut probes = self.early_probes();
        self.apart = self.second_instance();
        order.retain(|index| !self.apart.as_ref().is_some_and(|apart| apart.takes(*index)));
        let (present, company) = watch::channel(());
        self.fuzzer.harness.company = Some(company);
        let others = async {
            let share = OptionFuture::from(self.apart.as_mut().map(|apart| Box::pin(apart.run(linger))));
            tokio::join!(share, OptionFuture::from(probes.as_mut().map(|probes| Box::pin(probes.run()))));
            drop(present);
        };
        let (fuzzed, ()) = tokio::join!(self.fuzzer.fuzz(&order, linger), others);
        probes.into_iter().for_each(|probes| self.take_probes(probes));
        let left = self.apart.take().map(|apart| self.fuzzer.take_back(apart)).unwrap_or_default();
        if fuzzed.is_err() || left.is_empty() {
            return fuzzed;
        }
        self.fuzzer.harness.announce(Progress::Planned { steps: left.len() });
        self.fuzzer.fuzz(&left, linger).await
    }

    fn allows_company(&self) -> bool {
        // `--max-calls` is shared out in turn, which running at once would leave to chance.
        self.is_contained() && self.plan.limits.max_calls.is_none() && self.runs(Area::Robustness)
    }

    fn second_instance(&mut self) -> Option<Apart> {
        let share = self.fuzzer.spare_share();
        if share.is_empty() {
            return None;
        }
        let denials = Denials::default();
        let (connector, twin) = self.twin("tools", denials.clone())?;
        Some(self.fuzzer.set_apart(share, connector, twin, denials))
    }

    fn early_probes(&mut self) -> Option<EarlyProbes> {
        let (connector, twin) = self.wants_probes().then(|| self.twin("probes", Denials::default()))??;
        Some(EarlyProbes {
            bench: Bench { is_alone: false, ..self.bench(connector, &twin)? },
            capabilities: self.greeting.as_ref()?.capabilities.clone(),
            tries_others: self.plan.revision.is_none(),
            monitor: Monitor::default(),
            support: self.support.clone(),
            stands: false,
        })
    }

    fn take_probes(&mut self, probes: EarlyProbes) {
        let harness = &mut self.fuzzer.harness;
        probes.bench.calls.iter().for_each(|(tool, calls)| harness.budget.add(tool, *calls));
        if probes.stands {
            harness.monitor.absorb(probes.monitor);
            (self.support, self.was_probed_early) = (probes.support, true);
        }
    }
}
