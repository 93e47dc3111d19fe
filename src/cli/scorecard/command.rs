//! `mcp-audit scorecard`: many servers, and a static site of their results.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use clap::{Args, Subcommand};
use tokio::sync::watch;

use crate::cli::console::{Stream, until_interrupted, warn};
use crate::cli::error::{CliError, Exit, usage};
use crate::cli::outputs::percent;
use crate::cli::scorecard::{self, List, Overrides, Record, Redo, Run, Shard, Store, StoreError, site};
use crate::util::text::{clip, count, duration, printable};

const EXIT_CODES: &str =
    "Exit codes: 0 the site was built, whatever the scores; 2 bad flags or files; 130 interrupted.";

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, after_help = EXIT_CODES)]
pub struct ScorecardArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// The servers to audit. The list runs commands
    #[arg(value_name = "SERVERS.yaml", required = true)]
    list: Option<PathBuf>,
    /// Where the site goes. Finished results that are already there are kept
    #[arg(long, value_name = "DIR", required = true)]
    out: Option<PathBuf>,
    /// How many servers are audited at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Audit only part I of N, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Start a new run: audit every server again, and show what changed
    #[arg(long)]
    fresh: bool,
    /// Audit again the servers that got no score
    #[arg(long, conflicts_with = "fresh")]
    retry: bool,
    /// Show change since the results in this folder
    #[arg(long, value_name = "DIR")]
    previous: Option<PathBuf>,
    /// In place of the list's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The share of a server's tools that must be reached for a score, unless its own flags say [default: 50]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_reach: Option<u8>,
    /// In place of the list's limit, for servers that have none of their own
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time_limit: Option<Duration>,
}

#[derive(Subcommand)]
enum Action {
    /// Join the results of shards into one site, or rebuild a site from one folder's results
    #[command(after_help = EXIT_CODES)]
    Merge {
        #[arg(value_name = "DIR", required = true)]
        parts: Vec<PathBuf>,
        /// Where the site goes
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Show change since the results in this folder
        #[arg(long, value_name = "DIR")]
        previous: Option<PathBuf>,
    },
}

pub async fn scorecard(args: ScorecardArgs) -> Result<Exit, CliError> {
    match (&args.action, &args.list, &args.out) {
        (Some(Action::Merge { parts, out, previous }), ..) => merge(parts, out, previous.as_deref()),
        (None, Some(list), Some(out)) => audit(list, out, &args).await,
        _ => Err(usage("give a list of servers and --out")),
    }
}

async fn audit(list: &Path, out: &Path, args: &ScorecardArgs) -> Result<Exit, CliError> {
    let mut warnings = Vec::new();
    let list = List::read(
        list,
        Overrides { seed: args.seed, time_limit: args.time_limit, min_reach: args.min_reach },
        &mut warnings,
    );
    warnings.iter().for_each(warn);
    let list = list.map_err(usage)?;
    let previous = args.previous.as_deref().map(|folder| load(Store::read, folder)).transpose()?;
    let (mut store, published) = open(out)?;
    let redo = match args {
        ScorecardArgs { fresh: true, .. } => Redo::All,
        ScorecardArgs { retry: true, .. } => Redo::Unscored,
        _ => Redo::Nothing,
    };
    let run = Run::begin(&list, args.shard, redo, &mut store, previous.as_ref())?;
    let (due, kept, mut done) = (run.due.len(), run.kept, 0);
    let shard = args.shard.map(|shard| format!(" of shard {shard}")).unwrap_or_default();
    let keeping =
        if kept > 0 { format!("; keeping {} (--fresh redoes them)", count(kept, "result")) } else { String::new() };
    Stream::Err.print(&format!("Auditing {}{shard}{keeping}\n", count(due, "server")));

    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let stop = watch::Sender::new(false);
    {
        let mut work = pin!(run.finish(args.jobs.map_or_else(cores, usize::from), &stop, |record| {
            done += 1;
            Stream::Err.print(&format!("[{done}/{due}] {}\n", printable(&outcome(record))));
        }));
        if let Some(stored) = until_interrupted(&mut work).await {
            stored?;
        } else {
            stop.send_replace(true);
            work.await?;
            let flag = if args.fresh { ", without --fresh," } else { "" };
            Stream::Err.print(&format!("Interrupted. Finished results are stored: run it again{flag} to go on.\n"));
            return Ok(Exit::Interrupted);
        }
    }
    publish(&store, &published, out)
}

fn merge(parts: &[PathBuf], out: &Path, previous: Option<&Path>) -> Result<Exit, CliError> {
    let parts: Vec<_> = parts.iter().map(|folder| load(Store::read, folder)).collect::<Result<_, _>>()?;
    let previous = previous.map(|folder| load(Store::read, folder)).transpose()?;
    let (mut store, published) = open(out)?;
    for (shard, names) in scorecard::merge(&parts, previous.as_ref(), &mut store).map_err(usage)? {
        let part =
            shard.map_or("the run is unfinished".to_owned(), |shard| format!("shard {shard} is missing or unfinished"));
        warn(format!("{part}: no result for {} ({})", count(names.len(), "server"), clip(&names.join(", "), 200)));
    }
    publish(&store, &published, out)
}

/// With the names that may have pages there.
fn open(out: &Path) -> Result<(Store, BTreeSet<String>), CliError> {
    site::prepare(out)?;
    let store = load(Store::open, out)?;
    let names = store.names();
    Ok((store, names))
}

fn load(
    reader: fn(&Path, &mut Vec<StoreError>) -> Result<Store, StoreError>,
    folder: &Path,
) -> Result<Store, CliError> {
    let mut warnings = Vec::new();
    let store = reader(folder, &mut warnings).map_err(usage)?;
    warnings.iter().for_each(warn);
    Ok(store)
}

fn publish(store: &Store, published: &BTreeSet<String>, out: &Path) -> Result<Exit, CliError> {
    let index = site::build(store, published, out)?;
    let scores: Vec<_> = store.rows().filter_map(|(_, record)| Some(record?.score())).collect();
    let scored = scores.iter().flatten().count();
    let others =
        [(scores.len() - scored, "not scored"), (store.roster.servers.len() - scores.len(), "not audited yet")];
    let others: String =
        others.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}")).collect();
    Stream::Out.print(&format!("{scored} scored{others}: {}\n", printable(&index.to_string_lossy())));
    Ok(Exit::Passed)
}

fn outcome(record: &Record) -> String {
    let name = clip(&record.name, 60);
    match (&record.unscored, record.scored().zip(record.score())) {
        (Some(unscored), _) => {
            format!("{name}: not scored. {}: {}", unscored.cause.title(), clip(unscored.headline(), 200))
        }
        (None, Some((report, score))) => {
            format!("{name}: {score}/100, reached {} of {}", report.reached(), count(report.tools.len(), "tool"))
        }
        (None, None) => format!("{name}: not scored"),
    }
}
