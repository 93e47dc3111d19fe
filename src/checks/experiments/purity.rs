//! The experiment behind `read-only-mutates`: read, call the tool, read again, with a control for what changes by
//! itself.

use std::path::Path;
use std::time::Duration;

use super::read;
use crate::catalog::Tool;
use crate::checks::rules::read_only_mutates as judge;
use crate::engine::experiment::{self, Experiment, Method, Pending, Setup, Shown};
use crate::engine::{Engine, Halt, Step, ToolId, confirm};

use crate::sandbox::{Change, ChangeKind};
use crate::util::json;

/// How often the change must appear after the call, and not after a wait of the same length.
const TRIALS: usize = 3;
/// How many reads that changed once are traced to the call that changed them. Each costs a launch.
const TRACED: usize = 2;
/// Milliseconds between calls. They are uneven, so that a clock is not mistaken for a counter.
const PAUSES: [u64; 3] = [0, 30, 0];

pub struct Purity;

impl Experiment for Purity {
    fn suits(&self, tool: &Tool) -> bool {
        tool.reads_only()
    }

    fn run<'a>(&'a self, engine: &'a mut Engine, setup: &'a Setup) -> Pending<'a, Option<Shown>> {
        Box::pin(async move {
            if let Some(witness) = setup.witnesses.first() {
                return changes_read(engine, &setup.call, witness).await;
            }
            let first = data_changed_by(engine, &setup.call).await?;
            match changes_files(engine, &setup.call, &first).await? {
                None => changes_itself(engine, &setup.call, None).await,
                shown => Ok(shown),
            }
        })
    }

    fn method(&self) -> Method {
        Method { compares_state: true, ..Method::USUAL }
    }

    fn search<'a>(&'a self, engine: &'a mut Engine, tools: &'a [ToolId]) -> Option<Pending<'a, ()>> {
        Some(Box::pin(search(engine, tools)))
    }
}

async fn search(engine: &mut Engine, tools: &[ToolId]) -> Result<(), Halt> {
    let mut readers: Vec<_> = tools.iter().filter_map(|id| Some((*id, experiment::subject(engine, *id)?))).collect();
    readers.retain(|(_, step)| step.tool.reads_only());
    let steps: Vec<&Step> = readers.iter().map(|(_, step)| step).collect();
    let mut found = one_time_changes(engine, &steps).await?;
    let mut watched = Vec::new();
    for witness in experiment::witnesses(engine).into_iter().filter(|step| !step.tool.purpose().reports_on_server) {
        let (first, second) = (read(engine, &witness).await?, read(engine, &witness).await?);
        watched.extend(first.filter(|first| Some(first) == second.as_ref()).map(|seen| (witness, seen)));
    }
    for (id, step) in &readers {
        if found.iter().any(|(known, _)| known.is_same(step)) {
            continue;
        }
        let first = data_among(engine, engine.tools[*id].first_changes.clone());
        let mut shown = changes_files(engine, step, &first).await?;
        for (witness, seen) in watched.iter_mut().filter(|(witness, _)| witness.tool.name != step.tool.name) {
            let Some(now) = read(engine, witness).await?.filter(|now| now != seen) else { continue };
            if shown.is_none() {
                shown = changes_read(engine, step, witness).await?;
            }
            *seen = read(engine, witness).await?.unwrap_or(now);
        }
        if shown.is_none() {
            shown = changes_itself(engine, step, steps.iter().copied().find(|other| other.tool.name != step.tool.name))
                .await?;
        }
        found.extend(shown.map(|shown| (step, shown)));
    }
    let causes: Vec<_> = found.iter().map(|(_, shown)| shown.candidate.cause.clone()).collect();
    for (step, shown) in found {
        // A change that every read-only tool makes is the server's own bookkeeping, so it is only a note.
        let alike = causes.iter().filter(|cause| **cause == shown.candidate.cause).count();
        let candidate = shown.candidate.note_if(readers.len() > 1 && alike == readers.len());
        experiment::record(engine, step, Shown { candidate, ..shown }, true).await?;
    }
    confirm::pending(engine).await
}

async fn data_changed_by(engine: &mut Engine, step: &Step) -> Result<Vec<Change>, Halt> {
    let observed = engine.call_watching_files(step).await?;
    Ok(data_among(engine, observed.map(|observed| observed.effects.files).unwrap_or_default()))
}

fn data_among(engine: &Engine, mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|change| engine.server.scratch.among_data(&change.path).is_some_and(judge::is_data));
    changes
}

