//! Keeps the user's records out of stored calls: a value that a read gave is stored as a capture of that read.

use serde_json::Value;

use super::Tools;
use crate::catalog::generate::Harvested;
use crate::engine::step::Step;
use crate::report::{Capture, Finding, RecordedCall};
use crate::sandbox::samples;
use crate::util::json;
use crate::util::placeholders::Placeholders;

/// Shorter values are unlikely to be private, and are stored as they are.
const SHORTEST: usize = 4;

/// Values in the step's reply that existed before the audit: not a scratch path, and not sent by any example.
pub fn found_by(step: &Step, tools: &Tools, placeholders: &Placeholders) -> Vec<Harvested> {
    let is_ours = |text: &str| {
        placeholders.contract(text) != text || samples::files().iter().any(|file| file.name.contains(text))
    };
    let stored = tools.iter().flat_map(|state| &state.example).filter_map(|call| call.arguments.as_ref());
    let sent: Vec<_> = stored.chain(&step.arguments).flat_map(json::strings).collect();
    let is_found = |item: &&Harvested| {
        item.value.as_str().is_some_and(|text| text.len() >= SHORTEST && !sent.contains(&text) && !is_ours(text))
    };
    if !step.tool.reads_only() {
        return Vec::new();
    }
    step.yields.get().into_iter().flatten().filter(is_found).cloned().collect()
}

/// The reads that some calls need first, and the capture that stands for each value.
#[derive(Default)]
struct Lookups {
    reads: Vec<RecordedCall>,
    captures: Vec<(String, String)>,
}

impl Lookups {
    fn of<'a>(calls: impl Iterator<Item = &'a RecordedCall>, tools: &Tools) -> Self {
        let (mut lookups, mut numbers) = (Self::default(), std::collections::HashMap::new());
        for call in calls {
            let definition =
                tools.iter().find(|state| state.tool.name == call.tool).map(|state| &*state.tool.definition);
            for text in call.arguments.iter().flat_map(json::strings) {
                let is_declared = || definition.into_iter().flat_map(json::strings).any(|own| own.contains(text));
                let sources =
                    tools.iter().filter_map(|state| Some((state, state.found.iter().find(|item| item.value == text)?)));
                let source = sources.min_by_key(|(state, _)| state.example.len());
                let Some((state, item)) = source else { continue };
                if is_declared() {
                    continue;
                }
                let number = *numbers.entry(&state.tool.name).or_insert_with(|| {
                    let offset = lookups.reads.len();
                    lookups.reads.extend(state.example.iter().map(|read| rewritten(read, offset, &[])));
                    lookups.reads.len()
                });
                lookups.captures.push((text.to_owned(), format!("{{{{{number}:{}}}}}", item.locator)));
            }
        }
        lookups
    }

    fn apply(&self, call: &RecordedCall) -> RecordedCall {
        rewritten(call, self.reads.len(), &self.captures)
    }

    fn before(&self, calls: &[RecordedCall]) -> Vec<RecordedCall> {
        self.reads.iter().cloned().chain(calls.iter().map(|call| self.apply(call))).collect()
    }
}

/// The call with captures in place of their values, renumbered for `offset` calls inserted before it.
fn rewritten(call: &RecordedCall, offset: usize, captures: &[(String, String)]) -> RecordedCall {
    let mut call = call.clone();
    let edit = |_: &str, value: &mut Value| {
        if let Some(Capture { call, locator }) = Capture::parse(json::text(value)) {
            *value = format!("{{{{{}:{locator}}}}}", call + 1 + offset).into();
        } else if let Some((_, capture)) = captures.iter().find(|(text, _)| value == text) {
            *value = capture.as_str().into();
        }
    };
    call.arguments.iter_mut().for_each(|arguments| json::edit_leaves(arguments, edit));
    call
}

pub fn in_example(calls: &[RecordedCall], tools: &Tools) -> Vec<RecordedCall> {
    Lookups::of(calls.iter(), tools).before(calls)
}

/// Also takes the values out of what the finding quotes.
pub fn in_finding(mut finding: Finding, tools: &Tools) -> Finding {
    let blamed = finding.call();
    let lookups = Lookups::of(finding.before.iter().chain(&blamed).chain(&finding.witness), tools);
    finding.before = lookups.before(&finding.before);
    finding.arguments = blamed.and_then(|call| lookups.apply(&call).arguments);
    finding.witness = finding.witness.map(|call| lookups.apply(&call));
    let evidence = [&mut finding.evidence.reply, &mut finding.evidence.stdout, &mut finding.evidence.stderr];
    for text in evidence.into_iter().flatten().chain([&mut finding.message]) {
        lookups.captures.iter().for_each(|(value, capture)| *text = text.replace(value, capture));
    }
    finding
}
