//! The flags that say what is called, and the plan that they give.

use std::hash::{BuildHasher, RandomState};

use clap::Args;
use globset::Glob;

use super::error::{CliError, usage};
use super::server::ServerArgs;
use crate::audit::Plan;
use crate::catalog::generate::Supplied;
use crate::catalog::safety::{Names, Scope};
use crate::engine::Limits;
use crate::report::{Area, Reach};
use crate::sandbox::{AllowedHost, Isolation};

#[derive(Args, Default)]
#[command(next_help_heading = "What is called")]
pub struct ScopeArgs {
    #[command(flatten)]
    pub consent: ConsentArgs,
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
    /// Show each tool's call policy and number of calls, and the phases that would run; call nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Calls per tool, besides repeats and shrinking
    #[arg(long, aliases = ["runs", "iterations"], value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub cases: Option<u32>,
    /// Cap the calls of the whole run
    #[arg(long, value_name = "N")]
    pub max_calls: Option<usize>,
    /// The same seed and the same replies give the same calls [default: the baseline's, or random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args, Default)]
pub struct ConsentArgs {
    /// Call every tool, uncontained, at full budget: use it only on a throw-away target
    #[arg(long)]
    pub include_writes: bool,
    /// Run the server on a copy but outside the sandbox, and so call only read-only tools
    #[arg(long)]
    pub no_sandbox: bool,
    /// Like --include-writes, for matching tools only
    #[arg(long, value_name = "GLOB")]
    pub allow_tool: Vec<Glob>,
    /// Let the sandboxed server connect there; its files stay contained
    #[arg(long, value_name = "HOST[:PORT]")]
    pub allow_net: Vec<AllowedHost>,
}

impl ScopeArgs {
    pub fn policy(&self) -> Result<Scope, CliError> {
        let set = |globs: &[Glob]| Names::new(globs).map_err(usage);
        Ok(Scope {
            include_writes: self.consent.include_writes,
            allowed: set(&self.consent.allow_tool)?,
            only: set(&self.tool)?,
            skipped: set(&self.skip_tool)?,
            ..Scope::default()
        })
    }
}

pub fn plan(server: &ServerArgs, scope: &ScopeArgs) -> Result<Plan, CliError> {
    Ok(Plan {
        revision: server.protocol,
        fixture: server.fixture.clone(),
        scope: scope.policy()?,
        isolation: match scope.consent {
            ConsentArgs { include_writes: true, .. } => Isolation::Trusted,
            ConsentArgs { no_sandbox: true, .. } => Isolation::Copy,
            _ => Isolation::Sandbox,
        },
        allowed_net: scope.consent.allow_net.clone(),
        supplied: scope.value.clone(),
        // Short enough to type, and to survive a JSON reader that uses floats.
        seed: scope.seed.unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000),
        cases: scope.cases.map(|cases| cases as usize),
        limits: Limits { timeout: server.call_limit(), max_calls: scope.max_calls },
        startup: server.startup_limit(),
        ignores: Vec::new(),
        min_reach: Reach::DEFAULT_MINIMUM,
        sections: sections(scope)?,
        lint_only: false,
        load: None,
        held_back: Default::default(),
    })
}

fn sections(scope: &ScopeArgs) -> Result<Vec<Area>, CliError> {
    let is_chosen =
        |section: &Area| (scope.only.is_empty() || scope.only.contains(section)) && !scope.skip.contains(section);
    Some(Area::ALL.into_iter().filter(is_chosen).collect::<Vec<_>>())
        .filter(|chosen| !chosen.is_empty())
        .ok_or_else(|| usage("--only and --skip leave no section to run"))
}
