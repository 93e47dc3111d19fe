//! Has a launcher download or build the server without running it. This is the one step outside the sandbox.

use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::environment::{Environment, cache_variable, pair};
use super::invocation::Program;
use super::launcher::Launcher;
use super::node;
use super::python::has_inline_metadata;
use super::shortcut::Shortcut;
use crate::target::CommandLine;
use crate::transport::process::Process;

const KEPT_OUTPUT: u64 = 1 << 20;
const SHOWN_LINES: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("could not run `{program}`: {source}")]
    Launch { program: String, source: io::Error },
    #[error("`{program}` could not install or build the server")]
    Failed { program: String, stderr: String },
    #[error("`{program}` did not install or build the server in {}", humantime::format_duration(*.waited))]
    Slow { program: String, waited: Duration },
}

impl InstallError {
    pub fn stderr(&self) -> &str {
        if let Self::Failed { stderr, .. } = self { stderr } else { "" }
    }
}

pub struct Install {
    /// A step before `line`.
    pub first: Option<CommandLine>,
    pub line: CommandLine,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It writes only the launcher's cache.
    Download,
    /// It writes into the project, so it is for the copy. The environment goes into the staging folder.
    Sync,
    /// It prints the built program and its arguments, each ended by a zero byte.
    Build,
    /// It prints the interpreter that is to run the script.
    Script,
}

impl Install {
    /// `None` if the program has nothing to install.
    pub fn of(program: &Program, line: &CommandLine, environment: &Environment, staging: &Path) -> Option<Self> {
        let (launcher, split) = program.split()?;
        let first = split.server.first().map_or("", String::as_str);
        let mut variables = [line.environment.clone(), environment.invocation.assignments.clone()].concat();
        variables.extend(environment.cache(launcher).map(|cache| pair(cache_variable(launcher), &cache)));
        variables.push(pair("TMPDIR", staging));
        let own = |more: &[&str]| {
            split.own.iter().map(String::as_str).chain(more.iter().copied()).map(str::to_owned).collect()
        };
        let has = |options: &[&str]| !split.values(options).is_empty();
        let mut before = None;
        let (arguments, kind): (Vec<_>, _) = match launcher {
            // Naming a local program as a package would fetch a stranger's package of that name.
            Launcher::Npm
                if has(&["--call", "-c"])
                    || split.packages(launcher).iter().all(|package| node::is_local(&program.project(), package)) =>
            {
                return None;
            }
            Launcher::Npm if has(&["--package", "-p"]) => (own(&["--call", "exit 0"]), Kind::Download),
            Launcher::Npm => (own(&["--package", first, "--call", "exit 0"]), Kind::Download),
            Launcher::UvTool if has(&["--from"]) => (own(&["python", "-c", ""]), Kind::Download),
            Launcher::UvTool => (own(&["--from", first, "python", "-c", ""]), Kind::Download),
            Launcher::UvRun if has_inline_metadata(&program.project().join(first)) => {
                let script = program.project().join(first).to_string_lossy().into_owned();
                before = Some(vec!["sync".to_owned(), "--script".to_owned(), script.clone()]);
                (["python", "find", "--script", &script].map(str::to_owned).into(), Kind::Script)
            }
            Launcher::UvRun => {
                variables.push(pair("UV_PROJECT_ENVIRONMENT", &staging.join("venv")));
                let mut arguments: Vec<_> = own(&["python", "-c", ""]);
                // The variable names the cache; the option would be made to name its copy.
                if let Some(at) = arguments.iter().position(|word| word.starts_with("--cache-dir")) {
                    arguments.drain(at..at + if arguments[at].contains('=') { 1 } else { 2 });
                }
                arguments.retain(|word| {
                    !["-m", "--module", "-s", "--script", "--no-sync", "--active"].contains(&word.as_str())
                });
                (arguments, Kind::Sync)
            }
            Launcher::Cargo if cfg!(unix) => {
                let runner = r#"target.'cfg(all())'.runner=['printf', '%s\0']"#;
                (after_verb(program, &["--config", runner])?, Kind::Build)
            }
            Launcher::Go if cfg!(unix) && program.arguments.first().is_some_and(|verb| verb == "run") => {
                // `go run` removes the program when it is done.
                variables.push(pair("MCP_AUDIT_BUILT", &staging.join("server")));
                let keep = r#"sh -c 'cp "$0" "$MCP_AUDIT_BUILT" && printf "%s\0" "$MCP_AUDIT_BUILT" "$@"'"#;
                (after_verb(program, &["-exec", keep])?, Kind::Build)
            }
            _ => return None,
        };
        if matches!(launcher, Launcher::UvTool | Launcher::UvRun) {
            // Later the packages are read-only, and each launch would compile them again.
            variables.push(("UV_COMPILE_BYTECODE".to_owned(), "1".to_owned()));
        }
        let (environment, directory) = (variables, Some(program.directory.clone()));
        let line = CommandLine { program: program.path.clone(), arguments, environment, directory };
        Some(Self { first: before.map(|arguments| CommandLine { arguments, ..line.clone() }), line, kind })
    }

    /// What to run in the launcher's place, given what `line` printed.
    pub fn shortcut(&self, program: &Program, printed: &str) -> Option<Shortcut> {
        match self.kind {
            Kind::Download | Kind::Sync => None,
            Kind::Script => {
                Some(Shortcut::new(program, program.split()?.1.server.len(), vec![printed.trim().to_owned()]))
            }
            Kind::Build => {
                let (built, arguments) = printed.split_once('\0')?;
                let built = program.directory.join(built).to_string_lossy().into_owned();
                Some(Shortcut::new(program, arguments.matches('\0').count(), vec![built]))
            }
        }
    }
}

fn after_verb(program: &Program, options: &[&str]) -> Option<Vec<String>> {
    let at = program.arguments.iter().position(|word| word == "run" || word == "r")? + 1;
    let mut arguments = program.arguments.clone();
    arguments.splice(at..at, options.iter().map(|&word| word.to_owned()));
    Some(arguments)
}

/// Returns what it printed.
pub async fn run(line: &CommandLine, limit: Duration) -> Result<String, InstallError> {
    let program = line.program.clone();
    let (mut process, pipes) = match Process::spawn(line.command()) {
        Ok(spawned) => spawned,
        Err(source) => return Err(InstallError::Launch { program, source }),
    };
    drop(pipes.stdin);
    let ended = async {
        let status = process.wait().await;
        // A daemon that it left behind would hold the pipes open.
        process.end().await;
        status
    };
    let finished = async { tokio::join!(ended, read(pipes.stdout), read(pipes.stderr)) };
    match tokio::time::timeout(limit, finished).await {
        Ok((Some(status), stdout, _)) if status.success() => Ok(stdout),
        Ok((_, _, stderr)) => {
            let lines: Vec<_> = stderr.lines().collect();
            Err(InstallError::Failed { program, stderr: lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n") })
        }
        Err(_) => Err(InstallError::Slow { program, waited: limit }),
    }
}

async fn read(mut pipe: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    (&mut pipe).take(KEPT_OUTPUT).read_to_end(&mut bytes).await.ok();
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.ok();
    String::from_utf8_lossy(&bytes).into_owned()
}
