//! Chooses the folders of which the server gets a copy, and rewrites its command to run there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::environment::{Environment, inherited, pair};
use super::invocation::Program;
use super::node;
use super::packages::Packages;
use super::shortcut::Shortcut;
use crate::protocol::target::CommandLine;
use crate::sandbox::workspace::{Limit, TooLarge, Workspace, is_dependencies, is_shared_folder, path_in_copy};
use crate::util::files;
use crate::util::placeholders::FIXTURE;

const MANIFESTS: &[&str] = &[
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "setup.py",
    "deno.json",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "Gemfile",
    "composer.json",
];
/// A file, and what it says in the folder above several packages.
const WORKSPACES: &[(&str, &str)] =
    &[("pnpm-workspace.yaml", ""), ("package.json", "\"workspaces\""), ("pyproject.toml", "tool.uv.workspace")];
/// A launcher keeps what it built from these under their paths, so they stay the originals.
const SOURCE_OPTIONS: &[&str] = &["--from", "--with", "--find-links", "--spec"];
const FOLLOWED_LINKS: usize = 16;

pub struct Originals {
    pub workspace: Arc<Workspace>,
    /// What could not be copied, as sentences.
    pub notices: Vec<String>,
    pub needs_install: bool,
    /// The one in which `uv run` is to run.
    pub project_venv: Option<PathBuf>,
    pub shortcuts: Vec<Shortcut>,
    lacks_bytecode: bool,
    /// The working directory; `None` if that is in the fixture.
    directory: Option<PathBuf>,
}

impl Originals {
    pub fn find(line: &CommandLine, environment: &Environment, packages: Packages, scratch: &Path) -> Self {
        let (installed, projects) = (installed_folders(&packages), projects(environment, &packages, scratch));
        let Packages { selection, code, venvs, project_venv, needs_install, shortcuts } = packages;
        let (mut workspace, mut notices) = (Workspace::new(selection), Vec::new());
        let in_fixture = line.directory.as_ref().is_some_and(|folder| folder.starts_with(FIXTURE));
        let directory = (!in_fixture).then(|| environment.invocation.directory.clone());

        if let Some(folder) = &directory
            && let Err(excess) = add_project(&mut workspace, folder)
        {
            workspace.add_empty(folder);
            notices.push(format!(
                "the working directory {} holds {excess}, so it is not copied and the server gets an empty one; name \
                 a smaller one with --cwd",
                folder.display()
            ));
        }
        let mut note = |path: &Path, added: Result<(), TooLarge>| {
            if let Err(excess) = added
                && directory.as_deref() != Some(path)
            {
                notices.push(format!("{} holds {excess}, so it is not copied", path.display()));
            }
        };
        projects.iter().for_each(|folder| note(folder, add_project(&mut workspace, folder)));
        installed.iter().for_each(|folder| note(folder, workspace.add(folder, Limit::FULL)));
        let words = line.arguments.iter().chain(line.environment.iter().map(|(_, value)| value));
        let named = words.filter_map(|word| relative_path(word, directory.as_deref()?)?.1.canonicalize().ok());
        for path in named.chain(workspace.linked_data().into_iter().take(FOLLOWED_LINKS)) {
            if !code.contains(&path) {
                note(&path, workspace.add(&path, Limit::FULL));
            }
        }
        let lacks_bytecode = venvs.iter().any(|venv| !venv.is_compiled());
        Self {
            workspace: Arc::new(workspace),
            notices,
            needs_install,
            project_venv,
            shortcuts,
            lacks_bytecode,
            directory,
        }
    }

    /// Whether a command that is moved to the copy can no longer write this folder's original.
    pub fn is_private(&self, folder: &Path) -> bool {
        let folder = folder.canonicalize().unwrap_or(folder.to_owned());
        self.workspace.holds(&folder) || self.directory.as_ref().is_none_or(|directory| *directory == folder)
    }

