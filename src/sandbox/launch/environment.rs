//! The variables of a launch on the copy, and where its launcher's cache is.

pub mod anchors;

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use super::invocation::Invocation;
use super::runner::Runner;
use crate::protocol::target::CommandLine;
use crate::sandbox::workspace::{is_shared_folder, path_in_copy};

/// A standard folder: its variable, and its default under the home folder.
type Base = (&'static str, &'static str);
const HOME: Base = (if cfg!(windows) { "USERPROFILE" } else { "HOME" }, "");
const CACHE: Base = ("XDG_CACHE_HOME", ".cache");
const CONFIG: Base = ("XDG_CONFIG_HOME", ".config");
const DATA: Base = ("XDG_DATA_HOME", ".local/share");
const STATE: Base = ("XDG_STATE_HOME", ".local/state");
const NATIVE_CACHE: Base = if cfg!(target_os = "macos") { ("", "Library/Caches") } else { CACHE };

/// What toolchains look for under the home folder, and the variable that tells them where it stayed.
const PINS: &[(&str, Base, &str)] = &[
    ("ASDF_DATA_DIR", HOME, ".asdf"),
    ("BUN_INSTALL", HOME, ".bun"),
    ("CARGO_HOME", HOME, ".cargo"),
    ("COREPACK_HOME", CACHE, "node/corepack"),
    ("FNM_DIR", DATA, "fnm"),
    ("GOENV", CONFIG, "go/env"),
    ("GOPATH", HOME, "go"),
    ("MISE_CONFIG_DIR", CONFIG, "mise"),
    ("MISE_DATA_DIR", DATA, "mise"),
    ("NODENV_ROOT", HOME, ".nodenv"),
    ("NVM_DIR", HOME, ".nvm"),
    ("PIP_CONFIG_FILE", CONFIG, "pip/pip.conf"),
    ("PLAYWRIGHT_BROWSERS_PATH", NATIVE_CACHE, "ms-playwright"),
    ("PUPPETEER_CACHE_DIR", HOME, ".cache/puppeteer"),
    ("PYENV_ROOT", HOME, ".pyenv"),
    ("PYTHONUSERBASE", HOME, ".local"),
    ("RBENV_ROOT", HOME, ".rbenv"),
    ("RUSTUP_HOME", HOME, ".rustup"),
    ("SDKMAN_DIR", HOME, ".sdkman"),
    ("UV_PYTHON_INSTALL_DIR", DATA, "uv/python"),
    ("VOLTA_HOME", HOME, ".volta"),
    ("npm_config_userconfig", HOME, ".npmrc"),
];

/// The folders of one scratch that a launch is pointed at.
pub struct Folders<'a> {
    pub temp: &'a Path,
    pub copy: &'a Path,
    pub cache: &'a Path,
}

/// What the user's own launch would have.
pub struct Environment {
    pub invocation: Invocation,
    /// Our own variables, then the user's for the server. The last of a name wins.
    known: Vec<(String, String)>,
}

impl Environment {
    pub fn new(line: &CommandLine) -> Self {
        let invocation = Invocation::of(line);
        let known = inherited().chain(line.environment.iter().chain(&invocation.assignments).cloned()).collect();
        Self { invocation, known }
    }

    /// The variables that give the server a scratch home, and keep toolchains where they are.
    pub fn scratch_home(&self, home: &Path) -> Vec<(String, String)> {
        let mut variables = vec![pair(HOME.0, home)];
        variables.extend([CACHE, CONFIG, DATA, STATE].map(|(name, under)| pair(name, &home.join(under))));
        let unset = PINS.iter().filter(|(name, ..)| self.variable(name).is_none());
        variables.extend(unset.filter_map(|&(name, base, under)| self.pin(name, base, under)));
        if self.invocation.runners().contains(&Runner::UvTool) && self.variable("UV_CONFIG_FILE").is_none() {
            variables.extend(self.pin("UV_CONFIG_FILE", CONFIG, "uv/uv.toml"));
        }
        variables
    }

