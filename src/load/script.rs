//! Patterns fitted to one server, so that a bad one is refused before the load starts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::pattern::{Body, Builtin, OnError, Pattern, RANDOM_TOOL, Request, WrittenStep};
use super::sequence::Sequence;
use super::template::{Template, Variable};
use crate::catalog::Tool;
use crate::util::json;
use crate::util::placeholders::Placeholders;
use crate::util::text::{clip, nearest};
use crate::util::yaml::Problem;

/// Agents read more than they write.
const READ_WEIGHT: f64 = 4.0;

/// What patterns can draw on.
pub struct Offered {
    pub tools: HashMap<String, Arc<Tool>>,
    pub working: Vec<Sequence>,
    pub uris: Vec<String>,
    pub placeholders: Placeholders,
    /// A request that needs no tool.
    pub idle_method: &'static str,
}

pub struct Script {
    pub name: String,
    pub weight: f64,
    pub think_time: Duration,
    pub on_error: OnError,
    pub actions: Vec<Action>,
}

pub enum Action {
    Written(Request),
    /// One of these working sequences, by index.
    AnyOf(Vec<usize>),
    /// Reads a listed resource.
    ReadAny,
    /// Reads the resource that the session last read.
    ReadAgain,
}

/// With no patterns, each working sequence is a script.
pub fn scripts(patterns: &[Pattern], offered: &Offered) -> Result<Vec<Script>, Problem> {
    if patterns.is_empty() {
        return Ok(offered.discovered());
    }
    let script = |pattern: &Pattern| {
        let actions = match &pattern.body {
            Body::Builtin(builtin) => offered.builtin(*builtin),
            Body::Steps(steps) => steps.iter().map(|step| offered.action(step)).collect::<Result<_, _>>()?,
        };
        let Pattern { name, weight, think_time, on_error, .. } = pattern.clone();
        Ok(Script { name, weight, think_time, on_error, actions })
    };
    patterns.iter().map(script).collect()
}

impl Offered {
    /// For refusing a pattern before any call is made, when it is not yet known which calls work.
    pub fn check(&self, patterns: &[Pattern]) -> Result<(), Problem> {
        let steps = patterns.iter().flat_map(|pattern| match &pattern.body {
            Body::Builtin(_) => &[][..],
            Body::Steps(steps) => steps,
        });
        steps.into_iter().try_for_each(|step| self.check_names(step))
    }

    fn check_names(&self, step: &WrittenStep) -> Result<(), Problem> {
        if let Request::Call { tool: Template::Fixed(name), .. } = &step.request
            && !name.as_str().is_some_and(|name| self.tools.contains_key(name))
        {
            let name = json::as_text(name);
            let mut known: Vec<_> = self.tools.keys().map(String::as_str).chain(["tools/call", "tools/list"]).collect();
            known.sort_unstable();
            let nearest = nearest(&name, known).unwrap_or_default();
            return Err(
                step.problem(format!("the server has no tool `{}`; the nearest is `{nearest}`", clip(&name, 100)))
            );
        }
        if step.request.uses(&Variable::RandomUri) && self.uris.is_empty() {
            return Err(step.problem("{{random.uri}} needs a resource, and the server lists none"));
        }
        Ok(())
    }

    fn action(&self, step: &WrittenStep) -> Result<Action, Problem> {
        if step.request.uses(&Variable::RandomTool) && self.working.is_empty() {
            return Err(step.problem(
                "{{random.tool}} needs a tool that works and may be loaded; name one, or allow it with --allow-tool",
            ));
        }
        let is_blank = |arguments: &Template| *arguments == Template::Map(Vec::new());
        Ok(match &step.request {
            Request::Call { tool, arguments } if *tool == RANDOM_TOOL && arguments.iter().all(is_blank) => {
                Action::AnyOf(self.those(|_| true))
            }
            request => Action::Written(request.clone()),
        })
    }

    fn those(&self, is_wanted: impl Fn(&Sequence) -> bool) -> Vec<usize> {
        (0..self.working.len()).filter(|index| is_wanted(&self.working[*index])).collect()
    }

    /// Picks among the preferred sequences, or else among all, or else sends the request that needs no tool.
    fn preferring(&self, is_preferred: impl Fn(&Sequence) -> bool) -> Action {
        let choices = [self.those(is_preferred), self.those(|_| true)].into_iter().find(|found| !found.is_empty());
        choices.map_or_else(|| self.idle(), Action::AnyOf)
    }

    fn idle(&self) -> Action {
        Action::Written(Request::Method { method: self.idle_method, params: Template::Fixed(json!({})) })
    }

    fn builtin(&self, builtin: Builtin) -> Vec<Action> {
        let write = || self.preferring(|sequence| !sequence.reads_only());
        let read = || self.preferring(Sequence::reads_only);
        let workflow = ["create", "process", "cleanup"];
        match builtin {
            Builtin::ExploreThenAct => vec![self.idle(), self.preferring(|_| true)],
            Builtin::ReadThenWrite if self.uris.is_empty() => vec![read(), write(), read()],
            Builtin::ReadThenWrite => vec![Action::ReadAny, write(), Action::ReadAgain],
            Builtin::MultiStepWorkflow if workflow.iter().all(|name| self.tools.contains_key(*name)) => {
                let id = ("id".to_owned(), Template::Variable(Variable::Previous(vec!["id".to_owned()])));
                let arguments = [Vec::new(), vec![id.clone()], vec![id]].map(|entries| Some(Template::Map(entries)));
                let call = |(name, arguments)| Request::Call { tool: Template::Fixed(Value::from(name)), arguments };
                workflow.into_iter().zip(arguments).map(call).map(Action::Written).collect()
            }
            Builtin::MultiStepWorkflow => vec![self.preferring(|sequence| sequence.0.len() > 1), read()],
        }
    }

    fn discovered(&self) -> Vec<Script> {
        let script = |name: &str, weight, action| Script {
            name: name.to_owned(),
            weight,
            think_time: Duration::ZERO,
            on_error: OnError::Abort,
            actions: vec![action],
        };
        let of_sequence = |(index, sequence): (usize, &Sequence)| {
            script(sequence.name(), if sequence.reads_only() { READ_WEIGHT } else { 1.0 }, Action::AnyOf(vec![index]))
        };
        match &self.working[..] {
            [] => vec![script(self.idle_method, 1.0, self.idle())],
            working => working.iter().enumerate().map(of_sequence).collect(),
        }
    }
}
