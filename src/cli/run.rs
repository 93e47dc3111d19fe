//! The flags of `mcp-audit run`, with those of the tools whose files it runs.

use std::path::{Path, PathBuf};

use clap::Args;

use super::error::{CliError, usage};
use super::evals::{EvalArgs, Extras};
use super::outputs::Output;
use super::setup::AuditArgs;
use crate::evals::formats::{mcp_assert, mcpmark};
use crate::report::outputs::Format;

const ORIGINALS: &str = "As in other tools";

#[derive(Args)]
pub struct RunArgs {
    /// Files or folders of evals, in place of --suite
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pub shared: AuditArgs,
    #[command(flatten, next_help_heading = "mcp-assert files")]
    mcp_assert: mcp_assert::Flags,
    #[command(flatten, next_help_heading = "Task folders")]
    mcpmark: mcpmark::Flags,
    /// The server's program, in place of --server
    #[arg(short, long, conflicts_with_all = ["server", "config", "words"], help_heading = ORIGINALS)]
    command: Option<String>,
    /// Its arguments
    #[arg(short, long, num_args = 1.., requires = "command", help_heading = ORIGINALS)]
    args: Vec<String>,
    /// Its variables
    #[arg(short = 'e', num_args = 1.., value_name = "K=V", help_heading = ORIGINALS)]
    variables: Vec<String>,
    /// The server's URL, in place of --server
    #[arg(short, long, conflicts_with_all = ["server", "config", "words", "command"], help_heading = ORIGINALS)]
    url: Option<String>,
    /// Write a report here: Markdown for XML evals; else each --report-type, with its extension added
    #[arg(short, long, value_name = "PATH", help_heading = ORIGINALS)]
    output: Option<PathBuf>,
    /// The kinds of report for --output, also as -reportType [default: html]
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true, help_heading = ORIGINALS)]
    report_type: Vec<Format>,
}

impl RunArgs {
    pub fn resolve(mut self) -> Result<(AuditArgs, Extras), CliError> {
        // The original's -H takes several values, and its -a and -e take the file that follows them as one more.
        let is_header = |path: &mut PathBuf| !path.exists() && path.to_string_lossy().contains(':');
        if !self.shared.server.header.is_empty() {
            let headers = self.paths.extract_if(.., is_header).map(|header| header.to_string_lossy().into_owned());
            self.shared.server.header.extend(headers);
        }
        let AuditArgs { server, evals: EvalArgs { evals: paths, .. }, .. } = &mut self.shared;
        paths.append(&mut self.paths);
        for swallower in [&mut self.variables, &mut self.args] {
            let file = swallower.pop_if(|last| paths.is_empty() && is_xml(Path::new(last)));
            paths.extend(file.map(PathBuf::from));
        }
        let Some(first) = paths.first() else {
            return Err(usage("name the evals: --suite FILE or --suite FOLDER"));
        };
        let command = self.command.map(|program| shell_words::join([program].into_iter().chain(self.args)));
        server.server = server.server.take().or(command).or(self.url);
        server.env.extend(self.variables);
        let outputs = outputs(first, self.output, self.report_type);
        Ok((self.shared, Extras { mcp_assert: self.mcp_assert, mcpmark: self.mcpmark, outputs }))
    }
}

pub fn is_xml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
}

fn outputs(input: &Path, output: Option<PathBuf>, mut formats: Vec<Format>) -> Vec<Output> {
    match &output {
        Some(path) if formats.is_empty() && is_xml(input) => return vec![(Format::Markdown, path.clone())],
        Some(_) if formats.is_empty() => formats.push(Format::Html),
        _ => {}
    }
    let folder = if input.is_dir() { input } else { input.parent().unwrap_or(input) };
    let base = output.unwrap_or_else(|| folder.join("test_results/report"));
    formats.into_iter().map(|format| (format, base.with_added_extension(format.extension()))).collect()
}
