//! The variables of a contained launch, and the caches that its launcher has to write.

pub mod anchors;

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use super::Grounds;
use super::launcher::{Invocation, Launcher};
use crate::target::CommandLine;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Scratch,
    Real,
}

/// A standard folder: its variable, and its default under the home folder.
type Base = (&'static str, &'static str);
const HOME: Base = ("HOME", "");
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

pub struct Surroundings<'a> {
    line: &'a CommandLine,
    invocation: &'a Invocation,
    grounds: &'a Grounds,
    /// Our own variables, then the user's for the server. The last of a name wins.
    known: Vec<(String, String)>,
}

impl<'a> Surroundings<'a> {
    pub fn new(line: &'a CommandLine, invocation: &'a Invocation, grounds: &'a Grounds) -> Self {
        let inherited =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let known = inherited.chain(line.environment.iter().chain(&invocation.assignments).cloned()).collect();
        Self { line, invocation, grounds, known }
    }

    /// The launchers' caches, which may not exist yet.
    pub fn caches(&self) -> Vec<PathBuf> {
        let caches = self.invocation.launchers().into_iter().filter_map(|launcher| self.cache(launcher));
        // A cache set to `~` or `.` must not open the user's own files to writing.
        let precious: Vec<_> = self.base(HOME).into_iter().chain([self.directory()]).map(resolved).collect();
        let caches = caches.map(|(_, path)| resolved(path));
        caches.filter(|cache| !precious.iter().any(|folder| folder.starts_with(cache))).collect()
    }

    /// Where in its cache uv makes the throw-away environment of each `uv run --with`.
    pub fn workshops(&self) -> Vec<PathBuf> {
        let caches = if self.invocation.launchers().contains(&Launcher::UvRun) { self.caches() } else { Vec::new() };
        caches.iter().map(|cache| cache.join("builds-v0")).collect()
    }

    /// The variables to set, the user's included. The last of a name wins.
    pub fn variables(&self, home: Home) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        if home == Home::Scratch {
            variables.push(pair("HOME", &self.grounds.home));
            variables
                .extend([CACHE, CONFIG, DATA, STATE].map(|(name, under)| pair(name, &self.grounds.home.join(under))));
            let unset = PINS.iter().filter(|(name, ..)| self.variable(name).is_none());
            variables.extend(unset.filter_map(|&(name, base, under)| self.pin(name, base, under)));
        }
        variables.extend(self.line.environment.iter().cloned());
        variables.extend(["TMPDIR", "TMP", "TEMP"].map(|name| pair(name, &self.grounds.temp)));
        // The JVM ignores TMPDIR.
        let java = self.variable("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let java = format!("{java} -Djava.io.tmpdir=\"{}\"", self.grounds.temp.display());
        variables.push(("JAVA_TOOL_OPTIONS".to_owned(), java.trim_start().to_owned()));
        for launcher in self.invocation.launchers() {
            variables.extend(self.cache(launcher).and_then(|(name, path)| Some(pair(name?, &path))));
            variables.extend(offline(launcher).iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
            if launcher == Launcher::Pipx {
                // pipx gives up if it cannot write its log.
                variables.push(pair(STATE.0, &self.grounds.home.join(STATE.1)));
            }
            if launcher == Launcher::UvTool {
                // uv locks its tool folder even to run from the cache.
                variables.push(pair("UV_TOOL_DIR", &self.grounds.temp.join("uv-tools")));
                if home == Home::Scratch && self.variable("UV_CONFIG_FILE").is_none() {
                    variables.extend(self.pin("UV_CONFIG_FILE", CONFIG, "uv/uv.toml"));
                }
            }
        }
        variables
    }

    /// The variable that names a launcher's cache, and where an uncontained launch would put it.
    fn cache(&self, launcher: Launcher) -> Option<(Option<&'static str>, PathBuf)> {
        let under = |base, path| self.base(base).map(|base| base.join(path));
        let (name, option, default) = match launcher {
            Launcher::Npm => ("npm_config_cache", Some("--cache"), self.npmrc_cache().or_else(|| under(HOME, ".npm"))),
            Launcher::Pnpm => ("npm_config_cache_dir", None, under(NATIVE_CACHE, "pnpm")),
            Launcher::Yarn => ("YARN_GLOBAL_FOLDER", None, under(HOME, ".yarn/berry")),
            Launcher::Bun => ("BUN_INSTALL_CACHE_DIR", None, under(HOME, ".bun/install/cache")),
            Launcher::Deno => ("DENO_DIR", None, under(NATIVE_CACHE, "deno")),
            Launcher::UvTool | Launcher::UvRun => {
                ("UV_CACHE_DIR", Some("--cache-dir"), self.uv_toml_cache().or_else(|| under(CACHE, "uv")))
            }
            // No variable names this folder alone, so pipx finds it only from the real home.
            Launcher::Pipx => return Some((None, under(NATIVE_CACHE, "pipx")?)),
            Launcher::Go => ("GOCACHE", None, under(NATIVE_CACHE, "go-build")),
            Launcher::Cargo => ("CARGO_TARGET_DIR", Some("--target-dir"), self.cargo_target()),
        };
        let chosen = option.and_then(|option| self.invocation.option(option)).or_else(|| self.variable(name));
        Some((Some(name), chosen.map(|path| self.absolute(path)).or(default)?))
    }

