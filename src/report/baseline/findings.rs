//! Tells which findings of two runs are the same fault.
//!
//! Ids are not enough. A cause may be worded differently, it may be merged into one finding for several tools or split
//! from one, and noise or a late crash may land in another call. So findings are paired tool by tool.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::report::{Area, BaselineState, CRASH_ID, Finding, Report, STDOUT_CORRUPTION_ID, Severity};
use crate::util::text::signature;

/// The words that tell a finding's cause from others; `None` if its rule knows only one cause in a tool.
pub type Cause = fn(&Finding) -> Option<String>;

/// Rules that report what reports of `id_version` 0 may have under another: the earlier id, and the present one.
const SUCCESSORS: [(&str, &str); 3] =
    [("hang", CRASH_ID), ("internal-error", "unhandled-exception"), ("stack-trace", "unhandled-exception")];

impl Report {
    /// Gives each finding its `baseline_state`, and returns the `earlier` errors and warnings that none stands for.
    pub fn match_findings(&mut self, earlier: &Self, cause: Cause) -> Vec<Finding> {
        let carried = earlier.baseline.iter().flat_map(|baseline| &baseline.unchecked).map(|entry| &entry.finding);
        let open: Vec<_> = earlier.findings.iter().chain(carried).collect();
        let before: Vec<_> = open.iter().copied().chain(&earlier.ignored).collect();
        let now: Vec<_> = self.findings.iter().chain(&self.ignored).collect();
        let mut pairing = Pairing {
            before: claims(&before, cause),
            now: claims(&now, cause),
            pairs: HashMap::new(),
            taken: HashSet::new(),
            has_same_seed: self.seed == earlier.seed,
            has_same_ids: self.id_version == earlier.id_version,
        };
        pairing.pair_all();
        // Without robustness, a check reports what one of its rules otherwise would.
        let checks = earlier.sections.conformance.iter().flat_map(|section| &section.checks);
        let state = |(position, finding): (usize, &Finding)| {
            let rule =
                checks.clone().find(|check| check.id == finding.rule).and_then(|check| check.reported_as.as_ref());
            let is_known = before.iter().any(|old| Some(&old.rule) == rule && old.severity >= finding.severity);
            if is_known && !self.was_fuzzed() {
                BaselineState::Known
            } else {
                pairing.state(position).unwrap_or_else(|| unpaired_state(finding, &before))
            }
        };
        let states: Vec<_> = self.findings.iter().enumerate().map(state).collect();
        let met: HashSet<_> = pairing.taken.iter().map(|old| pairing.before[*old].position).collect();
        let is_unmet = |(position, old): &(usize, &Finding)| {
            old.severity > Severity::Note && !met.contains(position) && !now.iter().any(|new| includes(new, old))
        };
        let unmet = open.into_iter().enumerate().filter(is_unmet);
        let unmet = unmet.map(|(_, old)| Finding { baseline_state: None, ..old.clone() }).collect();
        self.findings.iter_mut().zip(states).for_each(|(finding, state)| finding.baseline_state = Some(state));
        unmet
    }

    /// Adds a finding of the `earlier` report that only a replay has shown.
    pub fn put_back(&mut self, old: Finding, earlier: &Self) {
        // What the run only guessed at, the replay has shown.
        self.findings.retain(|own| own.id != old.id || own.severity > Severity::Note);
        let has_absorbed = |own: &Finding| {
            own.rule == old.rule && own.severity >= old.severity && old.subjects().all(|name| own.concerns(name))
        };
        if self.id_version != earlier.id_version && !is_of_server(&old) && self.findings.iter().any(has_absorbed) {
            return;
        }
        match self.findings.iter_mut().find(|own| own.id == old.id) {
            // The run met the same cause in other tools.
            Some(own) => {
                let tools: BTreeSet<_> = own.subjects().chain(old.subjects()).cloned().collect();
                if tools.len() != 1 {
                    own.tool = None;
                }
                own.tools = tools.into_iter().collect();
            }
            None => self.findings.push(Finding { baseline_state: Some(BaselineState::Replayed), ..old }),
        }
    }
}

/// That one tool, or the server, has the fault of an error or a warning.
struct Claim<'a> {
    finding: &'a Finding,
    /// Of the finding, in its list.
    position: usize,
    subject: Option<&'a String>,
    cause: Option<String>,
}

/// In the order of their findings.
fn claims<'a>(findings: &[&'a Finding], cause: Cause) -> Vec<Claim<'a>> {
    let mut claims = Vec::new();
    for (position, finding) in findings.iter().enumerate().filter(|(_, finding)| finding.severity > Severity::Note) {
        let (cause, mut seen) = (cause(finding), HashSet::new());
        let subjects = finding.subjects().filter(|name| seen.insert(*name)).map(Some);
        let subjects = subjects.chain(is_of_server(finding).then_some(None));
        claims.extend(subjects.map(|subject| Claim { finding, position, subject, cause: cause.clone() }));
    }
    claims
}

/// What two claims have in common, the most telling first.
#[derive(Clone, Copy)]
enum Likeness {
    Id,
    Call,
    Cause,
    Subject,
    /// It is of a kind that lands on whichever tool is called.
    Moved,
    Succeeded,
}

