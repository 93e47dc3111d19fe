//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use globset::Glob;

use super::baseline::BaselineArgs;
use super::compare::{CompareArgs, MergeArgs};
use super::evals::{EvalArgs, RunArgs};
use super::init::InitArgs;
use super::lint::LintArgs;
use super::load::{LoadArgs, LoadCommand};
use super::manual::{CompletionsArgs, ManArgs};
use super::oauth::OAuthArgs;
use super::outputs::Output;
use super::report::ReportArgs;
use super::scorecard::ScorecardArgs;
use super::settings::SettingsArgs;
use crate::client::Revision;
use crate::generate::Supplied;
use crate::registry::Ignore;
use crate::report::FileArgs;
use crate::scorecard::Area;
use crate::target::TransportKind;
use crate::text::duration;

const AFTER_HELP: &str = "\
Examples:
  mcp-audit --server \"npx -y my-server\"
  mcp-audit --server http://127.0.0.1:3000/mcp -H \"Authorization: Bearer $TOKEN\"
  mcp-audit --threshold 95 --json report.json -- python server.py

Exit codes: 0 the gate passed, 1 it failed, 2 bad flags or files, 3 could not audit, 130 interrupted.";

const REPLAY_HELP: &str = "\
Exit codes: 1 a warning or error is still failing, else 3 if one could not run, else 0; 2 bad flags or files.";

/// Fuzzes, checks and scores a Model Context Protocol server.
#[derive(Parser)]
#[command(name = "mcp-audit", version, args_conflicts_with_subcommands = true, arg_required_else_help = true, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Action>,
    #[command(flatten)]
    pub audit: AuditArgs,
}

#[derive(Subcommand)]
pub enum Action {
    /// Audit a server (the default)
    Audit(Box<AuditArgs>),
    /// Run evals alone: mcp-assert or agent-benchmark YAML, qa_pair XML, or task folders
    #[command(aliases = ["ci", "snapshot", "coverage"])]
    Run(Box<RunArgs>),
    /// Load a server with many sessions, and find how many it can serve
    Load(Box<LoadCommand>),
    /// Show what changed between two reports
    Compare(CompareArgs),
    /// Join the reports of load runs that were made side by side
    Merge(MergeArgs),
    /// Make one call and show its verdict
    Call(CallArgs),
    /// Check the definitions of the tools, on a server or in a saved list, and call none
    Lint(Box<LintArgs>),
    /// Run each finding of a report again: fixed, still failing or could not run
    Replay(ReplayArgs),
    /// Render a stored report again, in any format
    Report(ReportArgs),
    /// Audit a list of servers, and build a static site that ranks them
    Scorecard(Box<ScorecardArgs>),
    /// Write mcp-audit.toml and a GitHub workflow
    Init(InitArgs),
    /// Audit a bundled server that has bugs
    Demo(DemoArgs),
    /// Explain a rule, or list them all
    Explain { rule: Option<String> },
    /// Print a shell's completion script
    Completions(CompletionsArgs),
    /// Print the man page
    Man(ManArgs),
    /// Serve the demo's server on stdio
    #[command(hide = true)]
    DemoServer,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// A URL, or a command (split by shell quoting rules, run without a shell)
    #[arg(long, value_name = "COMMAND|URL")]
    pub server: Option<String>,
    /// Take the server from a client's file (`mcpServers` or `servers`)
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Which server of that file
    #[arg(long, requires = "config")]
    pub name: Option<String>,
    /// Use this transport, without detecting it
    #[arg(short, long, value_enum, ignore_case = true)]
    pub transport: Option<TransportKind>,
    /// Use this protocol revision, without detecting it
    #[arg(long, value_name = "DATE")]
    pub protocol: Option<Revision>,
    /// Add a variable to the server's environment
    #[arg(long, value_name = "K=V")]
    pub env: Vec<String>,
    /// Send a header with every request
    #[arg(short = 'H', long, value_name = "K: V")]
    pub header: Vec<String>,
    /// Run the server in this directory
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Copy this folder into scratch; {{fixture}} in the command and in --env names the copy
    #[arg(long, value_name = "DIR")]
    pub fixture: Option<PathBuf>,
    /// How long a call may take [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// How long the server may take to start [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub startup_timeout: Option<Duration>,
    #[command(flatten)]
    pub oauth: OAuthArgs,
    #[command(flatten)]
    pub file: SettingsArgs,
}

