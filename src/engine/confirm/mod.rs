//! Confirms candidates: repeats each, finds the earlier calls that it needs, and shrinks its input.

mod play;
mod script;
#[cfg(test)]
mod tests;
mod trial;

pub(super) use trial::LONG_LINGER;
use trial::{RUN_LAUNCHES, Trial};

use super::budget::Halt;
use super::calls::{Duty, Engine};
use super::candidate::{Candidate, Occasion, Timing};
use super::progress::Progress;
use super::step::Step;
use crate::report::Severity;

/// Confirms, shrinks and stores each pending candidate that is new.
pub async fn pending(engine: &mut Engine) -> Result<(), Halt> {
    let (candidates, mut outcome) = (engine.observer.take(), Ok(()));
    if engine.duty == Duty::Ignore {
        return outcome;
    }
    for candidate in candidates {
        // Once no more calls can be made, the rest are stored as seen once.
        let (Some(index), Ok(())) = (engine.store.admit(&candidate), &outcome) else { continue };
        if candidate.severity > Severity::Note {
            if engine.duty == Duty::Stop {
                return Err(Halt::NotAlone);
            }
            engine.server.wait_until_alone().await;
        }
        outcome = confirm(engine, index, &candidate).await;
        let entry = engine.store.entry(index);
        let (rule, severity) = (entry.candidate.rule, entry.candidate.severity);
        let tool = entry.tool.as_ref().map(|tool| tool.name.clone());
        if rule.proof.is_silence() && entry.repeated {
            engine.tools.iter_mut().for_each(|state| state.hangs |= tool.as_ref() == Some(&state.tool.name));
        }
        engine.announce(Progress::Found { rule: rule.id, severity, tool });
        engine.store.deduplicate(index);
    }
    outcome
}

/// Stores the candidates that were pending when the run stopped. A crash counts as confirmed if the server never came
/// back.
pub fn store_the_rest(engine: &mut Engine, is_server_gone: bool) {
    for candidate in engine.observer.take() {
        if let Some(index) = engine.store.admit(&candidate) {
            engine.store.entry(index).repeated = is_server_gone && candidate.rule.proof.is_fatal();
        }
    }
}

/// A fault that was repeated without a restart may depend on state from earlier calls. This finds those calls.
pub async fn isolate(engine: &mut Engine) -> Result<(), Halt> {
    for index in engine.store.unisolated() {
        let entry = engine.store.entry(index);
        let (Some(earlier), Some(step)) = (entry.unisolated.take(), entry.script.last().cloned()) else { continue };
        let occasion = Occasion { step: Some(step.clone()), earlier, ..Occasion::default() };
        let candidate = Candidate { occasion, ..entry.candidate.clone() };
        if engine.server.is_remote() {
            engine.store.entry(index).blame(&engine.prelude.script_for(&step, None, Step::is_related));
        } else if engine.server.launches >= RUN_LAUNCHES {
            // Keep the whole prelude: a shrunk call may use none of its ids and still depend on its state.
            engine.store.entry(index).blame(&engine.prelude.up_to(&step));
        } else {
            find_earlier_calls(Trial::new(engine, index, &candidate), &step).await?;
        }
    }
    Ok(())
}

async fn confirm(engine: &mut Engine, index: usize, candidate: &Candidate) -> Result<(), Halt> {
    let state = candidate.occasion.step.as_ref().and_then(|step| engine.tools.named(&step.tool.name));
    let working = state.and_then(|state| state.working_arguments()).cloned();
    let mut trial = Trial::new(engine, index, candidate);
    if !trial.in_place().await && trial.may_launch() {
        trial.afresh(working.as_ref()).await;
    }
    // A note about a long wait that the input asked for is not worth waiting for again.
    trial.entry().repeated |= candidate.was_asked_for && candidate.severity == Severity::Note;
    // If the server cannot be brought back, that confirms the crash or hang.
    if matches!(trial.halt, Some(Halt::ServerGone(_))) && trial.proof.is_fatal() {
        trial.entry().repeated = true;
        if let (Some(previous), Timing::BeforeCall) = (candidate.occasion.earlier.last(), candidate.timing) {
            trial.entry().blame(std::slice::from_ref(previous));
        }
    }
    trial.halt.map_or(Ok(()), Err)
}

async fn find_earlier_calls(mut trial: Trial<'_>, step: &Step) -> Result<(), Halt> {
    // An instance with no successful write is as good as fresh, which saves a launch.
    let is_alone = if trial.engine.server.is_untouched() {
        trial.send(step).await.is_some()
    } else {
        trial.play(std::slice::from_ref(step)).await.is_some()
    };
    if !is_alone && let Some((script, _)) = trial.find_script(true).await {
        trial.entry().blame(&script);
        trial.first_launch = trial.engine.server.launches;
        let script = trial.shorten(script).await;
        trial.entry().blame(&script);
    }
    trial.engine.observer.take();
    trial.halt.map_or(Ok(()), Err)
}
