//! `mcp-audit completions` and `mcp-audit man`: the command line, described for a shell and for `man`.

use std::path::{Path, PathBuf};

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;

use super::console;
use super::error::{CliError, Exit};
use crate::util::files::FileError;

#[derive(Args)]
pub struct CompletionsArgs {
    #[arg(value_enum, ignore_case = true)]
    shell: Shell,
}

#[derive(Args)]
pub struct ManArgs {
    /// Write that page and one for each command into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn completions(args: &CompletionsArgs, mut command: Command) -> Result<Exit, CliError> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    print(&script)
}

pub fn man(args: &ManArgs, command: Command) -> Result<Exit, CliError> {
    let command = command.disable_help_subcommand(true);
    let Some(folder) = &args.out else {
        let mut page = Vec::new();
        Man::new(command).render(&mut page)?;
        return print(&page);
    };
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(command, folder))
        .map_err(|source| FileError::Write { path: folder.clone(), source })?;
    Ok(Exit::Passed)
}

fn print(text: &[u8]) -> Result<Exit, CliError> {
    console::deliver(Path::new("-"), &String::from_utf8_lossy(text))?;
    Ok(Exit::Passed)
}
