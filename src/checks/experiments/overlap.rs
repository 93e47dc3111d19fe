//! The experiment behind `concurrency`: the same kind of calls one by one, all at once, and one by one again.

use std::sync::Arc;

use serde_json::Value;

use super::read;
use crate::catalog::{Role, Tool, Verb};
use crate::checks::rules::concurrency as judge;
use crate::checks::rules::read_only_mutates::{constant_step, steady};
use crate::engine::experiment::{Experiment, Method, Pending, Setup, Shown};
use crate::engine::{Candidate, Engine, Halt, Observed, Step, Verdict, vary};
use crate::util::json;

const WIDTH: usize = 5;
/// More than any one run uses, so that no two runs use the same name.
const VARIANTS_PER_RUN: usize = 100;

/// Makes calls that are alike but can be told apart.
struct Variants {
    base: Step,
    /// The argument that is varied, if any can be.
    slot: Option<String>,
    made: usize,
}

/// A variant, and the text that only it sent.
type Marked = (Step, Option<String>);

impl Variants {
    fn next(&mut self) -> Marked {
        self.made += 1;
        let varied = self.slot.as_ref().zip(self.base.arguments.as_ref()).and_then(|(slot, arguments)| {
            let (value, mark) = vary(arguments.pointer(slot)?, self.made)?;
            Some((json::replaced(arguments, slot, value)?, mark))
        });
        varied.map_or((Step::new(&self.base.tool, self.base.arguments.clone()), None), |(arguments, mark)| {
            (Step::new(&self.base.tool, Some(arguments)), mark)
        })
    }

    fn round(&mut self) -> Vec<Marked> {
        (0..WIDTH).map(|_| self.next()).collect()
    }
}

pub struct Overlap;

impl Experiment for Overlap {
    fn suits(&self, tool: &Tool) -> bool {
        tool.verb != Verb::Delete
    }

    fn run<'a>(&'a self, engine: &'a mut Engine, setup: &'a Setup) -> Pending<'a, Option<Shown>> {
        Box::pin(async move {
            // Do not restore files between calls: a move would then succeed one by one but fail when overlapped.
            let repairs = std::mem::replace(&mut engine.server.repairs, false);
            let shown = race(engine, setup).await;
            engine.server.repairs = repairs;
            engine.server.repair();
            shown
        })
    }

    /// A race shows only now and then, so a smaller call that does not show it proves nothing.
    fn method(&self) -> Method {
        Method { repeats: 4, shrinks: 0, successes: 2 * WIDTH, compares_state: false }
    }
}

async fn variants_of(engine: &mut Engine, setup: &Setup) -> Result<Variants, Halt> {
    let (base, made) = (&setup.call, setup.attempt * VARIANTS_PER_RUN);
    let nodes = base.arguments.as_ref().map(json::nodes).unwrap_or_default();
    let can_vary = |(pointer, value): &(String, &Value)| {
        vary(value, 0).is_some() && matches!(base.tool.role(pointer), Role::Plain | Role::Path | Role::Size)
    };
    let mut slots: Vec<_> = nodes.into_iter().filter(can_vary).collect();
    slots.sort_by_key(|(_, value)| !value.is_string());
    for (slot, _) in slots.into_iter().take(3) {
        let mut variants = Variants { base: base.clone(), slot: Some(slot), made };
        let (step, _) = variants.next();
        let is_fair = base.tool.violation(step.arguments.as_ref()).is_none()
            && Step::sanitised(&engine.sanitiser, &base.tool, step.arguments.clone()).is_same(&step);
        if is_fair && read(engine, &step).await?.is_some() {
            return Ok(variants);
        }
    }
    Ok(Variants { base: base.clone(), slot: None, made })
}

/// Each call's reply, if all succeed.
async fn one_by_one(engine: &mut Engine, round: &[Marked]) -> Result<Option<Vec<String>>, Halt> {
    let mut replies = Vec::new();
    for (step, _) in round {
        let Some(reply) = read(engine, step).await? else { return Ok(None) };
        replies.push(reply);
    }
    Ok(Some(replies))
}

async fn race(engine: &mut Engine, setup: &Setup) -> Result<Option<Shown>, Halt> {
    let (variants, witnesses) = (&mut variants_of(engine, setup).await?, &setup.witnesses);
    let calm = variants.round();
    let Some(due) = one_by_one(engine, &calm).await? else { return Ok(None) };
    if variants.base.tool.reads_only() {
        return overlap(engine, variants, calm, due, witnesses).await;
    }
    let mut readers = Vec::new();
    for witness in witnesses {
        readers.extend(read(engine, witness).await?.map(|_| witness.clone()));
    }
    let earlier = engine.observer.take();
    let found = overlap_writes(engine, variants, calm, due, &readers).await;
    // Drop the candidates raised meanwhile: they may come from data that the overlap damaged, and would not repeat
    // alone.
    engine.observer.pending = earlier;
    found
}

