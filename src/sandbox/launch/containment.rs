//! How a command is launched: on a copy or in place, in the sandbox or outside it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;

use super::environment::{Environment, Folders, cache_variable, pair};
use super::install::{self, Install, InstallError, Kind};
use super::invocation;
use super::originals::Originals;
use super::packages::Packages;
use super::shortcut::{Shortcut, write_stand_ins};
use crate::protocol::client::Launcher;
use crate::protocol::target::CommandLine;
use crate::sandbox::isolation::{AllowedHost, Denials, Platform, Policy, Unavailable, limits, self_check};
use crate::sandbox::{Root, Scratch, ScratchError};

/// What the user asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    /// On a copy, and in the sandbox if this machine has one.
    Sandbox,
    /// On a copy.
    Copy,
    /// On a copy, with the user's own home: they have allowed its effects.
    Trusted,
    /// The command as it was written.
    None,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Scratch(#[from] ScratchError),
    #[error(transparent)]
    Install(#[from] InstallError),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Scratch,
    /// The server did not start with a scratch one.
    Needed,
    /// The user allowed it, or the command is one such as `ssh`, which cannot do without.
    Real,
}

enum State {
    Sandboxed(Platform),
    /// For the tools that the user allowed outside.
    Left,
    Never,
}

/// Makes every launch of one server, and so knows whether they are contained.
pub struct Containment {
    /// With its placeholders.
    line: CommandLine,
    environment: Environment,
    /// `None` for a launch in place.
    originals: Option<Originals>,
    state: State,
    home: Home,
    allowed: Vec<AllowedHost>,
    /// Holds what was installed for this run. It is outside scratch, since uv links its files to those in its cache.
    staging: Option<Root>,
    built: Vec<Shortcut>,
    /// Holds the stand-ins for launchers. In scratch a server could swap one for a link, and have us write through it.
    stand_ins: Option<Root>,
    caveats: Vec<String>,
}

/// In place, with only the memory cap.
pub fn open(line: &CommandLine) -> Launcher {
    launcher(line.clone(), |line| Ok(line.command()))
}

impl Containment {
    /// Copies the server's files into scratch, and proves the sandbox with a self-check.
    pub fn new(
        line: &CommandLine,
        wanted: Isolation,
        allowed: &[AllowedHost],
        scratch: &Scratch,
    ) -> Result<Self, ScratchError> {
        let line = &invocation::with_home_spelt_out(line);
        let environment = Environment::new(line);
        let is_at_home = wanted == Isolation::Trusted || environment.invocation.hands_off().is_some();
        let mut made = Self {
            home: if is_at_home { Home::Real } else { Home::Scratch },
            line: line.clone(),
            environment,
            originals: None,
            state: State::Never,
            allowed: allowed.to_vec(),
            staging: None,
            built: Vec::new(),
            stand_ins: None,
            caveats: Vec::new(),
        };
        match (wanted == Isolation::Sandbox).then(|| made.check(scratch)) {
            Some(Ok(platform)) => {
                made.caveats = platform.caveats();
                made.state = State::Sandboxed(platform);
            }
            Some(Err(why)) => {
                made.caveats.push(format!("the server is not contained, so only read-only tools are called: {why}"))
            }
            None => {}
        }
        if wanted != Isolation::None {
            made.copy(scratch)?;
        }
        Ok(made)
    }

    /// Whether the next launch is in the sandbox. Once false it stays so, so it also says whether all have been.
    pub fn is_contained(&self) -> bool {
        matches!(self.state, State::Sandboxed(_))
    }

    pub fn began_contained(&self) -> bool {
        !matches!(self.state, State::Never)
    }

    pub fn leave_sandbox(&mut self) {
        if self.is_contained() {
            (self.state, self.home) = (State::Left, Home::Real);
        }
    }

    /// Gives later launches the user's home, or a scratch one again. False if that changes nothing.
    pub fn use_real_home(&mut self, is_needed: bool) -> bool {
        let home = if is_needed { Home::Needed } else { Home::Scratch };
        self.originals.is_some() && self.home != Home::Real && std::mem::replace(&mut self.home, home) != home
    }

    /// What is not stopped or not copied, as sentences.
    pub fn notices(&self) -> Vec<String> {
        let home = (self.home == Home::Needed && !self.is_contained()).then(|| {
            "the server did not start with an empty home folder, so it has yours, and can write there".to_owned()
        });
        self.caveats.iter().cloned().chain(home).chain(self.copy_notices()).collect()
    }

    pub fn copy_notices(&self) -> Vec<String> {
        self.originals.iter().flat_map(|originals| originals.notices.clone()).collect()
    }

    /// Whether the launcher is known to lack the server.
    pub fn needs_install(&self) -> bool {
        self.originals.as_ref().is_some_and(|originals| originals.needs_install)
    }

    /// Has the launchers fetch or build the server, and copies the result. False if there is nothing to try.
    pub async fn install(&mut self, scratch: &Scratch, limit: Duration) -> Result<bool, SetupError> {
        if self.staging.is_some() {
            return Ok(false);
        }
        let Some(originals) = &self.originals else { return Ok(false) };
        let staging = self.staging.insert(Root::new("staging").map_err(|source| ScratchError::Create { source })?);
        let mut has_installed = false;
        for program in &self.environment.invocation.programs {
            let Some(install) = Install::of(program, &self.line, &self.environment, staging.path()) else { continue };
            let mut line = install.line.clone();
            if matches!(install.kind, Kind::Sync | Kind::Source) {
                if !originals.is_private(&program.project()) {
                    continue;
                }
                line = originals.command_on(&line, scratch.copy(), &scratch.cache());
                if install.kind == Kind::Source {
                    line.arguments.iter_mut().for_each(|word| *word = originals.word_on(word, scratch.copy()));
                }
                // The real cache and the staging folder are not the copy's, and bytecode belongs beside the packages.
                let cache = program.runner.map(cache_variable);
                let is_kept = |name: &str| cache == Some(name) || ["UV_PROJECT_ENVIRONMENT", "TMPDIR"].contains(&name);
                line.environment.extend(install.line.environment.iter().filter(|(name, _)| is_kept(name)).cloned());
                line.environment.retain(|(name, _)| name != "PYTHONPYCACHEPREFIX");
            }
            install.prepare(program)?;
            let mut printed = String::new();
            for step in install.first.iter().chain([&line]) {
                printed = install::run(&step.map(|word| scratch.placeholders.expand(word)), limit).await?;
            }
            self.built.extend(install.shortcut(program, &printed)?);
            has_installed = true;
        }
        if has_installed {
            self.copy(scratch)?;
        }
        Ok(has_installed)
    }

    /// The way to launch an instance on this scratch.
    pub fn launcher(&self, scratch: &Scratch, denials: &Denials) -> Launcher {
        let Some(originals) = &self.originals else {
            return open(&self.line.map(|word| scratch.placeholders.expand(word)));
        };
        let line = self.line_on_copy(originals, scratch);
        let State::Sandboxed(platform) = &self.state else { return open(&line) };
        let (platform, policy) = (platform.clone(), self.policy(scratch, denials));
        launcher(line, move |line| Ok(line.complete(platform.command(&policy, &line.program)?)))
    }

    fn line_on_copy(&self, originals: &Originals, scratch: &Scratch) -> CommandLine {
        let expand = |line: &CommandLine| line.map(|word| scratch.placeholders.expand(word));
        let (cache, mut variables) = (scratch.cache(), Vec::new());
        if self.home == Home::Scratch {
            variables = self.environment.scratch_home(scratch.home());
        }
        let direct = originals.shortcuts.iter().find_map(|shortcut| shortcut.take(&self.line));
        let mut line = expand(&originals.command_on(direct.as_ref().unwrap_or(&self.line), scratch.copy(), &cache));
        // The user's own variables win over the scratch home, but not inherited ones.
        let given = line.environment.len() - self.line.environment.len();
        line.environment.splice(given..given, variables);
        line.environment.extend(self.environment.in_scratch(&Folders {
            temp: scratch.temp(),
            copy: scratch.copy(),
            cache: &cache,
        }));
        let venv = originals.project_venv.as_ref().and_then(|venv| originals.workspace.find(venv, scratch.copy()));
        line.environment.extend(
            venv.iter().flat_map(|venv| ["UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"].map(|name| pair(name, venv))),
        );
        if !originals.shortcuts.is_empty() {
            line.environment.extend(self.path_with_shortcuts(originals, scratch, direct.is_none()));
        }
        line
    }

    /// A launcher would have put its programs' folder first. One that a script starts needs a stand-in before that.
    fn path_with_shortcuts(
        &self,
        originals: &Originals,
        scratch: &Scratch,
        is_in_script: bool,
    ) -> Option<(String, String)> {
        let moved = |word: &str| scratch.placeholders.expand(&originals.word_on(word, scratch.copy()));
        let stand_ins = self.stand_ins.as_ref()?.path().join(scratch.root().file_name()?);
        let is_written = is_in_script && write_stand_ins(&originals.shortcuts, &stand_ins, &moved).is_ok();
        let programs = originals.shortcuts.iter().filter_map(|shortcut| shortcut.program.parent()?.to_str());
        let mut folders = Vec::from_iter(is_written.then_some(stand_ins));
        folders.extend(programs.map(|folder| PathBuf::from(moved(folder))));
        folders.extend(std::env::split_paths(&moved(self.environment.variable("PATH").unwrap_or_default())));
        std::env::join_paths(folders).ok().map(|path| pair("PATH", path.as_ref()))
    }

    fn copy(&mut self, scratch: &Scratch) -> Result<(), ScratchError> {
        let staged: Option<PathBuf> = self.staging.as_ref().map(|staging| staging.path().join("venv"));
        let packages = Packages::find(&self.environment, staged.as_deref(), &self.built);
        if !packages.shortcuts.is_empty() && self.stand_ins.is_none() {
            self.stand_ins = Some(Root::new("launchers").map_err(|source| ScratchError::Create { source })?);
        }
        let originals = Originals::find(&self.line, &self.environment, packages, scratch.root());
        scratch.hold(self.originals.insert(originals).workspace.clone())
    }

    fn check(&self, scratch: &Scratch) -> Result<Platform, Unavailable> {
        let platform = Platform::detect()?;
        if let Some(name) = self.environment.invocation.hands_off() {
            return Err(Unavailable::HandsOff(name.to_owned()));
        }
        let policy = self.policy(scratch, &Denials::default());
        self_check::run(scratch.temp(), |probe| platform.attempt(&policy, probe))?;
        Ok(platform)
    }

    fn policy(&self, scratch: &Scratch, denials: &Denials) -> Policy {
        Policy {
            writable: vec![scratch.root().to_owned()],
            port: scratch.placeholders.mock_web_port().unwrap_or_default(),
            allowed: self.allowed.clone(),
            denials: denials.clone(),
        }
    }
}

fn launcher(
    line: CommandLine,
    start: impl Fn(&CommandLine) -> io::Result<Command> + Send + Sync + 'static,
) -> Launcher {
    Launcher::Process(Arc::new(move || {
        let mut command = start(&line)?;
        limits::impose(&mut command);
        Ok(command)
    }))
}
