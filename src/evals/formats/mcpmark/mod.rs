//! MCPMark's task folders: a start state, a prompt and a verifier.

mod attempt;
mod messages;
mod select;
mod states;
mod store;
mod task;
mod variables;
mod verifier;

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use crate::evals::providers::ModelSpec;
use crate::evals::{Batch, Context, Options};
use crate::protocol::target::Target;
use crate::report::{EvalFormat, EvalTest, TestStatus};
use crate::util::yaml::{Problem, ReadError};
use attempt::Attempt;
use store::Store;
use task::{Task, find};

#[derive(Debug, Clone, Default, clap::Args)]
#[group(id = "mcpmark")]
#[command(next_help_heading = "Task folders")]
pub struct Flags {
    /// Only the tasks of this service, such as filesystem or postgres
    #[arg(long = "mcp", value_name = "SERVICE")]
    service: Option<String>,

    /// Only these tasks: a category, CATEGORY/TASK, or part of a name
    #[arg(long, value_name = "FILTER")]
    tasks: Option<String>,

    /// Only the tasks of this suite, such as standard or easy
    #[arg(long, value_name = "SUITE")]
    task_suite: Option<String>,

    /// Keep each run's result under this name, so that the same command resumes
    #[arg(long, value_name = "NAME")]
    exp_name: Option<String>,

    /// Keep each run's result in this folder [default with --exp-name: results]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// How long the agent may work on one task [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = crate::util::text::duration)]
    task_timeout: Option<Duration>,
}

/// Whether this folder is one task.
pub fn is_task(folder: &Path) -> bool {
    let has = |name| find(folder, name).is_some();
    has(task::DESCRIPTION) && (has(task::META) || verifier::script(folder).is_some())
}

/// Whether this folder holds start states or results, and so no tests.
pub fn is_data(folder: &Path) -> bool {
    const STATES: [&str; 4] = ["test_environments", "postgres_state", "github_state", "notion_state"];
    let is_named = |names: &[&str]| {
        folder.file_name().is_some_and(|name| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
    };
    let is_beside_task = || {
        let siblings = folder.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        siblings.into_iter().any(|sibling| is_task(&sibling.path()))
    };
    let is_state = is_named(&STATES) || (is_named(&["state", "site"]) && is_beside_task());
    (is_state && !is_task(folder)) || folder.join(store::MARKER).exists()
}

/// All task folders under one of the user's paths, in name order.
pub fn load(folders: &[PathBuf], options: &Options, warnings: &mut Vec<Problem>) -> Result<Box<dyn Batch>, ReadError> {
    variables::load_fallbacks()?;
    let mut tasks: Vec<Task> = Vec::new();
    for folder in folders {
        let task = Task::read(folder, &options.mcpmark, warnings)?;
        if let Some(namesake) = tasks.iter().find(|other| other.name() == task.name()) {
            let cause = format!("{} is also called {}; change a task_id", namesake.given.display(), task.name());
            return Err(Problem::new(folder, None, cause).into());
        }
        tasks.push(task);
    }
    Ok(Box::new(Tasks(select::chosen(tasks, &options.mcpmark, warnings))))
}

struct Tasks(Vec<Task>);

impl Tasks {
    /// Each run, in the report's order. With no model, each task is listed once.
    fn runs<'a>(&'a self, context: &'a Context) -> Vec<(&'a Task, Option<&'a ModelSpec>, EvalTest)> {
        let mut runs = Vec::new();
        for task in &self.0 {
            let file = task.given.display().to_string();
            let test =
                EvalTest { name: task.name(), format: EvalFormat::Mcpmark, file, trial: 1, ..EvalTest::default() };
            for model in &context.options.models {
                let test = EvalTest { agent: Some(model.title()), model: Some(model.title()), ..test.clone() };
                runs.extend(
                    (1..=context.trials()).map(|trial| (task, Some(model), EvalTest { trial, ..test.clone() })),
                );
            }
            if context.options.models.is_empty() {
                runs.push((task, None, test.ended(TestStatus::Skipped, "a task needs a model: give --model")));
            }
        }
        runs
    }

    fn give_notices(&self, context: &Context) {
        let Some(target) = &context.options.target else { return };
        if self.0.iter().any(|task| self.0.first().is_some_and(|first| first.service != task.service)) {
            context.notice("--server serves the tasks of several services; --mcp chooses one.".to_owned());
        }
        let names_copy = matches!(target, Target::Command(line) if line.names_fixture());
        if !names_copy && self.0.iter().any(|task| task.service == "filesystem") {
            context.notice("--server has no {{fixture}}, so it may not see a task's own copy of its files.".to_owned());
        }
    }
}

impl Batch for Tasks {
    fn planned(&self, context: &Context) -> Vec<EvalTest> {
        self.runs(context).into_iter().map(|(_, _, test)| test).collect()
    }

    fn run<'a>(&'a self, context: &'a Context) -> LocalBoxFuture<'a, ()> {
        Box::pin(async move {
            self.give_notices(context);
            variables::fallbacks().iter().for_each(|(name, value)| context.secrets.add_variable(name, value));
            let store = Store::of(&context.options);
            let (mut isolated, mut sharing) = (Vec::new(), Vec::new());
            for (position, (task, model, test)) in self.runs(context).into_iter().enumerate() {
                let Some(model) = model else {
                    context.record(position, test);
                    continue;
                };
                let attempt = Attempt { task, model, context, store: store.as_ref() };
                let queue = if attempt.is_isolated() { &mut isolated } else { &mut sharing };
                queue.push(async move { context.record(position, attempt.resume_or_run(test).await) });
            }
            context.side_by_side(isolated).await;
            for run in sharing {
                run.await;
            }
        })
    }
}