#[derive(Args, Default)]
#[command(next_help_heading = "What is called")]
pub struct ScopeArgs {
    /// Call every tool, uncontained, at full budget: you vouch that the target is a throw-away
    #[arg(long)]
    pub include_writes: bool,
    /// Run the server uncontained, and so call only read-only tools
    #[arg(long)]
    pub no_sandbox: bool,
    /// Like --include-writes, for matching tools only
    #[arg(long, value_name = "GLOB")]
    pub allow_tool: Vec<Glob>,
    /// Run only these sections
    #[arg(long, value_name = "SECTIONS", value_enum, value_delimiter = ',', ignore_case = true)]
    pub only: Vec<Area>,
    /// Leave these sections out
    #[arg(long, value_name = "SECTIONS", value_enum, value_delimiter = ',', ignore_case = true)]
    pub skip: Vec<Area>,
    /// Audit only matching tools
    #[arg(long, value_name = "GLOB")]
    pub tool: Vec<Glob>,
    /// Leave matching tools out
    #[arg(long, value_name = "GLOB")]
    pub skip_tool: Vec<Glob>,
    /// Give an argument a value that works; TOOL may be *
    #[arg(long, value_name = "TOOL.ARG=JSON")]
    pub value: Vec<Supplied>,
    /// Show each tool's lane and budget, and call nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Calls per tool, besides repeats and shrinking
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub cases: Option<u32>,
    /// Cap the calls of the whole run
    #[arg(long, value_name = "N")]
    pub max_calls: Option<usize>,
    /// The same seed and the same replies give the same calls [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Gate and output")]
pub struct OutputArgs {
    /// Fail below this score, in place of failing on any error
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=100))]
    pub threshold: Option<u8>,
    /// Take a rule's findings out of the score and the gate
    #[arg(long, value_name = "RULE[:TOOL]")]
    pub ignore: Vec<Ignore>,
    /// Show notes in full, and every conformance check
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    files: FileArgs,
}

#[derive(Args, Default)]
pub struct AuditArgs {
    /// The server's command, in place of --server
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["server", "config"])]
    pub words: Vec<String>,
    #[command(flatten)]
    pub server: ServerArgs,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub evals: EvalArgs,
    /// Add a brief load run to the audit
    #[arg(long, help_heading = "Load")]
    pub load: bool,
    #[command(flatten)]
    pub shape: LoadArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub against: BaselineArgs,
    /// Write the successes and findings into this folder as YAML tests for mcp-assert
    #[arg(long, value_name = "DIR", conflicts_with = "dry_run", help_heading = "Gate and output")]
    pub emit_suite: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = REPLAY_HELP)]
pub struct ReplayArgs {
    /// A report that an audit wrote with --json
    #[arg(value_name = "REPORT.json")]
    pub report: PathBuf,
    /// The server's command, in place of --server
    #[arg(last = true, value_name = "COMMAND", conflicts_with_all = ["server", "config"])]
    pub words: Vec<String>,
    /// Call any tool, uncontained: you vouch that the target is a throw-away
    #[arg(long)]
    pub include_writes: bool,
    /// Run the server uncontained, and so call only read-only tools
    #[arg(long)]
    pub no_sandbox: bool,
    /// Like --include-writes, for matching tools only
    #[arg(long, value_name = "GLOB")]
    pub allow_tool: Vec<Glob>,
    /// Vouch for a value that the audit was given, so that it is sent as it is
    #[arg(long, value_name = "TOOL.ARG=JSON")]
    pub value: Vec<Supplied>,
    /// Write the outcome as JSON; - is stdout
    #[arg(long, value_name = "PATH")]
    pub json: Option<PathBuf>,
    #[command(flatten)]
    pub server: ServerArgs,
}

#[derive(Args)]
pub struct CallArgs {
    pub tool: String,
    /// The arguments as JSON, which may hold {{fixture}}; without it the call has no `arguments` key
    pub arguments: Option<String>,
    /// Make this call first; repeatable
    #[arg(long, num_args = 2, value_names = ["TOOL", "JSON"])]
    pub after: Vec<String>,
    /// Accepted so that an audit's flags can be reused; `call` always makes the call that you name
    #[arg(long, hide = true, alias = "no-sandbox")]
    pub include_writes: bool,
    /// Make the call in the sandbox, as the audit does
    #[arg(long, conflicts_with = "include_writes")]
    pub sandbox: bool,
    #[command(flatten)]
    pub server: ServerArgs,
}

#[derive(Args)]
pub struct DemoArgs {
    /// The same seed gives the same calls
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    pub output: OutputArgs,
}

impl ServerArgs {
    /// The words after `--`, if there are any, are the server's command.
    pub fn take_words(&mut self, words: &[String]) {
        if !words.is_empty() {
            self.server = Some(shell_words::join(words));
        }
    }

    pub fn is_named(&self) -> bool {
        self.server.is_some() || self.config.is_some()
    }
}

impl OutputArgs {
    pub fn files(&self) -> Vec<Output> {
        self.files.asked()
    }
}
