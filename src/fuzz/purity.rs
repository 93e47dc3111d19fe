//! The experiment behind `read-only-mutates`: look, call, look again, with a control for what changes by itself.

use std::path::Path;
use std::time::Duration;

use super::harness::{Halt, Harness};
use super::{Fuzzer, Step};

use crate::checks::rules::read_only_mutates as judge;
use crate::checks::rules::{Candidate, Verdict};
use crate::sandbox::{Change, ChangeKind};
use crate::util::json;

/// Times that a change must follow the call, and not the wait in its place.
const TRIALS: usize = 3;
/// Reads whose one-time change is traced to its cause, at a launch each.
const TRACED: usize = 2;
/// Uneven, so that a clock cannot pass for a counter.
const PAUSES: [u64; 3] = [0, 30, 0];

/// What a check found, and the read that shows it.
pub type Mutation = (Candidate, Option<Step>);

impl Fuzzer {
    pub(super) async fn check_purity(&mut self, order: &[usize]) -> Result<(), Halt> {
        let is_reader = |index: &&usize| self.runs[**index].tool.reads_only() && self.is_worth_experiments(**index);
        let readers: Vec<(usize, Step)> = order
            .iter()
            .filter(is_reader)
            .filter_map(|index| Some((*index, self.runs[*index].base.clone()?)))
            .collect();
        let steps: Vec<&Step> = readers.iter().map(|(_, step)| step).collect();
        let mut found = self.harness.one_time_changes(&steps).await?;
        let mut watched = Vec::new();
        for witness in self.witnesses().into_iter().filter(|step| !judge::is_meter(&step.tool)) {
            let (first, second) = (self.harness.read(&witness).await?, self.harness.read(&witness).await?);
            watched.extend(first.filter(|first| Some(first) == second.as_ref()).map(|seen| (witness, seen)));
        }
        for (index, step) in &readers {
            if found.iter().any(|(known, _)| known.is_same(step)) {
                continue;
            }
            let mut mutation = self
                .harness
                .changes_files(step, &self.runs[*index].first_changes)
                .await?
                .map(|candidate| (candidate, None));
            for (witness, seen) in watched.iter_mut().filter(|(witness, _)| witness.tool.name != step.tool.name) {
                let Some(now) = self.harness.read(witness).await?.filter(|now| now != seen) else { continue };
                if mutation.is_none() {
                    mutation = self
                        .harness
                        .changes_read(step, witness)
                        .await?
                        .map(|candidate| (candidate, Some(witness.clone())));
                }
                *seen = self.harness.read(witness).await?.unwrap_or(now);
            }
            if mutation.is_none() {
                mutation = self
                    .harness
                    .changes_itself(
                        step,
                        readers.iter().map(|(_, other)| other).find(|other| other.tool.name != step.tool.name),
                    )
                    .await?
                    .map(|candidate| (candidate, None));
            }

            found.extend(mutation.map(|mutation| (step, mutation)));
        }
        for (step, (candidate, witness)) in &found {
            // What every reader does alike is the server's bookkeeping.
            let is_habit = readers.len() > 1
                && found.iter().filter(|(_, (other, _))| other.cause == candidate.cause).count() == readers.len();
            let script = self.harness.with_needed_calls(step, witness.as_ref()).await?;
            let entry = self.store.record(candidate.clone().note_if(is_habit), Some(step.tool.clone()), script);
            self.store.entry(entry).witness.clone_from(witness);
        }
        self.follow_up().await
    }
}

impl Harness {
    /// The whole check for one stored call.
    pub async fn mutates(&mut self, step: &Step, witness: Option<&Step>) -> Result<Option<Mutation>, Halt> {
        if let Some(witness) = witness {
            return Ok(self.changes_read(step, witness).await?.map(|candidate| (candidate, Some(witness.clone()))));
        }
        let first = self.files_changed_by(step).await?;
        let found = match self.changes_files(step, &first).await? {
            Some(candidate) => Some(candidate),
            None => self.changes_itself(step, None).await?,
        };
        Ok(found.map(|candidate| (candidate, None)))
    }

    /// The steady part of a successful reply.
    pub(super) async fn read(&mut self, step: &Step) -> Result<Option<String>, Halt> {
        let observed =
            self.call_live(step, self.limits.timeout).await?.filter(|observed| observed.verdict == Verdict::Success);
        Ok(observed.map(|observed| judge::steady(&observed.content())))
    }

    async fn files_changed_by(&mut self, step: &Step) -> Result<Vec<Change>, Halt> {
        self.resume().await?;
        let before = self.scratch.snapshot();
        self.read(step).await?;
        Ok(self.data_changed_since(&before))
    }

    /// The changes that matter, which are then undone where they hit our own files.
    pub(super) fn data_changed_since(&self, before: &crate::sandbox::Snapshot) -> Vec<Change> {
        let mut changes = before.changes(&self.scratch.snapshot());
        changes.retain(|change| self.scratch.among_data(&change.path).is_some_and(judge::is_data));
        self.repair();
        changes
    }

