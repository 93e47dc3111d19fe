//! A share of the tools, fuzzed on a second contained instance while the first has the rest.
//!
//! The second instance only ever clears tools. If it meets anything above a note, or will not start, its work is
//! dropped and the first makes the same calls alone, so that every finding has one server behind it.

use std::sync::Arc;
use std::time::Duration;

use super::{Duty, Fuzzer};
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::protocol::client::Connector;
use crate::protocol::transport::Stop;
use crate::sandbox::Scratch;
use crate::sandbox::containment::Denials;

/// With fewer, another launch costs more than it saves.
const FEWEST_TOOLS: usize = 6;

pub struct Apart {
    fuzzer: Fuzzer,
    share: Vec<usize>,
    is_cleared: bool,
}

impl Apart {
    pub fn takes(&self, index: usize) -> bool {
        self.share.contains(&index)
    }

    pub async fn run(&mut self, linger: Duration) {
        self.is_cleared = self.fuzzer.fuzz(&self.share, linger).await.is_ok();
        self.close().await;
    }

    pub async fn close(&mut self) {
        self.fuzzer.harness.close(Stop::Now).await;
    }
}

impl Fuzzer {
    /// Every other tool that works and has shown no fault. No clock or count of cores decides, so a seed still gives
    /// the same calls. Empty if the user has set the number of calls, which a dropped share would exceed.
    pub fn spare_share(&self) -> Vec<usize> {
        let can_move = |index: &usize| {
            let run = &self.runs[*index];
            run.tool.item_kind == ItemKind::Tool
                && run.policy == CallPolicy::Contained
                && run.base.is_some()
                && !run.has_brought_server_down()
                && !self.store.faults(&run.tool)
        };
        let movable: Vec<usize> = self.in_play.iter().copied().filter(can_move).collect();
        let is_worth_it = movable.len() >= FEWEST_TOOLS && self.cases.is_none();
        movable.into_iter().step_by(2).filter(|_| is_worth_it).collect()
    }

    pub fn set_apart(&self, share: Vec<usize>, connector: Connector, twin: Arc<Scratch>, denials: Denials) -> Apart {
        let fuzzer = Self {
            store: self.store.fork(),
            runs: self.runs.clone(),
            in_play: self.in_play.clone(),
            duty: Duty::Assist,
            has_probed_wire: true,
            ..Self::new(self.harness.fork(connector, twin, denials), self.values.clone(), self.seed, self.cases)
        };
        Apart { fuzzer, share, is_cleared: false }
    }

    /// Counts the other instance's calls, and keeps its work if that stands. Returns the tools still to be fuzzed.
    pub fn take_back(&mut self, Apart { fuzzer: mut other, share, is_cleared }: Apart) -> Vec<usize> {
        self.harness.budget.absorb(&other.harness.budget);
        if !is_cleared {
            return share;
        }
        // A tool that never worked there, as behind a lock of the first instance's, was fuzzed only at the door.
        let (done, left): (Vec<_>, Vec<_>) =
            share.into_iter().partition(|index| other.harness.tally(&self.runs[*index].tool).successes > 0);
        done.into_iter().for_each(|index| std::mem::swap(&mut self.runs[index], &mut other.runs[index]));
        self.store.absorb(other.store);
        self.harness.monitor.absorb(other.harness.monitor);
        left
    }
}