    /// The command as it runs on the copy under `base`. `cache` outlives a restart.
    pub fn command_on(&self, line: &CommandLine, base: &Path, cache: &Path) -> CommandLine {
        let moved = |text: &str| self.word_on(text, base);
        let mut environment: Vec<_> = inherited()
            .filter_map(|(name, value)| {
                Some((name, Some(self.workspace.relocate(&value, base)).filter(|new| *new != value)?))
            })
            .collect();
        // Python cannot keep bytecode beside a dependency, and must not where there is no sandbox.
        environment.push(match self.lacks_bytecode {
            true => pair("PYTHONPYCACHEPREFIX", &cache.join("python")),
            false => ("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned()),
        });
        let named = line
            .directory
            .as_ref()
            .filter(|folder| folder.is_absolute())
            .and_then(|folder| self.workspace.find(folder, base));
        let directory = named.or_else(|| self.directory.as_ref().map(|folder| path_in_copy(base, folder)));
        environment.extend(directory.iter().map(|folder| pair("PWD", folder)));
        environment.extend(line.environment.iter().map(|(name, value)| (name.clone(), moved(value))));
        let before = std::iter::once(&line.program).chain(&line.arguments);
        let arguments = line.arguments.iter().zip(before).map(|(word, before)| {
            let is_source = SOURCE_OPTIONS.contains(&before.as_str())
                || SOURCE_OPTIONS.contains(&word.split('=').next().unwrap_or(word));
            if is_source { self.original(word) } else { moved(word) }
        });
        let on_path = if line.program.contains(['/', '\\']) { None } else { which::which(&line.program).ok() };
        let program = on_path.and_then(|file| self.workspace.find(&file, base)).map(text);
        CommandLine {
            program: program.unwrap_or_else(|| moved(&line.program)),
            arguments: arguments.collect(),
            environment,
            directory: directory.or(line.directory.clone()),
        }
    }

    pub fn word_on(&self, word: &str, base: &Path) -> String {
        let (flag, value) = split_flag(word);
        if let Some((_, path)) = self.directory.as_deref().and_then(|folder| relative_path(word, folder)) {
            // A relative path that the copy lacks leads to the original, as an absolute one would.
            let real = path.canonicalize().unwrap_or(path);
            let is_there = self.workspace.holds(&real) || self.directory.as_ref() == Some(&real);
            let in_copy = self.directory.iter().any(|folder| path_in_copy(base, folder).join(value).exists());
            return match (is_there, in_copy) {
                (_, true) => word.to_owned(),
                (true, false) => format!("{flag}{}", path_in_copy(base, &real).display()),
                (false, false) => self.original(word),
            };
        }
        let is_path = Path::new(value).is_absolute() && !value.contains([':', ',', ' ']);
        match is_path.then(|| self.workspace.find(value.as_ref(), base)).flatten() {
            Some(copy) => format!("{flag}{}", copy.display()),
            None => self.workspace.relocate(word, base),
        }
    }

    /// The word with a relative path in it made absolute.
    fn original(&self, word: &str) -> String {
        let path = self.directory.as_deref().and_then(|folder| relative_path(word, folder));
        path.map_or(word.to_owned(), |(flag, path)| {
            format!("{flag}{}", path.components().collect::<PathBuf>().display())
        })
    }
}

/// The caches, environments and `node_modules` that hold the server's packages.
fn installed_folders(Packages { selection, venvs, .. }: &Packages) -> Vec<PathBuf> {
    let outermost = selection
        .own
        .iter()
        .filter_map(|package| package.ancestors().filter(|above| above.ends_with("node_modules")).last());
    let whole = selection.caches.iter().chain(venvs.iter().map(|venv| &venv.root));
    whole.cloned().chain(outermost.map(Path::to_owned)).collect()
}

/// The folders in which the command's programs start, and those of its code.
fn projects(environment: &Environment, packages: &Packages, scratch: &Path) -> BTreeSet<PathBuf> {
    let started = environment.invocation.programs.iter().filter_map(|program| program.project().canonicalize().ok());
    let sources = environment.invocation.programs.iter().filter_map(Program::python_source);
    let editable = packages.venvs.iter().flat_map(|venv| venv.editable_sources());
    let code = packages.code.iter().filter_map(|file| folder_of_code(file));
    // A scratch folder is not the user's: an environment that was made on the copy names one.
    started.chain(sources).chain(editable).chain(code).filter(|folder| !folder.starts_with(scratch)).collect()
}

/// Adds the widest folder around this one that belongs to its project and fits.
fn add_project(workspace: &mut Workspace, folder: &Path) -> Result<(), TooLarge> {
    if workspace.holds(folder) {
        return Ok(());
    }
    let nearest = |is_it: &dyn Fn(&Path) -> bool| {
        folder.ancestors().take_while(|above| !is_shared_folder(above)).find(|above| is_it(above))
    };
    let says = |file: PathBuf, sign: &str| files::read_lossy(&file).is_ok_and(|text| text.contains(sign));
    let package = nearest(&|above| MANIFESTS.iter().any(|name| above.join(name).is_file()));
    let repository = nearest(&|above| above.join(".git").exists());
    let wider = [
        (repository.filter(|repository| Some(*repository) != package), Limit::SMALL),
        (nearest(&|above| WORKSPACES.iter().any(|(name, sign)| says(above.join(name), sign))), Limit::FULL),
        (package, Limit::FULL),
    ];
    let fits = |(root, limit): (Option<&Path>, Limit)| {
        root.is_some_and(|root| root != folder && workspace.add(root, limit).is_ok())
    };
    if wider.into_iter().any(fits) { Ok(()) } else { workspace.add(folder, Limit::FULL) }
}

/// The folder of a script or a program, unless it is an installed one, or build output.
fn folder_of_code(file: &Path) -> Option<PathBuf> {
    if node::package_of(file).is_some() {
        return None;
    }
    let folder = file.parent()?;
    let on_path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed =
        std::env::split_paths(&on_path).any(|listed| listed.canonicalize().is_ok_and(|listed| listed == folder));
    (!is_installed && !folder.ancestors().any(is_dependencies)).then(|| folder.to_owned())
}

/// `--flag=` and its value; a plain word has no flag.
fn split_flag(word: &str) -> (&str, &str) {
    if word.starts_with('-')
        && let Some(at) = word.find('=')
    {
        word.split_at(at + 1)
    } else {
        ("", word)
    }
}

/// A word that is a relative path to something that exists. A bare name is more likely a subcommand.
fn relative_path<'a>(word: &'a str, directory: &Path) -> Option<(&'a str, PathBuf)> {
    let (flag, value) = split_flag(word);
    let is_path = value.contains(['/', '\\', '.']) && Path::new(value).is_relative() && directory.join(value).exists();
    is_path.then(|| (flag, directory.join(value)))
}

fn text(path: PathBuf) -> String {
    path.to_string_lossy().into_owned()
}