/// Overlaps writes. If that damages the server's data, restarts it clean, unless it is remote.
async fn overlap_writes(
    engine: &mut Engine,
    variants: &mut Variants,
    calm: Vec<Marked>,
    due: Vec<String>,
    readers: &[Step],
) -> Result<Option<Shown>, Halt> {
    let found = overlap(engine, variants, calm, due, readers).await?;
    let failing = first_to_fail(engine, variants, readers).await?;
    if engine.server.is_remote() || (found.is_none() && failing.is_none()) {
        return Ok(found);
    }
    engine.restart().await?;
    let (Some(failing), None) = (failing, &found) else { return Ok(found) };
    // The control: as many calls, one by one, on a clean copy.
    let control: Vec<_> = (0..3).flat_map(|_| variants.round()).collect();
    let is_calm =
        one_by_one(engine, &control).await?.is_some() && first_to_fail(engine, variants, readers).await?.is_none();
    engine.restart().await?;
    let witness = failing.tool.reads_only().then(|| failing.clone());
    // It must repeat, since a single failure may be a quota that earlier calls had used up.
    Ok(is_calm.then(|| Shown { candidate: judge::broke(WIDTH, &failing.tool.name), witness, must_repeat: true }))
}

/// The first call to fail, among the reads that worked before and one more write.
async fn first_to_fail(engine: &mut Engine, variants: &mut Variants, readers: &[Step]) -> Result<Option<Step>, Halt> {
    for step in readers.iter().cloned().chain([variants.next().0]) {
        let reply = engine.call_live(&step, engine.limits.timeout).await?;
        if reply.is_some_and(|reply| !judge::is_excused(&reply)) {
            return Ok(Some(step));
        }
    }
    Ok(None)
}

/// `calm` are the calls that were made one by one, and `due` are their replies.
async fn overlap(
    engine: &mut Engine,
    variants: &mut Variants,
    calm: Vec<Marked>,
    due: Vec<String>,
    witnesses: &[Step],
) -> Result<Option<Shown>, Halt> {
    let reads = variants.base.tool.reads_only();
    // A read can be repeated as it is; a write needs new names.
    let round = if reads { calm.clone() } else { variants.round() };
    let (replies, _) =
        engine.call_at_once(&round.iter().map(|(step, _)| Arc::new(step.clone())).collect::<Vec<_>>()).await?;
    let mut found = judge::failed(&replies).map(|candidate| Shown::new(candidate, None));
    let has_failed = found.is_some();
    if !has_failed && replies.len() == WIDTH && replies.iter().all(|reply| reply.verdict == Verdict::Success) {
        found = mixed_up(&calm, &due, &round, &replies, reads).map(|candidate| Shown::new(candidate, None));
        if found.is_none() && !reads {
            found = lost_writes(engine, &calm, &round, witnesses).await?;
        }
    }
    let Some(shown) = found else { return Ok(None) };
    // The control: a quota, a full page or a changing answer would show without any overlap too.
    let control = if reads { calm } else { variants.round() };
    let is_calm = match (one_by_one(engine, &control).await?, &shown.witness) {
        (None, _) => false,
        (Some(_), Some(witness)) => read(engine, witness).await?.is_some_and(|seen| marks_in(&seen, &control) == WIDTH),
        (Some(again), None) => !reads || has_failed || again == due,
    };
    Ok(is_calm.then_some(shown))
}

async fn lost_writes(
    engine: &mut Engine,
    calm: &[Marked],
    round: &[Marked],
    witnesses: &[Step],
) -> Result<Option<Shown>, Halt> {
    if calm.iter().any(|(_, mark)| mark.is_none()) {
        return Ok(None);
    }
    for witness in witnesses {
        let Some(seen) = read(engine, witness).await?.filter(|seen| marks_in(seen, calm) == WIDTH) else { continue };
        let kept = marks_in(&seen, round);
        return Ok(
            (kept < WIDTH).then(|| Shown::new(judge::lost(kept, WIDTH, &witness.tool.name), Some(witness.clone())))
        );
    }
    Ok(None)
}

fn marks_in(text: &str, round: &[Marked]) -> usize {
    round.iter().filter(|(_, mark)| mark.as_ref().is_some_and(|mark| text.contains(mark))).count()
}

fn mixed_up(calm: &[Marked], due: &[String], round: &[Marked], replies: &[Observed], reads: bool) -> Option<Candidate> {
    let texts: Vec<String> = replies.iter().map(|reply| steady(&reply.content())).collect();
    let has_own_mark = |text: &str, marked: &Marked| marks_in(text, std::slice::from_ref(marked)) == 1;
    let echoes = calm.iter().zip(due).all(|(marked, text)| has_own_mark(text, marked));
    for (index, text) in texts.iter().enumerate() {
        let is_anothers = (reads && *text != due[index] && due.contains(text))
            || (echoes && !has_own_mark(text, &round[index]) && marks_in(text, round) > 0);
        if is_anothers {
            return Some(judge::mixed(&replies[index], &due[index]));
        }
    }
    // A counter that gives two calls the same number has lost one of them.
    let distinct = texts.iter().collect::<std::collections::HashSet<_>>().len();
    let counts = !reads && calm.windows(2).all(|pair| pair[0].0.is_same(&pair[1].0)) && constant_step(due).is_some();
    (counts && distinct < WIDTH).then(|| judge::lost(distinct, WIDTH, &round[0].0.tool.name))
}
