//! The flags of evals.

use std::path::PathBuf;

use clap::Args;

use super::error::{CliError, usage};
use super::outputs::Output;
use super::server::ServerArgs;
use crate::audit::Plan;
use crate::evals::Options;
use crate::evals::formats::{mcp_assert, mcpmark};
use crate::evals::providers::ModelSpec;
use crate::protocol::target::Target;

#[derive(Args, Default)]
#[command(next_help_heading = "Evals")]
pub struct EvalArgs {
    /// A file or folder of evals, in any of the formats; repeatable. Eval files run commands
    #[arg(long, visible_alias = "suite", short = 's', short_alias = 'f', value_name = "PATH")]
    pub evals: Vec<PathBuf>,
    /// The model for evals that name none, and for tools that are hard to reach; repeatable
    #[arg(short, long, alias = "models", value_name = "PROVIDER/NAME", value_delimiter = ',')]
    model: Vec<String>,
    /// Where --model is served, as by Ollama or llama.cpp; no key is needed then
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<url::Url>,
    /// Run each test this many times, and give pass@1, pass@k and pass^k
    #[arg(long, alias = "k", value_name = "K", value_parser = clap::value_parser!(u32).range(1..=1000))]
    trials: Option<u32>,
    /// Cap the model's turns in one test
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// Cap the tokens of one test
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// How many independent tests run at once [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Store the models' turns in this file
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Take the models' turns from this file: no key and no cost
    #[arg(long, value_name = "FILE", conflicts_with = "record")]
    replay_model: Option<PathBuf>,
}

impl EvalArgs {
    pub fn options(&self, target: Option<Target>, server: &ServerArgs, plan: &Plan) -> Result<Options, CliError> {
        let model = |name: &String| ModelSpec::named(name, self.base_url.as_ref().map(url::Url::to_string));
        Ok(Options {
            paths: self.evals.clone(),
            target,
            revision: server.protocol,
            fixture: server.fixture.clone(),
            models: self.model.iter().map(model).collect::<Result<_, _>>().map_err(usage)?,
            seed: plan.seed,
            timeout: server.timeout,
            startup: server.startup_timeout,
            trials: self.trials,
            max_turns: self.max_turns,
            max_tokens: self.max_tokens,
            jobs: self.jobs.map_or(4, usize::from),
            record: self.record.clone(),
            replay: self.replay_model.clone(),
            ..Options::default()
        })
    }
}

/// What `run` adds to the audit's flags.
#[derive(Default)]
pub struct Extras {
    pub mcp_assert: mcp_assert::Flags,
    pub mcpmark: mcpmark::Flags,
    pub outputs: Vec<Output>,
}