/// `first` is what the tool's first calls changed. A change that is made only once may be lazy set-up.
async fn changes_files(engine: &mut Engine, step: &Step, first: &[Change]) -> Result<Option<Shown>, Halt> {
    let shown = |change, is_sure| Shown::new(judge::changed_file(&step.tool, change, is_sure), None);
    let changed = data_changed_by(engine, step).await?;
    if let Some(change) = changed.first() {
        return Ok(Some(shown(change, !data_changed_by(engine, step).await?.is_empty())));
    }
    let named = step.arguments.as_ref().map(json::strings).unwrap_or_default();
    let is_named = |change: &Change| {
        named.iter().any(|path| Path::new(path).is_file() && change.path.to_string_lossy().starts_with(path))
    };
    Ok(first.first().map(|change| shown(change, change.kind == ChangeKind::Deleted || is_named(change))))
}

/// Finds changes that happen only once, such as marking a message as read, which the search for working calls has
/// already triggered.
/// The readers run on fresh instances in both orders, so that in one order the affected read comes before the call that
/// changes it.
async fn one_time_changes<'a>(engine: &mut Engine, readers: &[&'a Step]) -> Result<Vec<(&'a Step, Shown)>, Halt> {
    let mut changed: Vec<&Step> = Vec::new();
    for order in [readers.to_vec(), readers.iter().rev().copied().collect()] {
        if readers.len() < 2 || !engine.server.may_restart_for_state() {
            break;
        }
        for step in changed_by_a_round(engine, &order).await? {
            changed.extend(changed.iter().all(|known| !known.is_same(step)).then_some(step));
        }
    }
    let mut found = Vec::new();
    for witness in changed.into_iter().take(TRACED) {
        let is_new = |step: &&Step| !found.iter().any(|(known, _): &(&Step, Shown)| known.is_same(step));
        let Some(step) = first_to_change(engine, witness, readers).await?.filter(is_new) else { continue };
        found.extend(changes_read(engine, step, witness).await?.map(|shown| (step, shown)));
    }
    Ok(found)
}

/// The reads that give one steady answer at first, and another once all have been called.
async fn changed_by_a_round<'a>(engine: &mut Engine, order: &[&'a Step]) -> Result<Vec<&'a Step>, Halt> {
    if !engine.server.is_untouched() {
        engine.restart().await?;
    }
    let (mut at_first, mut changed) = (Vec::new(), Vec::new());
    for step in order {
        at_first.push(read(engine, step).await?);
    }
    for (step, first) in order.iter().zip(at_first).filter(|(step, _)| !step.tool.purpose().reports_on_server) {
        let now = read(engine, step).await?;
        if first.is_some() && now.is_some() && now != first && now == read(engine, step).await? {
            changed.push(*step);
        }
    }
    Ok(changed)
}

async fn first_to_change<'a>(
    engine: &mut Engine,
    witness: &Step,
    readers: &[&'a Step],
) -> Result<Option<&'a Step>, Halt> {
    engine.restart().await?;
    let before = read(engine, witness).await?;
    for step in readers.iter().filter(|step| !step.is_same(witness)) {
        read(engine, step).await?;
        if read(engine, witness).await? != before {
            return Ok(Some(step));
        }
    }
    Ok(None)
}

async fn changes_read(engine: &mut Engine, step: &Step, witness: &Step) -> Result<Option<Shown>, Halt> {
    let mut seen = None;
    for _ in 0..TRIALS {
        seen = trial(engine, step, witness).await?;
        // Marking something as read changes it only once, so that needs a fresh start.
        if seen.is_none() && !engine.server.is_remote() {
            engine.restart().await?;
            seen = trial(engine, step, witness).await?;
        }
        if seen.is_none() {
            break;
        }
    }
    Ok(seen)
}

async fn trial(engine: &mut Engine, step: &Step, witness: &Step) -> Result<Option<Shown>, Halt> {
    let control = read(engine, witness).await?;
    tokio::time::sleep(engine.budget.tally(&step.tool).slowest_success * 2).await;
    let Some(before) = read(engine, witness).await?.filter(|before| Some(before) == control.as_ref()) else {
        return Ok(None);
    };
    read(engine, step).await?;
    let after = read(engine, witness).await?;
    let is_stable = after == read(engine, witness).await?;
    Ok(after.filter(|after| is_stable && *after != before).map(|after| {
        Shown::new(judge::changed_read(&step.tool, &witness.tool, &before, &after), Some(witness.clone()))
    }))
}

/// `other` is called in between, so that a count of all requests does not move in constant steps.
async fn changes_itself(engine: &mut Engine, step: &Step, other: Option<&Step>) -> Result<Option<Shown>, Halt> {
    let mut replies: Vec<String> =
        [read(engine, step).await?, read(engine, step).await?].into_iter().flatten().collect();
    for pause in PAUSES.iter().chain(&PAUSES) {
        if judge::constant_step(&replies).is_none() {
            return Ok(None);
        }
        if let Some(other) = other
            && *pause > 0
        {
            read(engine, other).await?;
        }
        tokio::time::sleep(Duration::from_millis(*pause)).await;
        replies.push(read(engine, step).await?.unwrap_or_default());
    }
    Ok(judge::constant_step(&replies).map(|moved| Shown::new(judge::changed_itself(&step.tool, &replies, moved), None)))
}
