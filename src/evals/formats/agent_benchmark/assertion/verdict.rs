//! Decides an assertion.

use serde_json::Value;

use super::{Assertion, Claim, Clarification, Evidence, Subject, not_whole};
use crate::evals::agent::MadeCall;
use crate::evals::formats::agent_benchmark::json_path::normal_form;
use crate::evals::formats::agent_benchmark::template::Scope;
use crate::evals::formats::go;
use crate::report::EvalCheck;
use crate::util::text::{clip, count};

const NO_CLI_CALL: &str = "no `cli` tool was run";

struct Verdict {
    holds: bool,
    /// True either way, since `not` may turn a pass into the failure to explain.
    found: String,
}

/// Why an assertion cannot be decided. It fails, under `not` too.
type Undecided = String;

fn verdict(holds: bool, found: impl Into<String>) -> Result<Verdict, Undecided> {
    Ok(Verdict { holds, found: found.into() })
}

impl Assertion {
    pub fn check(&self, evidence: &Evidence, scope: &Scope) -> EvalCheck {
        let Verdict { holds, found } =
            self.decide(evidence, scope).unwrap_or_else(|found| Verdict { holds: false, found });
        EvalCheck { name: self.name.clone(), passed: holds, detail: Some(clip(&found, 1000)) }
    }

    fn as_part(&self, evidence: &Evidence, scope: &Scope) -> Result<Verdict, Undecided> {
        let named = |text: String| format!("{}: {text}", self.name);
        let Verdict { holds, found } = self.decide(evidence, scope).map_err(named)?;
        verdict(holds, named(found))
    }

    fn decide(&self, evidence: &Evidence, scope: &Scope) -> Result<Verdict, Undecided> {
        let conversation = evidence.conversation;
        let names = || conversation.calls().map(|made| made.call.name.as_str());
        let calls = || match names().collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => "no tool was called".to_owned(),
            names => format!("the calls were {names}"),
        };
        let whole = |template: &str| {
            let text = scope.render(template);
            text.trim().parse::<i128>().map_err(|_| not_whole(&text))
        };
        let at_most = |used: i128, template: &str, unit: &str| {
            let limit = whole(template)?;
            verdict(used <= limit, format!("{used} {unit}, with a limit of {limit}"))
        };
        match &self.claim {
            Claim::AnyOf(parts) => combine(parts, true, evidence, scope),
            Claim::AllOf(parts) => combine(parts, false, evidence, scope),
            Claim::Not(negated) => negated.as_part(evidence, scope).and_then(|part| verdict(!part.holds, part.found)),
            Claim::Called(tool) => verdict(names().any(|name| name == tool), calls()),
            Claim::NotCalled(tool) => verdict(names().all(|name| name != tool), calls()),
            Claim::CallCount { tool, count: wanted } => {
                let made = names().filter(|name| tool.as_ref().is_none_or(|tool| tool == name)).count();
                let wanted = whole(wanted)?;
                verdict(made as i128 == wanted, format!("expected {wanted}, found {}", count(made, "call")))
            }
            Claim::CallOrder(sequence) => {
                let mut rest = names();
                let holds = sequence.iter().all(|tool| rest.any(|name| name == tool));
                verdict(holds, format!("expected {} in that order; {}", sequence.join(", "), calls()))
            }
            Claim::ParamsEqual { tool, params } => {
                let wanted: Vec<_> = params.iter().map(|(path, value)| (path, scope.render(value))).collect();
                some_call(evidence, tool, |made| {
                    wanted.iter().try_for_each(|(path, wanted)| expect(path, &normal_form(param(made, path)?), wanted))
                })
            }
            Claim::ParamsMatch { tool, params } => {
                let patterns = params.iter().map(|(_, pattern)| go::regex(&scope.render(pattern)));
                let patterns: Vec<_> = patterns.collect::<Result<_, _>>().map_err(|bad| bad.to_string())?;
                some_call(evidence, tool, |made| {
                    params.iter().zip(&patterns).try_for_each(|((path, written), pattern)| {
                        let found = go::text(param(made, path)?);
                        let mismatch = || format!("`{path}` is {}, which does not match `{written}`", quoted(&found));
                        if pattern.is_match(&found) { Ok(()) } else { Err(mismatch()) }
                    })
                })
            }
            Claim::ResultEquals { tool, path, value } => {
                let wanted = scope.render(value);
                some_call(evidence, tool, |made| expect(path.written(), &path.read(made)?, &wanted))
            }
            Claim::Contains(subject, value) => contains(subject, &scope.render(value), evidence),
            Claim::OutputLacks(value) => contains(&Subject::Output, &scope.render(value), evidence)
                .and_then(|has| verdict(!has.holds, has.found)),
            Claim::Matches(subject, pattern) => {
                let pattern = go::regex(pattern).map_err(|bad| bad.to_string())?;
                subject.look(evidence, |text| match pattern.find(text) {
                    Some(found) => (true, format!("has the match {}", quoted(found.as_str()))),
                    None => (false, "has no match".to_owned()),
                })
            }
            Claim::MaxTokens(limit) => {
                at_most(i128::from(conversation.input_tokens) + i128::from(conversation.output_tokens), limit, "tokens")
            }
            Claim::MaxLatency(limit) => at_most(conversation.elapsed.as_millis() as i128, limit, "ms"),
            Claim::NoErrors => none(evidence.first_error(), "there was no error"),
            Claim::NoUnknownTools => {
                let unknown = names().find(|name| !evidence.tools.contains(name));
                none(unknown.map(|name| format!("the agent has no tool {}", quoted(name))), "every tool was known")
            }
            Claim::NoQuestions => {
                let asked = evidence.clarification != Clarification::NotAsked;
                none(
                    asked.then(|| format!("the model asked {}", quoted(&conversation.answer))),
                    "no question was found",
                )
            }
            Claim::NoRateLimits => {
                let refusals = conversation.rate_limited as usize;
                verdict(refusals == 0, format!("{} got HTTP 429", count(refusals, "request")))
            }
            Claim::ExitCode { tool, code } => match (whole(code)?, evidence.cli_reply(tool.as_deref())) {
                (wanted, Some(reply)) => verdict(
                    i128::from(reply.exit_code) == wanted,
                    format!("expected {wanted}, found {}", reply.exit_code),
                ),
                (_, None) => verdict(false, NO_CLI_CALL),
            },
            Claim::Incomplete(reason) => Err(reason.clone()),
        }
    }
}

