//! `mcp-audit.toml`: its keys become flags, which are then parsed with those of the command line.

mod file;
pub mod flags;
mod merge;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{CommandFactory, Parser};

use super::args::{Action, Cli};
use super::console::Stream;
use super::error::{CliError, usage};
use crate::checks::registry::Ignore;
use crate::util::files;
use crate::util::text::printable;
use flags::FILE_NAME;
use merge::Merge;

/// Parses the command line with the settings that apply to it. Like clap, it exits on a bad flag or `--help`.
pub fn parse(mut words: Vec<OsString>) -> Result<Action, CliError> {
    let ignores = add_settings(&mut words)?;
    let cli = Cli::parse_from(words);
    let mut action = cli.command.unwrap_or(Action::Audit(Box::new(cli.audit)));
    let output = match &mut action {
        Action::Audit(args) => &mut args.output,
        Action::Run(args) => &mut args.shared.output,
        Action::Load(args) => &mut args.reports,
        Action::Lint(args) => &mut args.output,
        _ => return Ok(action),
    };
    output.ignore.extend(ignores);
    Ok(action)
}

fn add_settings(words: &mut Vec<OsString>) -> Result<Vec<Ignore>, CliError> {
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let names_a_file = words[..end].iter().any(|word| word.as_encoded_bytes().starts_with(b"--settings"));
    if !names_a_file && !Path::new(FILE_NAME).exists() {
        return Ok(Vec::new());
    }
    // A flag may need another that only the file gives. What is really wrong shows in the parse that follows.
    let Ok(matches) = Cli::command().ignore_errors(true).try_get_matches_from(words.iter()) else {
        return Ok(Vec::new());
    };
    let (name, matches) = matches.subcommand().unwrap_or(("audit", &matches));
    let mut cli = Cli::command();
    cli.build();
    let reads_settings = |command: &&clap::Command| command.get_arguments().any(|flag| flag.get_id() == "no_settings");
    let Some(command) = cli.find_subcommand(name).filter(reads_settings) else { return Ok(Vec::new()) };
    let named = matches.get_one::<PathBuf>("settings").map(PathBuf::as_path);
    let path = named.or(Some(Path::new(FILE_NAME)).filter(|path| path.exists()));
    let is_refused = matches.value_source("no_settings") == Some(ValueSource::CommandLine);
    let Some(path) = path.filter(|_| !is_refused) else { return Ok(Vec::new()) };

    let file = file::parse(path, &files::read_text(path)?, &cli).map_err(usage)?;
    let merge = Merge::new(&file, command, matches);
    words.splice(end..end, merge.flags().map_err(usage)?);
    let withheld = match merge.withheld().join(", ") {
        names if names.is_empty() => names,
        names => format!(", except those meant for its own server: {names}"),
    };
    Stream::Err.print(&format!("Using the settings in {}{withheld}\n", printable(&path.to_string_lossy())));
    Ok(file.ignores)
}