    /// The variables that keep temporary files and the launchers' work in scratch, whatever the user set.
    pub fn in_scratch(&self, folders: &Folders) -> Vec<(String, String)> {
        let mut variables = Vec::from(["TMPDIR", "TMP", "TEMP"].map(|name| pair(name, folders.temp)));
        // The JVM ignores TMPDIR.
        let java = self.variable("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let java = format!("{java} -Djava.io.tmpdir=\"{}\"", folders.temp.display());
        variables.push(("JAVA_TOOL_OPTIONS".to_owned(), java.trim_start().to_owned()));
        if self.invocation.programs.iter().any(|program| program.name == "npm") {
            variables.push(pair(cache_variable(Runner::Npm), &folders.temp.join("npm")));
        }
        for runner in self.invocation.runners() {
            let cache =
                self.cache(runner).map_or(folders.cache.join("build"), |cache| path_in_copy(folders.copy, &cache));
            variables.push(pair(cache_variable(runner), &cache));
            variables.extend(runner.offline().iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
            if runner == Runner::UvTool {
                // uv locks its tool folder even to run from the cache.
                variables.push(pair("UV_TOOL_DIR", &folders.temp.join("uv-tools")));
            }
        }
        variables
    }

    /// Where the user's own launch keeps its downloads. It may not exist yet. `None` if it is not copied.
    pub fn cache(&self, runner: Runner) -> Option<PathBuf> {
        let under = |base, path| self.base(base).map(|base| base.join(path));
        let (option, default) = match runner {
            Runner::Npm => (Some("--cache"), self.npmrc_cache().or_else(|| under(HOME, ".npm"))),
            Runner::Bun => (None, under(HOME, ".bun/install/cache")),
            Runner::Deno => (None, under(NATIVE_CACHE, "deno")),
            Runner::UvTool | Runner::UvRun => {
                (Some("--cache-dir"), self.uv_toml_cache().or_else(|| under(CACHE, "uv")))
            }
            Runner::Pnpm | Runner::Yarn | Runner::Bunx | Runner::Pipx | Runner::Go | Runner::Cargo => {
                return None;
            }
        };
        let chosen = option.and_then(|option| self.invocation.option(option));
        let cache =
            chosen.or_else(|| self.variable(cache_variable(runner))).map(|path| self.absolute(path)).or(default)?;
        let cache = cache.canonicalize().unwrap_or(cache);
        // A cache set to `~` or `.` must not make the user's own files pass for dependencies.
        let is_precious = is_shared_folder(&cache) || self.invocation.directory.starts_with(&cache);
        (!is_precious).then_some(cache)
    }

    /// The folders in which `pipx run` may keep its environments.
    pub fn pipx_caches(&self) -> Vec<PathBuf> {
        match self.variable("PIPX_HOME") {
            Some(home) => vec![self.absolute(home).join(".cache")],
            None => [(NATIVE_CACHE, "pipx"), (HOME, ".local/pipx/.cache")]
                .into_iter()
                .filter_map(|(base, under)| Some(self.base(base)?.join(under)))
                .collect(),
        }
    }

    fn npmrc_cache(&self) -> Option<PathBuf> {
        let user = self.variable("npm_config_userconfig").map(PathBuf::from);
        let user = user.or_else(|| Some(self.base(HOME)?.join(".npmrc")));
        [self.invocation.directory.join(".npmrc")].into_iter().chain(user).find_map(|file| {
            let text = read_to_string(file).ok()?;
            let (_, path) =
                text.lines().filter_map(|line| line.split_once('=')).rfind(|(key, _)| key.trim() == "cache")?;
            Some(self.absolute(path.trim().trim_matches('"')))
        })
    }

    fn uv_toml_cache(&self) -> Option<PathBuf> {
        let file = self.variable("UV_CONFIG_FILE").map(PathBuf::from);
        let file = file.or_else(|| Some(self.base(CONFIG)?.join("uv/uv.toml")))?;
        let settings: toml::Table = read_to_string(file).ok()?.parse().ok()?;
        Some(self.absolute(settings.get("cache-dir")?.as_str()?))
    }

    fn pin(&self, name: &str, base: Base, under: &str) -> Option<(String, String)> {
        let path = self.base(base)?.join(under);
        path.exists().then(|| pair(name, &path))
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let any_case = name.starts_with("npm_config_");
        let found = self.known.iter().rfind(|(known, _)| known == name || any_case && known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    fn base(&self, (name, under): Base) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from).or_else(|| Some(Path::new(self.variable(HOME.0)?).join(under)))
    }

    fn absolute(&self, path: &str) -> PathBuf {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|prefix| path.strip_prefix(prefix));
        in_home
            .zip(self.base(HOME))
            .map_or_else(|| self.invocation.directory.join(path), |(path, home)| home.join(path))
    }
}

