//! The commands. Each one's flags are in its own file.

use clap::{Parser, Subcommand};

use super::call::CallArgs;
use super::compare::CompareArgs;
use super::demo::command::DemoArgs;
use super::init::InitArgs;
use super::lint::LintArgs;
use super::load::LoadCommand;
use super::manual::{CompletionsArgs, ManArgs};
use super::merge::MergeArgs;
use super::replay::ReplayArgs;
use super::report::ReportArgs;
use super::run::RunArgs;
use super::scorecard::command::ScorecardArgs;
use super::setup::AuditArgs;

const AFTER_HELP: &str = "\
Examples:
  mcp-audit --server \"npx -y my-server\"
  mcp-audit --server http://127.0.0.1:3000/mcp -H \"Authorization: Bearer $TOKEN\"
  mcp-audit --threshold 95 --json report.json -- python server.py

Exit codes: 0 the gate passed, 1 it failed, 2 bad flags or files, 3 could not audit, 130 interrupted.";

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
    #[command(alias = "fuzz")]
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
