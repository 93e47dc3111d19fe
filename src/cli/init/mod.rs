//! `mcp-audit init`: a settings file and a workflow to start from.

mod project;

use std::path::Path;
use std::sync::LazyLock;

use clap::Args;
use regex::Regex;

use super::console::Stream;
use super::error::{CliError, Exit, usage};
use super::server::{ServerArgs, target};
use super::settings::flags::FILE_NAME;
use crate::protocol::target::{command_pieces, is_url};
use crate::util::files;
use crate::util::secrets::{Piece, Secrets, Variables};
use crate::util::text::{pattern, printable};

const WORKFLOW: &str = ".github/workflows/mcp-audit.yml";
const LOCAL_ACTION: &str = "./.github/actions/mcp-audit";

#[derive(Args)]
pub struct InitArgs {
    /// A URL, or a command [default: guessed from package.json, pyproject.toml or Cargo.toml]
    #[arg(long, value_name = "COMMAND|URL")]
    server: Option<String>,
    /// Where the workflow finds mcp-audit's Action
    #[arg(long, value_name = "OWNER/REPO@REF", value_parser = action)]
    action: Option<String>,
    /// Overwrite the files if they exist
    #[arg(long)]
    force: bool,
}

fn action(text: &str) -> Result<String, &'static str> {
    static LOCATION: LazyLock<Regex> = pattern!(r"^(?-u:\w[\w-]*(/[\w.-]+)+@[\w./+-]+)$");
    LOCATION.is_match(text).then(|| text.to_owned()).ok_or("give a repository and a tag, branch or commit")
}

/// The release that this program is, if it was built from a repository on GitHub.
fn own_action() -> Option<String> {
    let repository = env!("CARGO_PKG_REPOSITORY").strip_prefix("https://github.com/")?;
    action(&format!("{}@v{}", repository.trim_end_matches('/').trim_end_matches(".git"), env!("CARGO_PKG_VERSION")))
        .ok()
}

pub fn init(args: InitArgs) -> Result<Exit, CliError> {
    let existing: Vec<_> =
        [FILE_NAME, WORKFLOW].into_iter().filter(|path| Path::new(path).symlink_metadata().is_ok()).collect();
    if !args.force && !existing.is_empty() {
        return Err(usage(format!("this would overwrite {}; --force allows that", existing.join(" and "))));
    }
    let project = project::find().or_else(|error| if args.server.is_some() { Ok(None) } else { Err(error) })?;
    let guess = project.as_ref().and_then(|project| Some((project.server.clone()?, project.manifest)));
    let (server, source) =
        args.server.map(|server| (server, "--server")).or(guess).ok_or_else(|| {
            usage("no package.json, pyproject.toml or Cargo.toml here names a program; give --server")
        })?;
    let secrets = Secrets::of(&target(&ServerArgs { server: Some(server.clone()), ..ServerArgs::default() })?);
    let mut variables = Variables::new(&secrets);
    // The variables are filled in after the command is split into words, so they need no quotes.
    let pieces =
        if is_url(&server) { variables.split(&server) } else { command_pieces(&server, &mut variables, |_| "") };
    let (server, names) = (Piece::join(&pieces), variables.names().collect::<Vec<_>>());
    let steps = if is_url(&server) { Vec::new() } else { project.map(|project| project.steps).unwrap_or_default() };
    let action = args.action.or_else(own_action);

    let written = [(FILE_NAME, settings(&server)), (WORKFLOW, workflow(&server, &names, &steps, action.as_deref()))];
    written.iter().try_for_each(|(path, _)| files::check_writable(Path::new(path)))?;
    written.iter().try_for_each(|(path, content)| files::write_whole(Path::new(path), content))?;
    let shown = printable(&server);
    Stream::Out.print(&format!("Wrote {FILE_NAME} and {WORKFLOW}.\nThe server, from {source}: {shown}\n"));
    if action.is_none() {
        Stream::Out.print(&format!(
            "Before you push, change `uses: {LOCAL_ACTION}` in the workflow to the OWNER/REPO@REF that holds \
             mcp-audit, or put a copy of mcp-audit's source at that path.\n"
        ));
    }
    if !names.is_empty() {
        let names = names.join(", ");
        Stream::Out.print(&format!("Secrets were left out. Set {names} here, and among the repository's secrets.\n"));
    }
    Stream::Out.print("Now build the server if it needs that, and run `mcp-audit`.\n");
    Ok(Exit::Passed)
}

/// A string on one line, which TOML and YAML read alike.
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn settings(server: &str) -> String {
    include_str!("settings.toml").replace("SERVER", &quoted(server))
}

fn workflow(server: &str, secrets: &[&str], steps: &[&str], action: Option<&str>) -> String {
    let audit = match action {
        Some(action) => format!("uses: {action}"),
        None => format!("uses: {LOCAL_ACTION} # CHANGE THIS to the OWNER/REPO@REF that holds mcp-audit"),
    };
    // GitHub evaluates an expression even in a quoted string, so its opening is written as one that gives it.
    let audit = format!("{audit}\n  with:\n    server: {}", quoted(&server.replace("${{", "${{ '$' }}{{")));
    let variables: String = secrets.iter().map(|name| format!("\n    {name}: ${{{{ secrets.{name} }}}}")).collect();
    let audit = if secrets.is_empty() { audit } else { format!("{audit}\n  env:{variables}") };
    let steps = steps.iter().copied().chain([audit.as_str()]);
    let steps: String = steps.map(|step| format!("      - {}\n", step.replace('\n', "\n      "))).collect();
    include_str!("workflow.yml").to_owned() + &steps
}
