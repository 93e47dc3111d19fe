//! Assertions: what each type needs, checked when the file is loaded.

mod evidence;
#[cfg(test)]
mod tests;
mod verdict;

pub use evidence::{Clarification, Evidence};

use super::json_path::JsonPath;
use super::source::Source;
use super::written::{self, Text};
use crate::evals::formats::go;
use crate::util::text::excerpt;
use crate::util::yaml::{Located, Problem};

const DEPTH_LIMIT: usize = 10;

pub struct Assertion {
    name: String,
    claim: Claim,
}

/// A `String` that is not a tool's name or the pattern of `Matches` is a template.
enum Claim {
    AnyOf(Vec<Assertion>),
    AllOf(Vec<Assertion>),
    Not(Box<Assertion>),
    Called(String),
    NotCalled(String),
    CallCount {
        tool: Option<String>,
        count: String,
    },
    CallOrder(Vec<String>),
    ParamsEqual {
        tool: String,
        params: Vec<(String, String)>,
    },
    ParamsMatch {
        tool: String,
        params: Vec<(String, String)>,
    },
    ResultEquals {
        tool: String,
        path: JsonPath,
        value: String,
    },
    Contains(Subject, String),
    OutputLacks(String),
    Matches(Subject, String),
    MaxTokens(String),
    MaxLatency(String),
    NoErrors,
    NoUnknownTools,
    NoQuestions,
    NoRateLimits,
    ExitCode {
        tool: Option<String>,
        code: String,
    },
    /// It can never pass, for this reason.
    Incomplete(String),
}

/// A text to look in. The streams carry the `cli` tool, where one is named.
enum Subject {
    Output,
    Stdout(Option<String>),
    Stderr(Option<String>),
}

enum Unfit {
    Lacks(&'static str),
    NotWhole(String),
    Broken(Problem),
}

type Build = fn(&mut Fields) -> Result<Claim, Unfit>;

const TYPES: [(&str, Build); 20] = [
    ("tool_called", |it| Ok(Claim::Called(it.tool()?))),
    ("tool_not_called", |it| Ok(Claim::NotCalled(it.tool()?))),
    ("tool_call_count", |it| {
        let count = it.given.count.as_deref().or(it.given.value.as_deref());
        Ok(Claim::CallCount { tool: it.tool().ok(), count: whole(count.unwrap_or("0"))? })
    }),
    ("tool_call_order", |it| match &it.given.sequence[..] {
        [] => Err(Unfit::Lacks("sequence")),
        sequence => Ok(Claim::CallOrder(sequence.to_vec())),
    }),
    ("tool_param_equals", |it| Ok(Claim::ParamsEqual { tool: it.tool()?, params: it.params() })),
    ("tool_param_matches_regex", |it| {
        for (_, pattern) in it.given.params.0.iter().filter(|(_, pattern)| !pattern.value.contains("{{")) {
            it.regex(pattern)?;
        }
        Ok(Claim::ParamsMatch { tool: it.tool()?, params: it.params() })
    }),
    ("tool_result_matches_json", |it| {
        let path = it.given.path.as_ref().ok_or(Unfit::Lacks("path"))?;
        let path = JsonPath::compile(path, it.source).map_err(Unfit::Broken)?;
        Ok(Claim::ResultEquals { tool: it.tool()?, path, value: it.value()? })
    }),
    ("output_contains", |it| Ok(Claim::Contains(Subject::Output, it.value()?))),
    ("output_not_contains", |it| Ok(Claim::OutputLacks(it.value()?))),
    ("output_regex", |it| Ok(Claim::Matches(Subject::Output, it.pattern()?))),
    ("max_tokens", |it| Ok(Claim::MaxTokens(whole(&it.value()?)?))),
    ("max_latency_ms", |it| Ok(Claim::MaxLatency(whole(&it.value()?)?))),
    ("no_error_messages", |_| Ok(Claim::NoErrors)),
    ("no_hallucinated_tools", |_| Ok(Claim::NoUnknownTools)),
    ("no_clarification_questions", |_| Ok(Claim::NoQuestions)),
    ("no_rate_limit_errors", |_| Ok(Claim::NoRateLimits)),
    ("cli_exit_code_equals", |it| {
        let code = it.given.value.as_deref().or(it.given.expected.as_deref());
        Ok(Claim::ExitCode { tool: it.tool().ok(), code: whole(code.unwrap_or("0"))? })
    }),
    ("cli_stdout_contains", |it| Ok(Claim::Contains(Subject::Stdout(it.tool().ok()), it.value()?))),
    ("cli_stderr_contains", |it| Ok(Claim::Contains(Subject::Stderr(it.tool().ok()), it.value()?))),
    ("cli_stdout_regex", |it| Ok(Claim::Matches(Subject::Stdout(it.tool().ok()), it.pattern()?))),
];

impl Assertion {
    pub fn compile(given: &Located<written::Assertion>, source: &mut Source) -> Result<Self, Problem> {
        Self::nested(given, source, 0)
    }

