//! mcp-assert's YAML: one test in each file, and no model.

mod blocks;
mod checks;
mod expect;
mod file;
mod heard;
mod instance;
mod server_block;
mod session;
mod snapshots;
mod test;
mod trajectory;
mod values;

use std::path::Path;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use crate::evals::{Batch, Context, Options};
use crate::report::{EvalTest, TestStatus};
use crate::util::placeholders::FIXTURE;
use crate::util::yaml::{Document, Problem, ReadError};
use checks::Checks;
use instance::Instance;
use server_block::ServerBlock;
use session::Session;
use snapshots::Snapshots;
use test::{Block, Live, Plan, Test};

#[derive(Debug, Clone, Default, clap::Args)]
#[group(id = "mcp-assert")]
#[command(next_help_heading = "mcp-assert files")]
pub struct Flags {
    /// Compare each `assert` block's reply with the suite's .snapshots.json, in place of its `expect`
    #[arg(long)]
    pub snapshot: bool,
    /// Save the replies to .snapshots.json
    #[arg(long, visible_alias = "update-snapshots")]
    pub update: bool,
    /// Run each server's command in this Docker image, unless its file names one
    #[arg(long, value_name = "IMAGE")]
    pub docker: Option<String>,
    /// Let `assert` tests with the same `server` block share one process and one copy of the fixture
    #[arg(long)]
    pub reuse_server: bool,
}

struct Suite {
    tests: Vec<Test>,
    snapshots: Option<Snapshots>,
}

/// Instances that `--reuse-server` keeps for later tests.
type Idle<'a> = Vec<(&'a ServerBlock, Instance)>;

/// All such files under one of the user's paths, in name order.
pub fn load(
    suite: &Path,
    documents: &[Document],
    options: &Options,
    warnings: &mut Vec<Problem>,
) -> Result<Box<dyn Batch>, ReadError> {
    let tests = documents.iter().map(|document| Test::load(document, options, warnings));
    let tests = tests.collect::<Result<Vec<_>, _>>()?;
    let Flags { snapshot, update, .. } = options.mcp_assert;
    let snapshots = (snapshot || update).then(|| Snapshots::load(suite, &tests, update)).transpose()?;
    Ok(Box::new(Suite { tests, snapshots }))
}

impl Batch for Suite {
    fn planned(&self, context: &Context) -> Vec<EvalTest> {
        self.trials(context).map(|(test, trial)| test.entry(trial)).collect()
    }

    /// One at a time, since tests may share a server's files or database.
    fn run<'a>(&'a self, context: &'a Context) -> LocalBoxFuture<'a, ()> {
        let run = async move {
            let mut idle = Idle::new();
            for (position, (test, trial)) in self.trials(context).enumerate() {
                let began = Instant::now();
                let result = self.attempt(test, test.entry(trial), context, &mut idle).await;
                context.record(position, EvalTest { duration_ms: began.elapsed().as_millis() as u64, ..result });
            }
            for (_, instance) in idle {
                instance.close().await;
            }
        };
        run.boxed_local()
    }
}

impl Suite {
    fn trials(&self, context: &Context) -> impl Iterator<Item = (&Test, u32)> {
        let trials = context.trials();
        self.tests.iter().flat_map(move |test| (1..=trials).map(move |trial| (test, trial)))
    }

    async fn attempt<'a>(&self, test: &'a Test, entry: EvalTest, context: &Context, idle: &mut Idle<'a>) -> EvalTest {
        if let Some(reason) = &test.skip {
            return entry.ended(TestStatus::Skipped, reason);
        }
        let fixture = context.options.fixture.as_deref();
        if test.names_fixture && fixture.is_none() {
            context.notice(format!("Tests use {FIXTURE}, but no --fixture was given, so it holds no files."));
        }
        let live = match &test.plan {
            Err(problem) => return entry.ended(TestStatus::Failed, problem.to_string()),
            Ok(Plan::Trajectory(trajectory)) => {
                return judge(entry, trajectory.check(fixture).map_err(|error| error.to_string()));
            }
            Ok(Plan::Live(live)) => live,
        };
        let shares = context.options.mcp_assert.reuse_server && matches!(live.block, Block::Call(_));
        let instance = match idle.iter().position(|(server, _)| shares && **server == live.server) {
            Some(index) => idle.swap_remove(index).1,
            None => match Instance::start(live, context).await {
                Ok(instance) => instance,
                Err(reason) => return entry.ended(TestStatus::Errored, reason),
            },
        };
        let result = self.converse(live, &instance, entry, context).await;
        // A server that crashed or is stuck must not fail the tests after this one.
        let was_answered = result.status == TestStatus::Passed || !result.checks.is_empty();
        if shares && was_answered && !instance.server.client().is_closed() {
            idle.push((&live.server, instance));
        } else {
            instance.close().await;
        }
        result
    }

    async fn converse(&self, live: &Live, instance: &Instance, entry: EvalTest, context: &Context) -> EvalTest {
        let mut session = Session::new(instance, live.timeout);
        let result = match (&self.snapshots, &live.block) {
            (Some(snapshots), Block::Call(call)) => {
                let reply = async {
                    session.set_up(&live.setup).await?;
                    session.call(&call.tool, &call.args).await
                };
                match reply.await {
                    Ok(mut reply) => {
                        // The copy's path is new in every run, and the file gets committed.
                        reply.text = context.secrets.redact(&reply.text.replace(&instance.fixture, FIXTURE));
                        snapshots.judge(entry, &call.tool, reply)
                    }
                    Err(reason) => entry.ended(TestStatus::Failed, reason),
                }
            }
            _ => judge(entry, blocks::run(live, &mut session).await),
        };
        let transcript = session.transcript.take();
        EvalTest { tool_calls: transcript.len(), transcript, ..result }
    }
}

fn judge(entry: EvalTest, outcome: Result<Checks, String>) -> EvalTest {
    match outcome {
        Ok(checks) => entry.judged(checks.0),
        Err(reason) => entry.ended(TestStatus::Failed, reason),
    }
}