impl Subject {
    fn look(&self, evidence: &Evidence, search: impl Fn(&str) -> (bool, String)) -> Result<Verdict, Undecided> {
        let (name, text) = match self {
            Self::Output => ("the output", Some(evidence.output.clone())),
            Self::Stdout(tool) => ("stdout", evidence.cli_reply(tool.as_deref()).map(|reply| reply.stdout)),
            Self::Stderr(tool) => ("stderr", evidence.cli_reply(tool.as_deref()).map(|reply| reply.stderr)),
        };
        let Some(text) = text else { return verdict(false, NO_CLI_CALL) };
        match (search(&text), self) {
            ((true, found), _) => verdict(true, format!("{name} {found}")),
            ((false, found), Self::Output) => {
                verdict(false, format!("{name} {found}; the answer is {}", quoted(&evidence.conversation.answer)))
            }
            ((false, found), _) => verdict(false, format!("{name} {found}; it is {}", quoted(&text))),
        }
    }
}

/// One part whose verdict is `decisive` decides the whole.
fn combine(parts: &[Assertion], decisive: bool, evidence: &Evidence, scope: &Scope) -> Result<Verdict, Undecided> {
    let verdicts: Vec<_> = parts.iter().map(|part| part.as_part(evidence, scope)).collect();
    if let Some(part) = verdicts.iter().flatten().find(|part| part.holds == decisive) {
        return verdict(decisive, &part.found);
    }
    let found: Vec<_> = verdicts.into_iter().map(|part| part.map(|part| part.found)).collect::<Result<_, _>>()?;
    verdict(!decisive, found.join("; "))
}

fn contains(subject: &Subject, wanted: &str, evidence: &Evidence) -> Result<Verdict, Undecided> {
    subject.look(evidence, |text| {
        let has = text.contains(wanted);
        (has, format!("{} {}", if has { "has" } else { "lacks" }, quoted(wanted)))
    })
}

fn none(found: Option<String>, otherwise: &str) -> Result<Verdict, Undecided> {
    verdict(found.is_none(), found.as_deref().unwrap_or(otherwise))
}

fn some_call(
    evidence: &Evidence,
    tool: &str,
    fits: impl Fn(&MadeCall) -> Result<(), String>,
) -> Result<Verdict, Undecided> {
    match evidence.calls_to(tool).map(|made| fits(made).err()).collect::<Option<Vec<_>>>() {
        None => verdict(true, "a call matches"),
        Some(misfits) if misfits.is_empty() => verdict(false, "it was not called"),
        Some(misfits) => verdict(false, misfits.join("; ")),
    }
}

fn param<'a>(made: &'a MadeCall, path: &str) -> Result<&'a Value, String> {
    let arguments = &made.call.arguments;
    let nested = path.split('.').try_fold(arguments, |value, key| value.get(key));
    nested.or_else(|| arguments.get(path)).ok_or_else(|| format!("`{path}` was not given"))
}

fn expect(what: &str, found: &str, wanted: &str) -> Result<(), String> {
    if found == wanted { Ok(()) } else { Err(format!("`{what}` is {}, not {}", quoted(found), quoted(wanted))) }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", clip(text, 160))
}
