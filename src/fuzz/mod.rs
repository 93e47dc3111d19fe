//! Chooses the calls for each tool: first one that succeeds, then the experiments, then changes to that call.

mod advice;
mod batch;
mod case;
mod explore;
mod invented;
mod known_crash;
mod reach;
mod sequence;
#[cfg(test)]
mod tests;
mod worker;

use std::rc::Rc;

pub use explore::{FEWEST_CASES, MOST_CASES};
pub use worker::Worker;

use crate::catalog::generate::{Advisor, Values};
use crate::catalog::{ItemKind, Verb};
use crate::checks::experiments::wire;
use crate::checks::registry;
use crate::engine::progress::Progress;
use crate::engine::{Duty, Engine, Halt, ToolId, confirm, experiment};
use crate::protocol::transport::Stop;

const LAST_ATTEMPTS: usize = 12;

/// Where arguments come from.
#[derive(Clone)]
pub struct Inputs {
    pub values: Values,
    pub seed: u64,
    /// Whether the server completes arguments.
    pub completes: bool,
    pub advisor: Option<Rc<dyn Advisor>>,
}

/// Looks for a working call of each of these tools, and for nothing else.
pub async fn scout(engine: &mut Engine, inputs: &mut Inputs, tools: Vec<ToolId>) -> Result<(), Halt> {
    engine.duty = Duty::Ignore;
    let order = begin(engine, tools, 1);
    reach::all(engine, inputs, &order).await
}

/// Looks for a working call of each of these tools, and makes the experiments.
/// Returns the order in which to fuzz them.
pub async fn survey(engine: &mut Engine, inputs: &mut Inputs, tools: Vec<ToolId>) -> Result<Vec<ToolId>, Halt> {
    let mut order = begin(engine, tools, 2);
    reach::all(engine, inputs, &order).await?;
    advice::take(engine, inputs, &order).await?;
    if engine.server.has_written() && engine.server.may_restart_for_state() && !experiment::witnesses(engine).is_empty()
    {
        engine.restart().await?;
    }
    let mut on_each = Vec::new();
    for experiment in registry::experiments() {
        match experiment.search(engine, &order) {
            Some(search) => search.await?,
            None => on_each.push(experiment),
        }
    }
    // Readers go first, while the state is still small and plain.
    order.sort_by_key(|id| {
        let tool = &engine.tools[*id].tool;
        (!tool.reads_only(), tool.verb == Verb::Delete, tool.verb == Verb::Create)
    });
    for &id in &order {
        sequence::prepare(engine, id).await?;
        for experiment in &on_each {
            experiment::try_on(engine, *experiment, id).await?;
        }
        sequence::use_after_delete(engine, id).await?;
    }
    engine.tools.in_play.clone_from(&order);
    Ok(order)
}

/// Fuzzes these of the surveyed tools from their working calls, and ends the instance.
pub async fn fuzz(engine: &mut Engine, inputs: &mut Inputs, order: &[ToolId], probes_wire: bool) -> Result<(), Halt> {
    let tools = engine.tools.in_play.iter().filter(|id| engine.tools[**id].tool.kind == ItemKind::Tool).count();
    for (done, &id) in order.iter().enumerate() {
        engine.announce(Progress::Step(format!("fuzzing {}", engine.tools[id].tool.name)));
        sequence::shed_state(engine).await?;
        sequence::prepare(engine, id).await?;
        reach::one(engine, inputs, id, LAST_ATTEMPTS).await?;
        explore::explore(engine, inputs, id, tools, order.len() - done).await?;
        sequence::look_for_leaks(engine, id).await?;
        sequence::read_back(engine, id).await?;
    }
    sequence::try_others(engine, order).await?;
    if probes_wire {
        wire::probe(engine).await?;
    }
    // Buffered stdout is flushed only at exit, and a crash may follow the last reply.
    engine.server.linger(engine.effort.linger).await;
    engine.control().await;
    engine.close(Stop::Gently).await;
    confirm::pending(engine).await
}

fn begin(engine: &mut Engine, mut order: Vec<ToolId>, steps_each: usize) -> Vec<ToolId> {
    order.retain(|id| engine.tools[*id].is_active());
    order.sort_by_key(|id| engine.tools[*id].tool.verb);
    engine.tools.in_play.clone_from(&order);
    engine.announce(Progress::Planned { steps: order.len() * steps_each });
    order
}