    fn nested(given: &Located<written::Assertion>, source: &mut Source, depth: usize) -> Result<Self, Problem> {
        let Located { line, value: given } = given;
        if depth > DEPTH_LIMIT {
            return Err(source.problem(*line, format!("assertions are nested more than {DEPTH_LIMIT} deep")));
        }
        let mut child = |child| Self::nested(child, source, depth + 1);
        let (name, claim) = if !given.any_of.is_empty() {
            ("anyOf", Claim::AnyOf(given.any_of.iter().map(child).collect::<Result<_, _>>()?))
        } else if !given.all_of.is_empty() {
            ("allOf", Claim::AllOf(given.all_of.iter().map(child).collect::<Result<_, _>>()?))
        } else if let Some(negated) = &given.not {
            ("not", Claim::Not(Box::new(child(negated)?)))
        } else {
            return Self::simple(Fields { given, line: *line, source });
        };
        Ok(Self { name: name.to_owned(), claim })
    }

    fn simple(mut fields: Fields) -> Result<Self, Problem> {
        let Some(kind) = &fields.given.kind else {
            return Err(fields.source.problem(fields.line, "an assertion needs `type`, `anyOf`, `allOf` or `not`"));
        };
        let kind = Located { line: kind.line, value: kind.value.trim().to_lowercase() };
        let (name, build) = TYPES[fields.source.find("assertion type", &kind, TYPES.iter().map(|(name, _)| *name))?];
        let claim = match build(&mut fields) {
            Ok(claim) => claim,
            Err(Unfit::Broken(problem)) => return Err(problem),
            Err(Unfit::Lacks(key)) => fields.incomplete(name, format!("it has no `{key}`")),
            Err(Unfit::NotWhole(text)) => fields.incomplete(name, not_whole(&text)),
        };
        Ok(Self { name: fields.tool().map_or(name.to_owned(), |tool| format!("{name} {tool}")), claim })
    }

    /// Whether its verdict can turn on the answer being a question.
    pub fn needs_judge(&self) -> bool {
        match &self.claim {
            Claim::AnyOf(parts) | Claim::AllOf(parts) => parts.iter().any(Self::needs_judge),
            Claim::Not(negated) => negated.needs_judge(),
            claim => matches!(claim, Claim::NoQuestions | Claim::NoErrors),
        }
    }
}

struct Fields<'a, 'b> {
    given: &'a written::Assertion,
    line: usize,
    source: &'a mut Source<'b>,
}

impl Fields<'_, '_> {
    fn tool(&self) -> Result<String, Unfit> {
        self.given.tool.clone().filter(|tool| !tool.is_empty()).ok_or(Unfit::Lacks("tool"))
    }

    fn value(&mut self) -> Result<String, Unfit> {
        let value = self.given.value.clone().ok_or(Unfit::Lacks("value"))?;
        Ok(self.source.template(&Located { line: self.line, value }))
    }

    fn params(&mut self) -> Vec<(String, String)> {
        self.given.params.0.iter().map(|(path, value)| (path.clone(), self.source.template(value))).collect()
    }

    fn pattern(&self) -> Result<String, Unfit> {
        self.regex(self.given.pattern.as_ref().ok_or(Unfit::Lacks("pattern"))?)
    }

    fn regex(&self, pattern: &Text) -> Result<String, Unfit> {
        let broken = |cause: go::BadPattern| Unfit::Broken(self.source.problem(pattern.line, cause.to_string()));
        go::check_regex(&pattern.value).map_err(broken)?;
        Ok(pattern.value.clone())
    }

    fn incomplete(&mut self, name: &str, reason: String) -> Claim {
        self.source.warn(self.line, format!("this `{name}` will fail: {reason}"));
        Claim::Incomplete(reason)
    }
}

/// A whole number, or a template that may give one.
fn whole(text: &str) -> Result<String, Unfit> {
    let may_be = text.contains("{{") || text.trim().parse::<i64>().is_ok();
    if may_be { Ok(text.to_owned()) } else { Err(Unfit::NotWhole(text.to_owned())) }
}

fn not_whole(text: &str) -> String {
    format!("`{}` is not a whole number", excerpt(text, 40))
}