    fn npmrc_cache(&self) -> Option<PathBuf> {
        let user = self.variable("npm_config_userconfig").map(PathBuf::from);
        let user = user.or_else(|| Some(self.base(HOME)?.join(".npmrc")));
        [self.directory().join(".npmrc")].into_iter().chain(user).find_map(|file| {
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

    /// The `target` folder of the nearest package that has one, else of the nearest package.
    fn cargo_target(&self) -> Option<PathBuf> {
        let start = self.absolute(self.invocation.option("--manifest-path").unwrap_or("Cargo.toml"));
        let packages = start.ancestors().filter(|folder| folder.join("Cargo.toml").is_file());
        let targets: Vec<_> = packages.map(|folder| folder.join("target")).collect();
        targets.iter().find(|target| target.is_dir()).or(targets.last()).cloned()
    }

    fn pin(&self, name: &str, base: Base, under: &str) -> Option<(String, String)> {
        let path = self.base(base)?.join(under);
        path.exists().then(|| pair(name, &path))
    }

    fn variable(&self, name: &str) -> Option<&str> {
        let any_case = name.starts_with("npm_config_");
        let found = self.known.iter().rfind(|(known, _)| known == name || any_case && known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str()).filter(|value| !value.is_empty())
    }

    fn base(&self, (name, under): Base) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from).or_else(|| Some(Path::new(self.variable("HOME")?).join(under)))
    }

    fn directory(&self) -> PathBuf {
        std::env::current_dir().unwrap_or_default().join(self.line.directory.as_deref().unwrap_or(Path::new("")))
    }

    fn absolute(&self, path: &str) -> PathBuf {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|prefix| path.strip_prefix(prefix));
        in_home.zip(self.base(HOME)).map_or_else(|| self.directory().join(path), |(path, home)| home.join(path))
    }
}

/// Without these a launcher retries the network for minutes, even with a full cache.
fn offline(launcher: Launcher) -> &'static [(&'static str, &'static str)] {
    match launcher {
        // The dry run keeps npx from starting an install that it could not finish, and later take for whole.
        Launcher::Npm => {
            &[("npm_config_offline", "true"), ("npm_config_update_notifier", "false"), ("npm_config_dry_run", "true")]
        }
        Launcher::Pnpm => &[("npm_config_offline", "true"), ("npm_config_update_notifier", "false")],
        Launcher::Yarn => &[("YARN_ENABLE_NETWORK", "0"), ("YARN_ENABLE_OFFLINE_MODE", "1")],
        Launcher::Bun => &[],
        Launcher::Deno => &[("DENO_NO_UPDATE_CHECK", "1")],
        Launcher::UvTool | Launcher::UvRun => &[("UV_OFFLINE", "1")],
        Launcher::Pipx => &[("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "1")],
        Launcher::Go => &[("GOPROXY", "off")],
        Launcher::Cargo => &[("CARGO_NET_OFFLINE", "true")],
    }
}

fn pair(name: &str, path: &Path) -> (String, String) {
    (name.to_owned(), path.to_string_lossy().into_owned())
}

fn resolved(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}

#[cfg(all(test, unix))]
mod tests {
    use std::collections::HashMap;
    use std::fs;

    use super::super::launcher::tests::line;
    use super::*;

    /// The caches and variables of a command, for a user with nothing set but this home.
    fn launch(text: &str, real: &Path, home: Home) -> (Vec<PathBuf>, HashMap<String, String>) {
        let grounds =
            Grounds { scratch: "/s".into(), home: "/s/home".into(), temp: "/s/tmp".into(), ..Grounds::default() };
        let line = line(text);
        let invocation = Invocation::of(&line);
        let known = [pair("HOME", real)].into_iter().chain(invocation.assignments.clone()).collect();
        let surroundings = Surroundings { line: &line, invocation: &invocation, grounds: &grounds, known };
        (surroundings.caches(), surroundings.variables(home).into_iter().collect())
    }

    #[test]
    fn a_scratch_home_keeps_the_launcher_and_toolchains_where_they_are() {
        let folder = tempfile::tempdir().unwrap();
        let real = folder.path().canonicalize().unwrap();
        fs::create_dir(real.join(".pyenv")).unwrap();
        fs::write(real.join(".npmrc"), "fund=false\ncache = ~/packages\n").unwrap();
        let (caches, variables) = launch("npx -y server", &real, Home::Scratch);
        assert_eq!(caches, [real.join("packages")]);
        assert_eq!(Path::new(&variables["npm_config_cache"]), real.join("packages"));
        assert_eq!(Path::new(&variables["PYENV_ROOT"]), real.join(".pyenv"));
        assert_eq!([&variables["HOME"], &variables["npm_config_offline"]], ["/s/home", "true"]);
        assert!(!variables.contains_key("NVM_DIR"));

        let (caches, variables) = launch("uvx server", &real, Home::Real);
        assert_eq!(caches, [real.join(".cache/uv")]);
        assert_eq!([&variables["TMPDIR"], &variables["UV_TOOL_DIR"]], ["/s/tmp", "/s/tmp/uv-tools"]);
        assert!(!variables.contains_key("HOME"));
    }

    #[test]
    fn only_a_launchers_own_cache_is_writable() {
        let caches = |text| launch(text, Path::new("/users/me"), Home::Scratch).0;
        assert_eq!(caches("env NPM_CONFIG_CACHE=/packages npx server"), [Path::new("/packages")]);
        assert_eq!(caches("uvx --cache-dir=/wheels server"), [Path::new("/wheels")]);
        for text in ["node server.js", "uvx --cache-dir /users server", "npx --cache . server"] {
            assert!(caches(text).is_empty(), "{text}");
        }
    }
}
