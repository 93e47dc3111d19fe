//! Half of the tools, fuzzed on a parallel instance while the first has the rest.
//!
//! A worker can only show that a tool is clean. If it meets anything above a note, or will not start, its work is
//! dropped and the first instance makes the same calls alone, so that no finding can be blamed on sharing the machine.

use super::Inputs;
use crate::catalog::ItemKind;
use crate::catalog::safety::CallPolicy;
use crate::engine::{Engine, Server, Session, ToolId};
use crate::protocol::transport::Stop;

/// With fewer tools than this, another launch costs more time than it saves.
const FEWEST_TOOLS: usize = 6;

pub struct Worker<S> {
    pub share: Vec<ToolId>,
    pub engine: Engine<S>,
    inputs: Inputs,
    is_clean: bool,
}

impl<S: Session + 'static> Worker<S> {
    /// Takes every other tool that works and has shown no fault; `None` if they are too few.
    /// The split does not depend on timing or on the machine, so a seed still gives the same calls.
    pub fn new(first: &Engine<S>, inputs: &Inputs, server: impl FnOnce() -> Option<Server<S>>) -> Option<Self> {
        let can_move = |id: &ToolId| {
            let state = &first.tools[*id];
            state.tool.kind == ItemKind::Tool
                && state.policy == CallPolicy::Contained
                && state.base.is_some()
                && !state.has_brought_server_down()
                && !first.store.faults(&state.tool)
        };
        let movable: Vec<ToolId> = first.tools.in_play.iter().copied().filter(can_move).collect();
        if movable.len() < FEWEST_TOOLS || !first.effort.worker {
            return None;
        }
        let inputs = Inputs { completes: false, advisor: None, ..inputs.clone() };
        Some(Self {
            share: movable.into_iter().step_by(2).collect(),
            engine: first.fork(server()?),
            inputs,
            is_clean: false,
        })
    }

    pub async fn run(&mut self) {
        self.is_clean = super::fuzz(&mut self.engine, &mut self.inputs, &self.share, false).await.is_ok();
        self.engine.close(Stop::Now).await;
    }

    /// Adds its calls to the first engine's count, and its results too if it found no fault. Returns the tools still
    /// to be fuzzed, and its session if its results were kept.
    pub fn hand_back(self, first: &mut Engine<S>) -> (Vec<ToolId>, Option<S>) {
        let Engine { budget, store, mut tools, server, .. } = self.engine;
        first.budget.absorb(&budget);
        if !self.is_clean {
            return (self.share, None);
        }
        // A tool that never succeeded here, perhaps because the first instance held a lock, must be fuzzed again.
        let (done, left): (Vec<_>, Vec<_>) =
            self.share.into_iter().partition(|id| budget.tally(&tools[*id].tool).successes > 0);
        done.into_iter().for_each(|id| std::mem::swap(&mut first.tools[id], &mut tools[id]));
        first.store.absorb(store);
        (left, Some(server.session))
    }
}