    /// `first` is what the tool's first calls changed. A change that is made only once may be lazy set-up.
    async fn changes_files(&mut self, step: &Step, first: &[Change]) -> Result<Option<Candidate>, Halt> {
        if let Some(change) = self.files_changed_by(step).await?.first() {
            return Ok(Some(judge::changed_file(&step.tool, change, !self.files_changed_by(step).await?.is_empty())));
        }
        let named = step.arguments.as_ref().map(json::strings).unwrap_or_default();
        let is_named = |change: &Change| {
            named.iter().any(|path| Path::new(path).is_file() && change.path.to_string_lossy().starts_with(path))
        };
        Ok(first.first().map(|change| {
            judge::changed_file(&step.tool, change, change.kind == ChangeKind::Deleted || is_named(change))
        }))
    }

    /// Reaching the readers has already made any change that happens once, such as marking a message as read.
    /// So they are called on fresh instances, in both orders: in one, the read that shows it comes before its cause.
    async fn one_time_changes<'a>(&mut self, readers: &[&'a Step]) -> Result<Vec<(&'a Step, Mutation)>, Halt> {
        let mut changed: Vec<&Step> = Vec::new();
        for order in [readers.to_vec(), readers.iter().rev().copied().collect()] {
            if readers.len() < 2 || !self.may_restart_for_state() {
                break;
            }
            for step in self.changed_by_a_round(&order).await? {
                changed.extend(changed.iter().all(|known| !known.is_same(step)).then_some(step));
            }
        }
        let mut found = Vec::new();
        for witness in changed.into_iter().take(TRACED) {
            let is_new = |step: &&Step| !found.iter().any(|(known, _): &(&Step, Mutation)| known.is_same(step));
            let Some(step) = self.first_to_change(witness, readers).await?.filter(is_new) else { continue };
            let candidate = self.changes_read(step, witness).await?;
            found.extend(candidate.map(|candidate| (step, (candidate, Some(witness.clone())))));
        }
        Ok(found)
    }

    /// The reads that give one steady answer at first, and another once all have been called.
    async fn changed_by_a_round<'a>(&mut self, order: &[&'a Step]) -> Result<Vec<&'a Step>, Halt> {
        if !self.is_untouched() {
            self.restart().await?;
        }
        let (mut at_first, mut changed) = (Vec::new(), Vec::new());
        for step in order {
            at_first.push(self.read(step).await?);
        }
        for (step, first) in order.iter().zip(at_first).filter(|(step, _)| !judge::is_meter(&step.tool)) {
            let now = self.read(step).await?;
            if first.is_some() && now.is_some() && now != first && now == self.read(step).await? {
                changed.push(*step);
            }
        }
        Ok(changed)
    }

    async fn first_to_change<'a>(&mut self, witness: &Step, readers: &[&'a Step]) -> Result<Option<&'a Step>, Halt> {
        self.restart().await?;
        let before = self.read(witness).await?;
        for step in readers.iter().filter(|step| !step.is_same(witness)) {
            self.read(step).await?;
            if self.read(witness).await? != before {
                return Ok(Some(step));
            }
        }
        Ok(None)
    }

    async fn changes_read(&mut self, step: &Step, witness: &Step) -> Result<Option<Candidate>, Halt> {
        let mut seen = None;
        for _ in 0..TRIALS {
            seen = self.trial(step, witness).await?;
            // Marking something as read changes it only once, so that needs a fresh start.
            if seen.is_none() && !self.is_remote() {
                self.restart().await?;
                seen = self.trial(step, witness).await?;
            }
            if seen.is_none() {
                break;
            }
        }
        Ok(seen)
    }

    async fn trial(&mut self, step: &Step, witness: &Step) -> Result<Option<Candidate>, Halt> {
        let control = self.read(witness).await?;
        tokio::time::sleep(self.tally(&step.tool).slowest_success * 2).await;
        let Some(before) = self.read(witness).await?.filter(|before| Some(before) == control.as_ref()) else {
            return Ok(None);
        };
        self.read(step).await?;
        let after = self.read(witness).await?;
        let has_settled = after == self.read(witness).await?;
        Ok(after
            .filter(|after| has_settled && *after != before)
            .map(|after| judge::changed_read(&step.tool, &witness.tool, &before, &after)))
    }

    /// `other` is called in between, so that a count of all requests does not move in constant steps.
    async fn changes_itself(&mut self, step: &Step, other: Option<&Step>) -> Result<Option<Candidate>, Halt> {
        let mut replies: Vec<String> = [self.read(step).await?, self.read(step).await?].into_iter().flatten().collect();
        for pause in PAUSES.iter().chain(&PAUSES) {
            if judge::constant_step(&replies).is_none() {
                return Ok(None);
            }
            if let Some(other) = other.filter(|_| *pause > 0) {
                self.read(other).await?;
            }
            tokio::time::sleep(Duration::from_millis(*pause)).await;
            replies.push(self.read(step).await?.unwrap_or_default());
        }
        Ok(judge::constant_step(&replies).map(|moved| judge::changed_itself(&step.tool, &replies, moved)))
    }
}
