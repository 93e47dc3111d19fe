//! The experiment behind `concurrency`: the same kind of calls one by one, all at once, and one by one again.

use serde_json::Value;

use super::harness::{Halt, Harness};
use super::{Fuzzer, Step};
use crate::catalog::{Role, Verb};
use crate::checks::rules::read_only_mutates::{constant_step, steady};
use crate::checks::rules::{Candidate, Observed, Verdict, concurrency as judge};
use crate::util::json;

const WIDTH: usize = 5;
/// Rounds that may be spent on seeing a race a second time.
const REPEATS: usize = 4;

/// Makes calls that are alike but can be told apart.
pub struct Variants {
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

/// The value made unique by a serial number, and the mark by which it can be found again.
pub fn vary(value: &Value, serial: usize) -> Option<(Value, Option<String>)> {
    let mark = format!("v{serial}x");
    match value {
        Value::String(text) => {
            let stem = text.rfind('.').filter(|dot| !text[*dot..].contains('/')).unwrap_or(text.len());
            Some((format!("{}{mark}{}", &text[..stem], &text[stem..]).into(), Some(mark)))
        }
        Value::Number(number) => Some((number.as_i64()?.checked_add((serial % WIDTH) as i64)?.into(), None)),
        _ => None,
    }
}

impl Fuzzer {
    pub(super) async fn check_overlap(&mut self, index: usize) -> Result<(), Halt> {
        let run = &self.runs[index];
        let Some(base) = run.base.clone().filter(|_| run.tool.verb != Verb::Delete && self.is_worth_experiments(index))
        else {
            return Ok(());
        };
        let witnesses = self.witnesses();
        if let Some((candidate, witness, repeated)) = self.harness.races(&base, &witnesses).await? {
            self.runs[index].goes_alone = true;
            let script = self.harness.with_needed_calls(&base, witness.as_ref()).await?;
            let entry = self.store.record(candidate, Some(base.tool.clone()), script);
            (self.store.entry(entry).witness, self.store.entry(entry).repeated) = (witness, repeated);
        }

        self.follow_up().await
    }
}

impl Harness {
    /// The race, the read that shows it, and whether it was seen twice.
    pub async fn races(
        &mut self,
        base: &Step,
        witnesses: &[Step],
    ) -> Result<Option<(Candidate, Option<Step>, bool)>, Halt> {
        // Files that are put back between single calls would let a move succeed one by one and fail overlapped.
        let repairs = std::mem::replace(&mut self.repairs, false);
        let found = self.race_twice(base, witnesses).await;
        self.repairs = repairs;
        self.repair();
        found
    }

    async fn race_twice(
        &mut self,
        base: &Step,
        witnesses: &[Step],
    ) -> Result<Option<(Candidate, Option<Step>, bool)>, Halt> {
        let mut variants = self.variants_of(base).await?;
        let Some((candidate, witness)) = self.race(&mut variants, witnesses).await? else { return Ok(None) };
        for _ in 0..REPEATS {
            if self.race(&mut variants, witnesses).await?.is_some() {
                return Ok(Some((candidate, witness, true)));
            }
        }
        // A store that broke only once may have met a quota that earlier calls had used.
        Ok((candidate.cause != judge::BROKEN).then_some((candidate, witness, false)))
    }

    async fn variants_of(&mut self, base: &Step) -> Result<Variants, Halt> {
        let nodes = base.arguments.as_ref().map(json::nodes).unwrap_or_default();
        let can_vary = |(pointer, value): &(String, &Value)| {
            vary(value, 0).is_some() && matches!(base.tool.role(pointer), Role::Plain | Role::Path | Role::Size)
        };
        let mut slots: Vec<_> = nodes.into_iter().filter(can_vary).collect();
        slots.sort_by_key(|(_, value)| !value.is_string());
        for (slot, _) in slots.into_iter().take(3) {
            let mut variants = Variants { base: base.clone(), slot: Some(slot), made: 0 };
            let (step, _) = variants.next();
            let is_fair = base.tool.violation(step.arguments.as_ref()).is_none()
                && self.sanitised(&base.tool, step.arguments.clone()).is_same(&step);
            if is_fair && self.read(&step).await?.is_some() {
                return Ok(variants);
            }
        }
        Ok(Variants { base: base.clone(), slot: None, made: 0 })
    }

    /// Each call's reply, if all succeed.
    async fn one_by_one(&mut self, round: &[Marked]) -> Result<Option<Vec<String>>, Halt> {
        let mut replies = Vec::new();
        for (step, _) in round {
            let Some(reply) = self.read(step).await? else { return Ok(None) };
            replies.push(reply);
        }
        Ok(Some(replies))
    }

