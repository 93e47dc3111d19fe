//! Finds the server's own code among what is installed. That is copied, and its dependencies are linked.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::invocation::Program;
use super::node;
use super::python::{UvCache, Venv, has_inline_metadata, is_python_script};
use super::runner::{Arguments, Runner};
use super::shortcut::Shortcut;
use crate::sandbox::workspace::Selection;
use crate::util::files;

const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py", "rb", "php", "sh", "jar", "dll"];

#[derive(Default)]
pub struct Packages {
    pub selection: Selection,
    /// The programs and scripts that the command names, with no link in their paths.
    pub code: Vec<PathBuf>,
    pub venvs: Vec<Venv>,
    /// The one in which `uv run` is to run.
    pub project_venv: Option<PathBuf>,
    /// A launcher will not find what it is to run.
    pub needs_install: bool,
    pub shortcuts: Vec<Shortcut>,
}

impl Packages {
    /// `staged` is an environment that was made for the project in place of its own.
    pub fn find(environment: &Environment, staged: Option<&Path>, built: &[Shortcut]) -> Self {
        let mut found = Self { shortcuts: built.to_vec(), ..Self::default() };
        found.venvs.extend(environment.variable("VIRTUAL_ENV").and_then(|folder| Venv::at(folder.as_ref())));
        for program in &environment.invocation.programs {
            found.add_code(program);
            if let Some((runner, arguments)) = program.split() {
                found.add_runner(environment, program, runner, &arguments, staged);
            }
        }
        for program in found.shortcuts.iter().map(|shortcut| shortcut.program.clone()).collect::<Vec<_>>() {
            found.add_program(&program);
        }
        for program in &environment.invocation.programs {
            let project = program.project();
            // A launcher's own name is no package of the server's.
            let words = program.runner.is_none().then_some(&program.path).into_iter().chain(&program.arguments);
            for word in words {
                found.selection.own.extend(node::installed(&project, word));
                found.selection.own.extend(found.venvs.iter().flat_map(|venv| venv.packages_of(word)));
            }
        }
        found.selection.opened.extend(found.venvs.iter().flat_map(Venv::skeleton));
        found
    }

    fn add_code(&mut self, program: &Program) {
        let project = program.project();
        let executable = match program.path.contains(['/', '\\']) {
            true => Some(program.directory.join(&program.path)),
            false => which::which(&program.path).ok(),
        };
        let is_own = program.runner.is_none() && !is_runtime(&program.name);
        match executable {
            Some(file) if is_own => self.add_program(&file),
            Some(file) if program.name.starts_with("python") => self.venvs.extend(Venv::of_program(&file)),
            _ => {}
        }
        // Python's frameworks take `server.py:app`.
        let files =
            program.arguments.iter().map(|word| project.join(word.split_inclusive(".py").next().unwrap_or(word)));
        let is_script = |file: &PathBuf| {
            file.extension().is_some_and(|ending| SCRIPTS.iter().any(|script| ending == *script))
                || file.iter().any(|part| part == "node_modules")
        };
        files.filter(is_script).for_each(|file| self.add_file(&file));
        // `poetry run`, and scripts that activate it.
        self.venvs.extend(Venv::at(&project.join(".venv")).into_iter().chain(Venv::at(&project.join("venv"))));
    }

    fn add_program(&mut self, file: &Path) {
        match Venv::of_program(file) {
            Some(venv) => self.venvs.push(venv),
            None => self.add_file(file),
        }
    }

    fn add_file(&mut self, file: &Path) {
        if let Some(file) = node::behind(file) {
            self.selection.own.insert(node::package_of(&file).unwrap_or(&file).to_owned());
            self.code.push(file);
        }
    }

