//! Has a launcher download or build the server without running it. This is the one step outside the sandbox.

use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::environment::{Environment, cache_variable, pair};
use super::invocation::Program;
use super::node;
use super::python::{Venv, has_inline_metadata, is_python_script};
use super::runner::{Runner, package_name};
use super::shortcut::Shortcut;
use crate::protocol::target::CommandLine;
use crate::protocol::transport::process::Process;

const KEPT_OUTPUT: u64 = 1 << 20;
const SHOWN_LINES: usize = 20;
const PRINT_INTERPRETER: &[&str] = &["python", "-c", "import sys; print(sys.executable)"];

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("could not run `{program}`: {source}")]
    Launch { program: String, source: io::Error },
    #[error("`{program}` could not install or build the server")]
    Failed { program: String, stderr: String },
    #[error("`{program}` installed the package, but no program `{name}` came with it")]
    NoProgram { program: String, name: String },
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
    /// It writes into the project, so it is for the copy. What it installs goes into the cache or the staging folder.
    Sync,
    /// It adds the packages to an empty project, which is its working directory.
    Add,
    /// It prints a `PATH` that leads to the packages' programs.
    Path,
    /// It prints the interpreter of the environment that holds the package.
    Venv,
    /// As `Venv`, but it builds a folder and may write into it, so it is for the copy.
    Source,
    /// It prints the built program and its arguments, each ended by a zero byte.
    Build,
    /// It prints the interpreter that is to run the script.
    Script,
}