struct Pairing<'a> {
    before: Vec<Claim<'a>>,
    now: Vec<Claim<'a>>,
    /// From a claim of `now` to one of `before`.
    pairs: HashMap<usize, usize>,
    taken: HashSet<usize>,
    has_same_seed: bool,
    has_same_ids: bool,
}

impl Pairing<'_> {
    fn pair_all(&mut self) {
        use Likeness::{Call, Cause, Id, Moved, Subject, Succeeded};
        for likeness in [Id, Call, Cause, Subject, Moved, Succeeded] {
            for new in 0..self.now.len() {
                let fits = |old: &usize| self.fits(*old, &self.now[new], likeness);
                let severity = self.now[new].finding.severity;
                let free_first =
                    |old: &usize| (self.taken.contains(old), self.before[*old].finding.severity != severity);
                if !self.pairs.contains_key(&new)
                    && let Some(old) = (0..self.before.len()).filter(fits).min_by_key(free_first)
                {
                    self.pairs.insert(new, old);
                    self.taken.insert(old);
                }
            }
        }
    }

    /// An earlier claim stands for one claim only, unless it may hold several. So a second cause is new.
    fn fits(&self, position: usize, new: &Claim, likeness: Likeness) -> bool {
        let old = &self.before[position];
        let (was, is, is_free) = (old.finding, new.finding, || !self.taken.contains(&position));
        let is_in_place = old.subject == new.subject;
        let has_same_call = || was.called.is_some() && was.called == is.called && was.arguments == is.arguments;
        match likeness {
            Likeness::Succeeded => {
                let is_successor = !self.has_same_ids && SUCCESSORS.contains(&(was.rule.as_str(), is.rule.as_str()));
                is_successor && is_in_place && (is_free() || has_same_call())
            }
            _ if was.rule != is.rule => false,
            Likeness::Moved => has_moved(old, new, is_free),
            _ if !is_in_place => false,
            Likeness::Id => was.id == is.id,
            Likeness::Call => has_same_call() && is_free(),
            Likeness::Cause => old.cause == new.cause && (old.cause.is_none() || !self.has_same_ids || is_free()),
            // Other calls may show one cause in other words.
            Likeness::Subject => {
                let is_steady = self.has_same_seed && self.has_same_ids && !was.intermittent && !is.intermittent;
                was.under_load != is.under_load || (!is_steady && is_free())
            }
        }
    }

    /// `None` for a note, and for a finding that says of a tool what no earlier error or warning did.
    fn state(&self, position: usize) -> Option<BaselineState> {
        let first = self.now.partition_point(|claim| claim.position < position);
        let mut state = None;
        for (index, new) in self.now.iter().enumerate().skip(first).take_while(|(_, claim)| claim.position == position)
        {
            let old = self.before[*self.pairs.get(&index)?].finding;
            // What did not repeat was reported below its rule's severity, and may well repeat another time.
            let is_worse = old.severity < new.finding.severity && !old.intermittent;
            state = if is_worse { Some(BaselineState::Worse) } else { state.or(Some(BaselineState::Known)) };
        }
        state
    }
}

fn unpaired_state(new: &Finding, before: &[&Finding]) -> BaselineState {
    let same_rule = || before.iter().filter(|old| old.rule == new.rule);
    let blames_all = |old: &Finding| new.subjects().all(|name| old.subjects().any(|own| own == name));
    if new.severity == Severity::Note && same_rule().any(|old| old.id == new.id || blames_all(old)) {
        BaselineState::Known
    } else if same_rule().any(|old| old.id == new.id && old.severity == Severity::Note) {
        BaselineState::Worse
    } else {
        BaselineState::New
    }
}

/// Whether an earlier finding that has no pair is still reported: as the SDK's, or within a finding of the server.
fn includes(new: &Finding, old: &Finding) -> bool {
    let overlaps = || is_of_server(old) || is_of_server(new) || new.subjects().any(|name| old.concerns(name));
    let is_same_noise = || {
        old.rule == STDOUT_CORRUPTION_ID && new.severity > Severity::Note && gist(old) == gist(new) && is_of_server(new)
    };
    new.rule == old.rule && ((new.sdk.is_some() && (old.section == Area::Conformance || overlaps())) || is_same_noise())
}

fn is_of_server(finding: &Finding) -> bool {
    finding.subjects().next().is_none()
}

/// Whether two claims of one rule are the same fault, whichever tools they blame.
fn has_moved(old: &Claim, new: &Claim, is_free: impl Fn() -> bool) -> bool {
    let (was, is) = (old.finding, new.finding);
    let is_unplaced = old.subject.is_none() || new.subject.is_none();
    let is_of_probes = was.evidence.probe.is_some() || is.evidence.probe.is_some();
    // A check of the traffic names whichever tool showed it first.
    (was.section == Area::Conformance && is.evidence.reply.is_some() && was.evidence.reply.is_some())
        || (was.rule == STDOUT_CORRUPTION_ID && (is_unplaced || is_free()) && gist(was) == gist(is))
        || (was.rule == CRASH_ID && is_unplaced && !is_of_probes && is_free() && old.cause == new.cause)
}

fn gist(finding: &Finding) -> String {
    signature(finding.evidence.stdout.as_ref().unwrap_or(&finding.message), &[])
}

#[cfg(test)]
mod tests;
