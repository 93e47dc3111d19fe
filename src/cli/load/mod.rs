//! `mcp-audit load`: from flags and a file to the settings of a load run.

mod prepared;
mod shape;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::baseline::BaselineArgs;
use super::client_config;
use super::console::warn;
use super::error::CliError;
use super::outputs::OutputArgs;
use super::plan::ScopeArgs;
use super::server::ServerArgs;
use super::setup::AuditArgs;
use crate::load::config::{Config, OutputFormat};
use crate::protocol::target::{TransportKind, is_url};
use crate::report::Grade;
use crate::report::outputs::Format;
use crate::util::files;

pub use prepared::{Prepared, check_target};
pub use shape::{LimitArgs, LoadArgs};

const ORIGINAL: &str = "As in mcp-load-test";
const ORIGINAL_TIMEOUT: Duration = Duration::from_secs(30);

const AFTER_HELP: &str = "\
Examples:
  mcp-audit load --server \"npx -y my-server\" --duration 20s
  mcp-audit load --server http://127.0.0.1:3000/mcp --rate 500 --max-p99 200ms
  mcp-audit load --config load.yaml

--config takes a load file (YAML or JSON) as well as a client's.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct LoadCommand {
    /// The server's command, in place of --server
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "server")]
    words: Vec<String>,
    #[command(flatten)]
    shape: LoadArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    pub reports: OutputArgs,
    #[command(flatten)]
    against: BaselineArgs,
    /// In place of --server; it also brings the defaults --patterns explore-then-act and --min-grade C
    #[arg(long, value_name = "URL|PROGRAM", conflicts_with_all = ["server", "words"], help_heading = ORIGINAL)]
    endpoint: Option<String>,
    /// Changes nothing: the breaking point is always looked for
    #[arg(long = "breaking-point", help_heading = ORIGINAL)]
    _breaking_point: bool,
    /// The kind of report for --output, or else for stdout
    #[arg(long, value_enum, ignore_case = true, help_heading = ORIGINAL)]
    format: Option<OutputFormat>,
    /// Write that report here
    #[arg(long, value_name = "PATH", help_heading = ORIGINAL)]
    output: Option<PathBuf>,
}

impl LoadCommand {
    pub fn resolve(self) -> Result<(AuditArgs, Prepared), CliError> {
        let Self { words, mut shape, mut server, scope, reports, against, endpoint, format, output, .. } = self;
        let is_clients = |path: &mut PathBuf| files::read_text(path).is_ok_and(|text| client_config::is_one(&text));
        let path = server.config.take_if(|path| !is_clients(path));
        let file = path.as_deref().map(shape::read_config).transpose()?.unwrap_or_default();
        server.take_words(&words);
        if endpoint.is_some() {
            shape.take_original_defaults(Grade::C);
            server.timeout.get_or_insert(ORIGINAL_TIMEOUT);
        }
        if !server.is_named() {
            server.server = endpoint.or(file.endpoint.clone()).map(as_server);
        }
        take_connection(&mut server, &file);
        let outputs = match (format.or(file.format), output.or(file.output.clone())) {
            (None | Some(OutputFormat::Console), None) => None,
            (None | Some(OutputFormat::Console), Some(path)) => Some((Format::Text, path)),
            (Some(OutputFormat::Json), path) => Some((Format::Json, path.unwrap_or("-".into()))),
            (Some(OutputFormat::Markdown), path) => Some((Format::Markdown, path.unwrap_or("-".into()))),
        };
        // A file's choice of stdout gives way to a flag's.
        let outputs =
            outputs.filter(|(_, path)| format.is_some() || reports.files().iter().all(|(_, own)| own != path));
        shape.overruled_by(&file).iter().for_each(warn);
        let prepared =
            Prepared { settings: shape.settings(file)?, outputs: outputs.into_iter().collect(), config: path };
        Ok((AuditArgs { server, scope, shape, output: reports, against, ..AuditArgs::default() }, prepared))
    }
}

/// An endpoint is one program, though its path may hold spaces.
fn as_server(endpoint: String) -> String {
    if std::path::Path::new(&endpoint).is_file() { shell_words::quote(&endpoint).into_owned() } else { endpoint }
}

/// The file's transport and credentials, where they suit the server and the flags give none.
fn take_connection(server: &mut ServerArgs, file: &Config) {
    let Some(named) = &server.server else { return };
    if is_url(named) {
        server.transport = server.transport.or(file.transport.filter(|kind| *kind != TransportKind::Stdio));
        if !server.oauth.asks_for_login() {
            server.header.splice(..0, file.header.clone());
        }
    } else {
        server.env.splice(..0, file.variables.clone());
    }
}