impl Install {
    /// `None` if the program has nothing to install.
    pub fn of(program: &Program, line: &CommandLine, environment: &Environment, staging: &Path) -> Option<Self> {
        let (runner, split) = program.split()?;
        let (first, packages, project) = (split.first(), split.packages(runner), program.project());
        let mut variables = [line.environment.clone(), environment.invocation.assignments.clone()].concat();
        variables.extend(environment.cache(runner).map(|cache| pair(cache_variable(runner), &cache)));
        variables.push(pair("TMPDIR", staging));
        let own = |more: &[&str]| {
            split.own.iter().map(String::as_str).chain(more.iter().copied()).map(str::to_owned).collect()
        };
        let has = |options: &[&str]| !split.values(options).is_empty();
        let (mut before, mut path, mut directory) = (None, program.path.clone(), program.directory.clone());
        let is_local = || packages.iter().all(|package| node::is_local(&project, package));
        let is_source = || node::in_source(&project, &packages, split.command(runner)).is_some();
        let (arguments, kind): (Vec<_>, _) = match runner {
            // Naming a local program as a package would fetch a stranger's package of that name.
            Runner::Npm | Runner::Bunx if has(&["--call", "-c"]) || is_local() => return None,
            Runner::Npm | Runner::Pnpm | Runner::Yarn | Runner::Bunx if is_source() => return None,
            Runner::Npm if has(&["--package", "-p"]) => (own(&["--call", "exit 0"]), Kind::Download),
            Runner::Npm => (own(&["--package", first, "--call", "exit 0"]), Kind::Download),
            Runner::Pnpm => {
                variables.push(("npm_config_prefer_offline".to_owned(), "true".to_owned()));
                let mut arguments: Vec<_> = own(&["node", "-p", "process.env.PATH"]);
                if split.command(runner).is_none() {
                    arguments.insert(0, format!("--package={first}"));
                }
                (arguments, Kind::Path)
            }
            // These two have no way to fill their own temporary project and run nothing from it.
            Runner::Yarn | Runner::Bunx => {
                if runner == Runner::Bunx {
                    path = program.beside("bun");
                }
                if path.contains(['/', '\\']) {
                    path = directory.join(path).to_string_lossy().into_owned();
                }
                let settings = [("YARN_NODE_LINKER", "node-modules"), ("YARN_ENABLE_GLOBAL_CACHE", "true")];
                variables.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
                directory = staging.join(format!("project-{:x}", crc32fast::hash(packages.join(" ").as_bytes())));
                (["add"].iter().chain(&packages).map(|&word| word.to_owned()).collect(), Kind::Add)
            }
            Runner::Pipx if !is_python_script(first) => {
                // In the user's own home pipx would remove the environments that have expired, with their data.
                variables.push(pair(cache_variable(runner), &staging.join("pipx")));
                let spec: &[&str] = if has(&["--spec"]) { &[] } else { &["--spec", first] };
                let kind = if program.python_source().is_some() { Kind::Source } else { Kind::Venv };
                (own(&[spec, PRINT_INTERPRETER].concat()), kind)
            }
            Runner::Deno if first.contains(['.', ':']) && !split.own.iter().any(|word| word == "task") => {
                let mut arguments = vec!["cache".to_owned(), "--node-modules-dir=none".to_owned()];
                for names in [&["--config", "-c"][..], &["--import-map"], &["--cert"]] {
                    arguments.extend(split.values(names).iter().map(|value| format!("{}={value}", names[0])));
                }
                arguments.push(first.to_owned());
                (arguments, Kind::Sync)
            }
            Runner::UvTool if program.python_source().is_some() => (own(PRINT_INTERPRETER), Kind::Source),
            Runner::UvTool if has(&["--from"]) => (own(&["python", "-c", ""]), Kind::Download),
            Runner::UvTool => (own(&["--from", first, "python", "-c", ""]), Kind::Download),
            Runner::UvRun if has_inline_metadata(&project.join(first)) => {
                let script = project.join(first).to_string_lossy().into_owned();
                // The lock beside the script is the user's.
                let frozen = Path::new(&format!("{script}.lock")).exists().then_some("--frozen");
                before = Some(["sync", "--script", &script].into_iter().chain(frozen).map(str::to_owned).collect());
                (["python", "find", "--script", &script].map(str::to_owned).into(), Kind::Script)
            }
            Runner::UvRun => {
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
            Runner::Cargo if cfg!(unix) => {
                let printer = r#"target.'cfg(all())'.runner=['printf', '%s\0']"#;
                (after_verb(program, &["--config", printer])?, Kind::Build)
            }
            Runner::Go if cfg!(unix) && program.arguments.first().is_some_and(|verb| verb == "run") => {
                // `go run` removes the program when it is done.
                variables.push(pair("MCP_AUDIT_BUILT", &staging.join("server")));
                let keep = r#"sh -c 'cp "$0" "$MCP_AUDIT_BUILT" && printf "%s\0" "$MCP_AUDIT_BUILT" "$@"'"#;
                (after_verb(program, &["-exec", keep])?, Kind::Build)
            }
            _ => return None,
        };
        if matches!(runner, Runner::UvTool | Runner::UvRun) {
            // Later the packages are read-only, and each launch would compile them again.
            variables.push(("UV_COMPILE_BYTECODE".to_owned(), "1".to_owned()));
        }
        let line = CommandLine { program: path, arguments, environment: variables, directory: Some(directory) };
        Some(Self { first: before.map(|arguments| CommandLine { arguments, ..line.clone() }), line, kind })
    }

    /// Makes what `line` expects to find.
    pub fn prepare(&self, program: &Program) -> Result<(), InstallError> {
        if self.kind != Kind::Add {
            return Ok(());
        }
        let Some(folder) = self.line.directory.as_deref() else { return Ok(()) };
        node::start_project(folder, &program.project())
            .map_err(|source| InstallError::Launch { program: program.path.clone(), source })
    }

    /// What to run in the launcher's place, given what `line` printed.
    pub fn shortcut(&self, program: &Program, printed: &str) -> Result<Option<Shortcut>, InstallError> {
        let Some((runner, split)) = program.split() else { return Ok(None) };
        let (command, last_line) = (split.command(runner), printed.lines().last().unwrap_or_default());
        let installed = match self.kind {
            Kind::Download | Kind::Sync => return Ok(None),
            Kind::Script => return Ok(Some(Shortcut::new(program, split.server.len(), last_line.into()))),
            Kind::Build => {
                return Ok(printed.split_once('\0').map(|(built, arguments)| {
                    Shortcut::new(program, arguments.matches('\0').count(), program.directory.join(built))
                }));
            }
            Kind::Add => self.line.directory.as_ref().and_then(|folder| node::program_in(folder, command)),
            Kind::Path => std::env::split_paths(last_line)
                .find(|folder| folder.ends_with("node_modules/.bin"))
                .and_then(|folder| node::program_in(&folder.parent()?.parent()?.canonicalize().ok()?, command)),
            Kind::Venv | Kind::Source => {
                Venv::of_program(last_line.as_ref()).and_then(|venv| venv.script(split.first(), command))
            }
        };
        let name = package_name(split.first()).to_owned();
        let installed = installed.ok_or(InstallError::NoProgram { program: program.path.clone(), name })?;
        // bunx follows a program's first line, unless it is told not to or there is no Node.
        let needs_bun = runner == Runner::Bunx
            && (split.own.iter().any(|word| word == "--bun" || word == "-b") || which::which("node").is_err());
        Ok(Some(Shortcut::of_package(program, installed).run_by(needs_bun.then(|| program.beside("bun")))))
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
        Ok((_, stdout, stderr)) => {
            // Yarn prints its errors with its output.
            let lines: Vec<_> = if stderr.trim().is_empty() { &stdout } else { &stderr }.lines().collect();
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
