//! Checks on a list of calls that an agent made earlier. No server takes part.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::checks::{Checks, require};
use super::file::Arguments;
use super::values::{Names, same};
use crate::util::files;
use crate::util::json;
use crate::util::text::{clip, excerpt};
use crate::util::yaml::{Located, Problem, ReadError};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct TracedCall {
    tool: String,
    args: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Rule {
    #[serde(rename = "type")]
    kind: Located<String>,
    tools: Vec<String>,
    tool: String,
    args: Arguments,
}

type Check = fn(&Rule, &[TracedCall]) -> Result<(), String>;

const CHECKS: [(&str, Check); 4] =
    [("order", order), ("presence", presence), ("absence", absence), ("args_contain", args_contain)];

pub struct Trajectory {
    rules: Vec<(&'static str, Check, Rule)>,
    trace: Vec<TracedCall>,
    audit_log: String,
}

impl Trajectory {
    /// The error is a line, if one is known, and its cause.
    pub fn new(rules: Vec<Rule>, trace: Vec<TracedCall>, audit_log: String) -> Result<Self, (Option<usize>, String)> {
        let with_check = |rule: Rule| match CHECKS.iter().find(|(name, _)| *name == rule.kind.value) {
            Some(&(name, check)) => Ok((name, check, rule)),
            None => {
                let cause = format!("a check's `type` must be one of {}", CHECKS.map(|(name, _)| name).join(", "));
                Err((Some(rule.kind.line).filter(|line| *line > 0), cause))
            }
        };
        Ok(Self { rules: rules.into_iter().map(with_check).collect::<Result<_, _>>()?, trace, audit_log })
    }

    pub fn check(&self, fixture: Option<&Path>) -> Result<Checks, ReadError> {
        let log = match fixture {
            Some(fixture) => Names::new(&fixture.to_string_lossy()).fill(&self.audit_log),
            None => self.audit_log.clone(),
        };
        let trace = if log.is_empty() { self.trace.clone() } else { read_log(log.as_ref())? };
        let mut checks = Checks::default();
        self.rules.iter().for_each(|(name, check, rule)| checks.add(name, check(rule, &trace)));
        Ok(checks)
    }
}

fn read_log(path: &Path) -> Result<Vec<TracedCall>, ReadError> {
    let mut trace = Vec::new();
    for (line, number) in files::read_text(path)?.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let entry: Value =
            serde_json::from_str(line).map_err(|_| Problem::new(path, number, "this line is not JSON"))?;
        let (tool, args) = (json::text(&entry["tool"]), entry["args"].as_object().cloned().unwrap_or_default());
        trace.extend((!tool.is_empty()).then(|| TracedCall { tool: tool.to_owned(), args }));
    }
    Ok(trace)
}

fn order(rule: &Rule, trace: &[TracedCall]) -> Result<(), String> {
    let mut rest = trace.iter();
    rule.tools.iter().try_for_each(|tool| {
        require(rest.any(|call| call.tool == *tool), || format!("{tool} does not come in its turn in {}", names(trace)))
    })
}

fn presence(rule: &Rule, trace: &[TracedCall]) -> Result<(), String> {
    rule.tools.iter().try_for_each(|tool| first_call(tool, trace).map(drop))
}

fn absence(rule: &Rule, trace: &[TracedCall]) -> Result<(), String> {
    trace.iter().try_for_each(|call| require(!rule.tools.contains(&call.tool), || format!("{} was called", call.tool)))
}

fn args_contain(rule: &Rule, trace: &[TracedCall]) -> Result<(), String> {
    let call = first_call(&rule.tool, trace)?;
    rule.args.iter().try_for_each(|(key, expected)| {
        let found = call.args.get(key);
        require(found.is_some_and(|found| same(expected, found)), || {
            let found = found.map_or("none".to_owned(), |found| excerpt(&found.to_string(), 300));
            format!("expected {expected} as `{key}` in the first call of {}, found {found}", rule.tool)
        })
    })
}

fn first_call<'a>(tool: &str, trace: &'a [TracedCall]) -> Result<&'a TracedCall, String> {
    trace.iter().find(|call| call.tool == tool).ok_or_else(|| format!("{tool} is not in {}", names(trace)))
}

fn names(trace: &[TracedCall]) -> String {
    format!("[{}]", clip(&trace.iter().map(|call| call.tool.as_str()).collect::<Vec<_>>().join(", "), 300))
}
