//! Sequences of calls: restoring a tool's working call, using what was deleted, and repeating a call to find leaks.

use std::time::{Duration, Instant};

use crate::catalog::{Role, Verb};
use crate::engine::experiment::{subject, witnesses};
use crate::engine::{Engine, Halt, Step, ToolId, confirm, vary};
use crate::util::json;

/// Successes after which a leak of one handle or connection per call has usually shown.
const LEAK_CALLS: usize = 70;
const LEAK_TIME: Duration = Duration::from_secs(2);
const USES_AFTER_DELETE: usize = 16;
const WRITES_PER_PRELUDE: usize = 40;
const WRITES_PER_INSTANCE: usize = 800;

/// Hundreds of writes make every later call slow, so the next tool gets newly created objects, or a new process.
pub async fn shed_state(engine: &mut Engine) -> Result<(), Halt> {
    let Some(instance) = &engine.server.instance else { return Ok(()) };
    if instance.writes > WRITES_PER_INSTANCE && engine.server.may_restart_for_state() {
        engine.restart().await?;
    } else if instance.writes_since_prelude > WRITES_PER_PRELUDE && !engine.server.is_remote() {
        engine.replay_prelude().await?;
    }
    Ok(())
}

/// Other tools may have undone the state that this one needs. Rebuilds it, trying the cheapest way first.
pub async fn prepare(engine: &mut Engine, id: ToolId) -> Result<(), Halt> {
    let Some(base) = subject(engine, id) else { return Ok(()) };
    if !engine.server.has_written() || works(engine, &base).await? {
        return Ok(());
    }
    if base.tool.verb == Verb::Create {
        return find_unique_argument(engine, id, &base).await;
    }
    engine.replay_prelude().await?;
    if !works(engine, &base).await? && engine.server.may_restart_for_state() {
        engine.restart().await?;
    }
    Ok(())
}

async fn works(engine: &mut Engine, step: &Step) -> Result<bool, Halt> {
    let works = engine.succeed(step).await?.is_some();
    confirm::pending(engine).await?;
    if works {
        replace_deleted(engine, step).await?;
    }
    Ok(works)
}

/// A tool that refuses to make the same thing twice needs a new name for each case.
async fn find_unique_argument(engine: &mut Engine, id: ToolId, base: &Step) -> Result<(), Halt> {
    let Some(arguments) = &base.arguments else { return Ok(()) };
    let names = json::nodes(arguments)
        .into_iter()
        .filter(|(pointer, value)| value.is_string() && matches!(base.tool.role(pointer), Role::Plain | Role::Path));
    for (pointer, value) in names.take(3) {
        let renamed = vary(value, 0).and_then(|(value, _)| json::replaced(arguments, &pointer, value));
        let step = Step::sanitised(&engine.sanitiser, &base.tool, renamed);
        if works(engine, &step).await? {
            engine.tools[id].unique = Some(pointer);
            break;
        }
    }
    Ok(())
}

/// After a delete has succeeded, makes the thing again so that the next case has something to delete.
pub async fn replace_deleted(engine: &mut Engine, step: &Step) -> Result<(), Halt> {
    if step.tool.verb == Verb::Delete && !step.tool.reads_only() {
        let makers = engine.prelude.steps.iter().filter(|maker| !maker.tool.reads_only() && step.is_related(maker));
        for maker in makers.take(2).cloned().collect::<Vec<_>>() {
            engine.succeed(&maker).await?;
        }
    }
    Ok(())
}

/// What a writer has stored may break the tools that read it.
pub async fn read_back(engine: &mut Engine, id: ToolId) -> Result<(), Halt> {
    if subject(engine, id).is_some_and(|base| !base.tool.reads_only()) {
        for witness in witnesses(engine) {
            engine.succeed(&witness).await?;
            confirm::pending(engine).await?;
        }
    }
    Ok(())
}

/// Checks that data stored on this instance does not break the tools that were fuzzed on the other one.
pub async fn try_others(engine: &mut Engine, own: &[ToolId]) -> Result<(), Halt> {
    for id in engine.tools.in_play.clone().into_iter().filter(|id| !own.contains(id)) {
        if engine.server.has_written()
            && !engine.tools[id].has_brought_server_down()
            && let Some(base) = subject(engine, id)
        {
            works(engine, &base).await?;
        }
    }
    Ok(())
}

/// Create, delete, then every call that names the deleted thing, the delete included.
pub async fn use_after_delete(engine: &mut Engine, id: ToolId) -> Result<(), Halt> {
    let Some(delete) = subject(engine, id).filter(|base| base.tool.verb == Verb::Delete) else { return Ok(()) };
    let others = engine.tools.ids().filter_map(|other| subject(engine, other));
    let mut uses: Vec<Step> = others.filter(|other| !other.is_same(&delete)).collect();
    // A create may bring the thing back, so those come last.
    uses.sort_by_key(|other| (!delete.is_related(other), other.tool.verb == Verb::Create));
    uses.truncate(USES_AFTER_DELETE);
    engine.resume().await?;
    replace_deleted(engine, &delete).await?;
    let mut launches = engine.server.launches;
    for step in [&delete, &delete].into_iter().chain(&uses) {
        // A restart has undone the delete.
        if launches != engine.server.launches {
            launches = engine.server.launches;
            engine.succeed(&delete).await?;
        }
        engine.succeed(step).await?;
        confirm::pending(engine).await?;
    }
    replace_deleted(engine, &delete).await
}

/// Repeats the working call of a tool that has had few successes.
pub async fn look_for_leaks(engine: &mut Engine, id: ToolId) -> Result<(), Halt> {
    let (Some(base), true) = (subject(engine, id), engine.effort.leak_checks) else { return Ok(()) };
    let began = Instant::now();
    while engine.server.successes_since_launch(&base.tool.name) < LEAK_CALLS
        && began.elapsed() < LEAK_TIME
        && works(engine, &base).await?
    {}
    Ok(())
}