    async fn race(
        &mut self,
        variants: &mut Variants,
        witnesses: &[Step],
    ) -> Result<Option<(Candidate, Option<Step>)>, Halt> {
        let calm = variants.round();
        let Some(due) = self.one_by_one(&calm).await? else { return Ok(None) };
        if variants.base.tool.reads_only() {
            return self.overlap(variants, calm, due, witnesses).await;
        }
        let mut readers = Vec::new();
        for witness in witnesses {
            readers.extend(self.read(witness).await?.map(|_| witness.clone()));
        }
        let earlier = self.take_suspects();
        let found = self.overlap_writes(variants, calm, due, &readers).await;
        // What the rules made of a store that the overlap may have damaged would not repeat without it.
        self.take_suspects();
        earlier.into_iter().for_each(|suspect| self.suspect(suspect));
        found
    }

    /// Leaves the server with a store that works, where it can be restarted.
    async fn overlap_writes(
        &mut self,
        variants: &mut Variants,
        calm: Vec<Marked>,
        due: Vec<String>,
        readers: &[Step],
    ) -> Result<Option<(Candidate, Option<Step>)>, Halt> {
        let found = self.overlap(variants, calm, due, readers).await?;
        let failing = self.first_to_fail(variants, readers).await?;
        if self.is_remote() || (found.is_none() && failing.is_none()) {
            return Ok(found);
        }
        self.restart().await?;
        let Some(failing) = failing.filter(|_| found.is_none()) else { return Ok(found) };
        // The control: as many calls, one by one, on a clean copy.
        let control: Vec<_> = (0..3).flat_map(|_| variants.round()).collect();
        let is_calm =
            self.one_by_one(&control).await?.is_some() && self.first_to_fail(variants, readers).await?.is_none();
        self.restart().await?;
        let witness = failing.tool.reads_only().then(|| failing.clone());
        Ok(is_calm.then(|| (judge::broke(WIDTH, &failing.tool.name), witness)))
    }

    /// Of the reads that worked and one more write.
    async fn first_to_fail(&mut self, variants: &mut Variants, readers: &[Step]) -> Result<Option<Step>, Halt> {
        for step in readers.iter().cloned().chain([variants.next().0]) {
            let reply = self.call_live(&step, self.limits.timeout).await?;
            if reply.is_some_and(|reply| !judge::is_excused(&reply)) {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    /// `due` has the replies that the `calm` calls got one by one.
    async fn overlap(
        &mut self,
        variants: &mut Variants,
        calm: Vec<Marked>,
        due: Vec<String>,
        witnesses: &[Step],
    ) -> Result<Option<(Candidate, Option<Step>)>, Halt> {
        let reads = variants.base.tool.reads_only();
        // A read can be asked the same again; a write needs new names.
        let round = if reads { calm.clone() } else { variants.round() };
        let replies = self.call_together(&round.iter().map(|(step, _)| step.clone()).collect::<Vec<_>>()).await?;
        let mut found = judge::failed(&replies).map(|candidate| (candidate, None));
        if found.is_none() && replies.len() == WIDTH && replies.iter().all(|reply| reply.verdict == Verdict::Success) {
            found = mixed_up(&calm, &due, &round, &replies, reads).map(|candidate| (candidate, None));
            if found.is_none() && !reads {
                found = self.lost_writes(&calm, &round, witnesses).await?;
            }
        }
        let Some((candidate, witness)) = found else { return Ok(None) };
        // The control: a quota, a full page or a changing answer would show without any overlap too.
        let control = if reads { calm } else { variants.round() };
        let is_calm = match (self.one_by_one(&control).await?, &witness) {
            (None, _) => false,
            (Some(_), Some(witness)) => {
                self.read(witness).await?.is_some_and(|seen| marks_in(&seen, &control) == WIDTH)
            }
            (Some(again), None) => !reads || candidate.cause == "fail" || again == due,
        };
        Ok(is_calm.then_some((candidate, witness)))
    }

    async fn lost_writes(
        &mut self,
        calm: &[Marked],
        round: &[Marked],
        witnesses: &[Step],
    ) -> Result<Option<(Candidate, Option<Step>)>, Halt> {
        for witness in witnesses.iter().filter(|_| calm.iter().all(|(_, mark)| mark.is_some())) {
            let Some(seen) = self.read(witness).await?.filter(|seen| marks_in(seen, calm) == WIDTH) else { continue };
            let kept = marks_in(&seen, round);
            return Ok((kept < WIDTH).then(|| (judge::lost(kept, WIDTH, &witness.tool.name), Some(witness.clone()))));
        }
        Ok(None)
    }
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
