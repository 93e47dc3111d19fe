//! Turns the fuzzer's working calls into sequences that succeed repeatedly, also when run together.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::sequence::{KnownCall, Sequence};
use super::stage::{Failure, Stage};
use crate::catalog::{ItemKind, Role, Verb};
use crate::engine::observer::text_of;
use crate::engine::{Engine, Step, ToolId, ToolState};
use crate::report::{Capture, ErrorCategory};
use crate::util::json;

/// A tool whose job is to wait is left out if it takes this long, since it would hide the others' latency.
const LONG_WAIT: Duration = Duration::from_millis(500);
const TIME_LIMIT: Duration = Duration::from_secs(15);
const SLOTS_TRIED: usize = 3;
const REPEATS: usize = 3;
const OVERLAP: usize = 3;
const WITNESSES: usize = 8;

pub struct Sequences {
    sequences: Vec<Sequence>,
    /// The calls that build the state which the others need, for each new process.
    pub prelude: Sequence,
    /// Each tool that worked but is not loaded, with why.
    pub left_out: Vec<(String, &'static str)>,
}

impl Sequences {
    /// Collects the working calls of `tools`, which must be callable on the current instance.
    pub fn of(engine: &Engine, tools: &[ToolId]) -> Self {
        let states = tools.iter().map(|id| &engine.tools[*id]).filter(|state| state.tool.kind == ItemKind::Tool);
        let working: Vec<_> = states
            .filter_map(|state| Some((state, engine.prelude.script_for(state.base.as_ref()?, None, Step::depends_on))))
            .collect();
        let waits = |state: &ToolState| {
            state.tool.purpose().waits && engine.budget.tally(&state.tool).slowest_success > LONG_WAIT
        };
        let has_quick_ones = working.iter().any(|(state, _)| !waits(state));
        let (mut sequences, mut left_out) = (Vec::new(), Vec::new());
        for (state, steps) in working {
            let ends_things = matches!(state.tool.verb, Verb::Delete | Verb::Finish) && !state.tool.reads_only();
            match state {
                _ if !state.is_unlimited() => left_out.push((state.tool.name.clone(), "it may cost money")),
                _ if waits(state) && has_quick_ones => left_out.push((state.tool.name.clone(), "it is meant to wait")),
                _ if ends_things && steps.len() == 1 => left_out.push((state.tool.name.clone(), UPSETS)),
                _ => sequences.push(Sequence::of(&steps)),
            }
        }
        sequences.sort_by_key(|sequence| !sequence.reads_only());
        Self { sequences, prelude: Sequence::of(&engine.prelude.steps), left_out }
    }

