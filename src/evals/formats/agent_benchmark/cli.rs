//! A `cli` server: one tool that runs a command with the model's arguments.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::source::Source;
use super::template::Scope;
use super::written::{self, Text};
use crate::catalog::{self, Tool};
use crate::evals::agent::text_result;
use crate::evals::command::{self, Exit};
use crate::evals::formats::go;
use crate::protocol::target::CommandLine;
use crate::util::text::clip;
use crate::util::yaml::Problem;

const POWERSHELL: &[&str] = &["-NoProfile", "-NonInteractive", "-Command"];
const SHELLS: [(&str, &[&str]); 6] = [
    ("bash", &["-c"]),
    ("sh", &["-c"]),
    ("zsh", &["-c"]),
    ("powershell", POWERSHELL),
    ("pwsh", POWERSHELL),
    ("cmd", &["/C"]),
];
const HELP_TIME: Duration = Duration::from_secs(10);
const HELP_LENGTH: usize = 50_000;
const SUBCOMMAND_LIMIT: usize = 50;

pub struct Program {
    command: String,
    /// Still without its script.
    shell: CommandLine,
    tool: String,
    help_commands: Vec<String>,
    discovers_help: bool,
}

impl Program {
    pub fn compile(given: &written::Server, command: String, scope: &Scope, source: &Source) -> Result<Self, Problem> {
        let render = |text: Option<&String>| text.map(|text| scope.render(text)).filter(|text| !text.is_empty());
        let usual = if cfg!(windows) { "powershell" } else { "bash" };
        let shell = Text {
            line: given.shell.as_ref().unwrap_or(&given.name).line,
            value: render(given.shell.as_ref().map(|shell| &shell.value)).as_deref().unwrap_or(usual).to_lowercase(),
        };
        let (program, flags) = SHELLS[source.find("shell", &shell, SHELLS.iter().map(|(name, _)| *name))?];
        let help_commands =
            if given.help_commands.is_empty() { given.help_command.as_slice() } else { &given.help_commands };
        Ok(Self {
            command: command.trim().to_owned(),
            shell: CommandLine {
                directory: render(given.working_dir.as_ref()).map(PathBuf::from),
                ..CommandLine::new(program, flags)
            },
            tool: format!("{}_execute", render(given.tool_prefix.as_ref()).as_deref().unwrap_or("cli")),
            help_commands: help_commands.iter().map(|command| scope.render(command)).collect(),
            discovers_help: !given.disable_help_auto_discovery,
        })
    }

    /// Its tool, with the command's help in the description.
    pub async fn describe(&self) -> Result<Arc<Tool>, String> {
        // With no command, the model's arguments would be a command of their own.
        if self.command.is_empty() {
            return Err("its `command` is empty".to_owned());
        }
        if let Some(folder) = self.shell.directory.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(format!("its `working_dir`, {}, is not a folder", folder.display()));
        }
        command::run(&self.script("exit 0"), HELP_TIME).await.map_err(|error| error.to_string())?;
        let help = clip(&self.help().await, HELP_LENGTH);
        let description = format!("Runs `{}` with the given arguments.\n\n{help}", self.command);
        let args = json!({"type": "string", "description": "What follows the command, as typed in a shell"});
        let schema = json!({"type": "object", "properties": {"args": args}});
        let definition = json!({"name": self.tool, "description": description.trim_end(), "inputSchema": schema});
        catalog::tools([definition]).pop().ok_or_else(|| "its `tool_prefix` gives no usable name".to_owned())
    }

    pub async fn execute(&self, arguments: Value, limit: Duration) -> Value {
        let args = match &arguments["args"] {
            Value::Null => String::new(),
            Value::Array(words) => shell_words::join(words.iter().map(go::text)),
            args => go::text(args),
        };
        let (code, stdout, stderr) = match command::run(&self.script(&format!("{} {args}", self.command)), limit).await
        {
            Ok(finished) => match finished.exit {
                Exit::Status(status) => (status.code().unwrap_or(-1), finished.stdout, finished.stderr),
                Exit::TimedOut(_) => (-1, String::new(), finished.failure().unwrap_or_default()),
            },
            Err(error) => (-1, String::new(), error.to_string()),
        };
        let reply = json!({"exit_code": code, "stdout": stdout, "stderr": stderr});
        text_result(&reply.to_string(), code != 0)
    }

    fn script(&self, script: &str) -> CommandLine {
        let mut line = self.shell.clone();
        line.arguments.push(script.to_owned());
        line
    }

    async fn help(&self) -> String {
        let mut pages = Vec::new();
        for command in &self.help_commands {
            pages.extend(self.page(command).await);
        }
        if self.help_commands.is_empty() && self.discovers_help {
            for flag in ["--help", "-h", "help"].into_iter().chain(cfg!(windows).then_some("/?")) {
                if let Some(page) = self.page(&format!("{} {flag}", self.command)).await {
                    pages.push(page);
                    break;
                }
            }
        }
        let overview =
            if self.help_commands.len() < 2 { pages.first().cloned().unwrap_or_default() } else { String::new() };
        for name in subcommands(&overview) {
            let page = self.page(&format!("{} {name} --help", self.command)).await;
            pages.extend(page.map(|page| format!("## {name}\n{page}")));
        }
        pages.join("\n\n")
    }

    async fn page(&self, script: &str) -> Option<String> {
        let finished = command::run(&self.script(script), HELP_TIME).await.ok()?;
        Some(finished.stdout.trim().to_owned()).filter(|page| finished.exit.is_success() && !page.is_empty())
    }
}

/// The first words of the lines under `COMMANDS:`. They go to a shell, so only plain ones count.
fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let lines = help.lines().map(str::trim).skip_while(|line| !line.starts_with("COMMANDS:") && *line != "COMMANDS");
    let entries = lines.skip(1).take_while(|line| !line.ends_with(':'));
    let names = entries.filter_map(|line| line.split([' ', '\t', ',']).next());
    let is_plain = |name: &&str| {
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c))
    };
    names.filter(is_plain).take(SUBCOMMAND_LIMIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_under_the_heading_are_subcommands() {
        let help = "USAGE:\n  tool\nCOMMANDS:\n  add, a  Adds\n\n  list  Lists\n  $(date)  No\n  -v\nOPTIONS:\n  more";
        assert_eq!(subcommands(help).collect::<Vec<_>>(), ["add", "list"]);
    }
}