    fn add_runner(
        &mut self,
        environment: &Environment,
        program: &Program,
        runner: Runner,
        arguments: &Arguments,
        staged: Option<&Path>,
    ) {
        let (project, packages, first) = (program.project(), arguments.packages(runner), arguments.first());
        match (runner, environment.cache(runner)) {
            (Runner::Npm | Runner::Bunx, _) if packages.iter().all(|package| node::is_local(&project, package)) => {}
            (Runner::Npm | Runner::Pnpm | Runner::Yarn | Runner::Bunx, cache) => {
                let command = arguments.command(runner);
                // Installing a folder would run its scripts and change its modes, in the original.
                let source = node::in_source(&project, &packages, command).map(|file| {
                    let is_script = file.extension().is_some_and(|end| end == "js" || end == "mjs" || end == "cjs");
                    let runtime = if runner == Runner::Bunx { program.beside("bun") } else { "node".to_owned() };
                    Shortcut::of_package(program, file).run_by(is_script.then_some(runtime))
                });
                let cached = || node::in_npx_cache(&cache?, &project, &packages, command);
                self.add_shortcut(source.or_else(|| Some(Shortcut::of_package(program, cached()?))));
            }
            _ if program.python_source().is_some() => self.needs_install = true,
            (Runner::Pipx, _) if is_python_script(first) => {}
            (Runner::Pipx, _) => {
                let cached = environment.pipx_caches().into_iter().flat_map(|cache| files::children(&cache));
                let script = cached.filter_map(|folder| Venv::at(&folder)).find_map(|venv| {
                    let package = packages.first().filter(|package| venv.is_pipx_for(package))?;
                    let has_all = arguments.values(&["--with"]).iter().all(|extra| venv.provides(extra));
                    if has_all { venv.script(package, arguments.command(runner)) } else { None }
                });
                self.add_shortcut(script.map(|script| Shortcut::of_package(program, script)));
            }
            (Runner::Go | Runner::Cargo, _) => self.needs_install = true,
            (_, None) => {}
            (Runner::UvRun, _) if has_inline_metadata(&project.join(first)) => self.needs_install = true,
            (Runner::UvTool, Some(cache)) => self.add_uv_cache(cache, &packages, first),
            (Runner::UvRun, Some(cache)) => {
                self.add_uv_cache(cache, &packages, first);
                let venv = staged.and_then(Venv::at).or_else(|| project_venv(environment, &project));
                let is_project = project.ancestors().any(|folder| folder.join("pyproject.toml").is_file());
                self.needs_install |= is_project && venv.is_none();
                self.project_venv = venv.as_ref().map(|venv| venv.root.clone());
                self.venvs.extend(venv);
            }
            (Runner::Deno, Some(cache)) => {
                let versions = node::in_deno_cache(&cache, first);
                self.needs_install |= first.starts_with("npm:") && versions.is_empty();
                self.selection.own.extend(versions);
                self.selection.caches.insert(cache);
            }
            (Runner::Bun, Some(cache)) => _ = self.selection.caches.insert(cache),
        }
    }

    fn add_shortcut(&mut self, shortcut: Option<Shortcut>) {
        self.needs_install |= shortcut.is_none();
        self.shortcuts.extend(shortcut);
    }

    fn add_uv_cache(&mut self, cache: PathBuf, packages: &[&str], command: &str) {
        let uv = UvCache(&cache);
        if !packages.is_empty() {
            // What comes from a repository is known only by its program.
            let has = |venv: &Venv, package: &str| {
                venv.provides(package) || package.contains(['/', '.']) && venv.provides(command)
            };
            let mut cached = uv.environments();
            cached.retain(|venv| packages.iter().all(|package| has(venv, package)));
            self.needs_install |= cached.is_empty();
            self.venvs.extend(cached);
        }
        self.selection.opened.extend(uv.written_folders());
        self.selection.caches.insert(cache);
    }
}

/// The environment in which `uv run` would run the project.
fn project_venv(environment: &Environment, project: &Path) -> Option<Venv> {
    let name = environment.variable("UV_PROJECT_ENVIRONMENT").unwrap_or(".venv");
    project.ancestors().find_map(|folder| Venv::at(&folder.join(name)))
}

/// Whether the program runs a server that its arguments name, and so is no part of it.
fn is_runtime(name: &str) -> bool {
    let name = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    ["node", "nodejs", "npm", "pnpm", "yarn", "python", "pypy", "poetry", "ruby", "php", "java", "dotnet", "sh", "bash"]
        .contains(&name)
}