    /// Tries each sequence before the load, readers first, so that later errors can be blamed on the load.
    pub async fn rehearse(&mut self, stage: &Stage, engine: &Engine) -> Vec<Sequence> {
        let (mut kept, mut upsetting) = (Vec::<Sequence>::new(), Vec::new());
        let began = Instant::now();
        for candidate in std::mem::take(&mut self.sequences) {
            let name = candidate.name().to_owned();
            if began.elapsed() > TIME_LIMIT && !kept.is_empty() {
                self.left_out.push((name, "there was no time to try it"));
                continue;
            }
            match repeatable(stage, engine, candidate).await {
                None => self.left_out.push((name, "it does not succeed twice")),
                Some(reader) if reader.reads_only() => kept.push(with_echo(stage, engine, reader).await),
                Some(writer) if overlaps(stage, &writer).await && all_work(stage, &kept).await => kept.push(writer),
                Some(writer) => {
                    engine.server.repair();
                    if !all_work(stage, &kept).await {
                        stage.close().await;
                    }
                    upsetting.push(writer);
                }
            }
        }
        if kept.is_empty() {
            kept.extend(upsetting.pop());
        }
        self.left_out.extend(upsetting.iter().map(|sequence| (sequence.name().to_owned(), UPSETS)));
        kept
    }
}

const UPSETS: &str = "sessions would undo each other's work";

/// The text arguments that stay valid and harmless when a mark is added.
fn slots(stage: &Stage, engine: &Engine, call: &KnownCall, roles: &[Role]) -> Vec<String> {
    let Some(arguments) = &call.arguments else { return Vec::new() };
    let is_fair = |pointer: &String| {
        let varied = KnownCall { slot: Some(pointer.clone()), ..call.clone() }.varied(arguments, stage.serial());
        let holds = |violation: crate::schema::Violation| violation.pointer != *pointer;
        varied.is_some_and(|(varied, _)| {
            call.tool.violation(Some(&varied)).is_none_or(holds)
                && engine.sanitiser.apply(&call.tool, varied.clone()).pointer(pointer) == varied.pointer(pointer)
        })
    };
    let texts = json::nodes(arguments).into_iter().filter(|(pointer, value)| {
        value.as_str().is_some_and(|text| Capture::parse(text).is_none()) && roles.contains(&call.tool.role(pointer))
    });
    texts.map(|(pointer, _)| pointer).filter(is_fair).take(SLOTS_TRIED).collect()
}

/// Gives a new name each time to a call that refuses the same one twice.
async fn repeatable(stage: &Stage, engine: &Engine, mut sequence: Sequence) -> Option<Sequence> {
    let spare = |call: &KnownCall| match call.tool.reads_only() {
        true => Vec::new().into_iter(),
        false => slots(stage, engine, call, &[Role::Plain, Role::Path]).into_iter(),
    };
    let mut untried: Vec<_> = sequence.0.iter().map(spare).collect();
    while let Err(Failure { call, .. }) = succeeds_again(stage, &sequence).await {
        sequence.0.get_mut(call)?.slot = Some(untried.get_mut(call)?.next()?);
    }
    Some(sequence)
}

/// Whether the sequence can be repeated. One more success is enough: load should expose a tool that fails now and then.
async fn succeeds_again(stage: &Stage, sequence: &Sequence) -> Result<(), Failure> {
    let mut last = stage.perform(sequence).await.map(drop);
    for _ in 0..REPEATS {
        if matches!(last, Err(Failure { category: ErrorCategory::Timeout, .. })) {
            break;
        }
        last = stage.perform(sequence).await.map(drop);
        if matches!(last, Ok(()) | Err(Failure { category: ErrorCategory::Backpressure, .. })) {
            return Ok(());
        }
    }
    last
}

/// Adds a unique mark to a call whose reply echoes its input, to detect replies delivered to the wrong call.
async fn with_echo(stage: &Stage, engine: &Engine, sequence: Sequence) -> Sequence {
    let [call] = &sequence.0[..] else { return sequence };
    for slot in slots(stage, engine, call, &[Role::Plain]) {
        let marked = Sequence(vec![KnownCall { slot: Some(slot), ..call.clone() }]);
        let Ok(Some(answer)) = stage.perform(&marked).await else { continue };
        let reply = text_of(&answer.exchange);
        // A search is not marked: "Nothing found for X" echoes the mark, but skips the work to be measured.
        if !call.tool.purpose().looks_up && answer.mark.is_some_and(|mark| reply.contains(&mark)) {
            return marked;
        }
    }
    sequence
}

fn is_its_own_fault(failure: &Failure) -> bool {
    matches!(failure.category, ErrorCategory::ToolError | ErrorCategory::Client)
}

async fn overlaps(stage: &Stage, sequence: &Sequence) -> bool {
    let passes = join_all((0..OVERLAP).map(|_| stage.perform(sequence))).await;
    !passes.iter().any(|pass| pass.as_ref().is_err_and(is_its_own_fault))
}

async fn all_work(stage: &Stage, kept: &[Sequence]) -> bool {
    for sequence in kept.iter().take(WITNESSES).chain(kept.iter().skip(WITNESSES).rev().take(WITNESSES)) {
        if stage.perform(sequence).await.as_ref().is_err_and(is_its_own_fault) {
            return false;
        }
    }
    true
}