pub fn inherited() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
}

pub fn cache_variable(runner: Runner) -> &'static str {
    match runner {
        Runner::Npm => "npm_config_cache",
        Runner::Pnpm => "npm_config_cache_dir",
        Runner::Yarn => "YARN_GLOBAL_FOLDER",
        Runner::Bunx | Runner::Bun => "BUN_INSTALL_CACHE_DIR",
        Runner::Deno => "DENO_DIR",
        Runner::UvTool | Runner::UvRun => "UV_CACHE_DIR",
        Runner::Pipx => "PIPX_HOME",
        Runner::Go => "GOCACHE",
        Runner::Cargo => "CARGO_TARGET_DIR",
    }
}

pub fn pair(name: &str, path: &Path) -> (String, String) {
    (name.to_owned(), path.to_string_lossy().into_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use std::collections::HashMap;
    use std::fs;

    use super::super::invocation::tests::line;
    use super::*;

    /// For a user with nothing set but this home.
    fn environment(text: &str, home: &Path) -> Environment {
        let invocation = Invocation::of(&line(text));
        let known = [pair("HOME", home)].into_iter().chain(invocation.assignments.clone()).collect();
        Environment { invocation, known }
    }

    #[test]
    fn a_scratch_home_keeps_toolchains_where_they_are_and_the_cache_is_the_copy() {
        let folder = tempfile::tempdir().unwrap();
        let real = folder.path().canonicalize().unwrap();
        fs::create_dir(real.join(".pyenv")).unwrap();
        fs::write(real.join(".npmrc"), "fund=false\ncache = ~/packages\n").unwrap();
        let [home, temp, copy, cache] = ["/s/home", "/s/tmp", "/s/copy", "/s/cache"].map(Path::new);
        let npx = environment("npx -y server", &real);
        let variables: HashMap<_, _> =
            npx.scratch_home(home).into_iter().chain(npx.in_scratch(&Folders { temp, copy, cache })).collect();
        assert_eq!(Path::new(&variables["npm_config_cache"]), path_in_copy(copy, &real.join("packages")));
        assert_eq!(Path::new(&variables["PYENV_ROOT"]), real.join(".pyenv"));
        let fixed = ["HOME", "TMPDIR", "npm_config_offline"].map(|name| &variables[name]);
        assert_eq!(fixed, ["/s/home", "/s/tmp", "true"]);
        assert!(!variables.contains_key("NVM_DIR"));
    }

    #[test]
    fn a_cache_is_found_where_the_runner_would_put_it_and_is_never_the_project() {
        let cache = |text| {
            let environment = environment(text, Path::new("/users/me"));
            environment.cache(environment.invocation.runners()[0])
        };
        assert_eq!(cache("env NPM_CONFIG_CACHE=/packages npx server"), Some("/packages".into()));
        assert_eq!(cache("uvx --cache-dir=/wheels server"), Some("/wheels".into()));
        assert_eq!(cache("uv run server.py --cache-dir /own"), Some("/users/me/.cache/uv".into()));
        assert_eq!(cache("npx --cache . server"), None);
    }
}
