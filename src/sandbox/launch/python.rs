//! Python's virtual environments, and those in uv's cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::runner::package_name;
use crate::util::files::{self, children};
use crate::util::text::pattern;

const PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
/// A script that an installer writes is a few lines.
const LONGEST_SCRIPT: u64 = 16 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Venv {
    pub root: PathBuf,
    /// Its `site-packages`.
    packages: PathBuf,
}

impl Venv {
    pub fn at(folder: &Path) -> Option<Self> {
        let root = folder.canonicalize().ok().filter(|root| root.join("pyvenv.cfg").is_file())?;
        let holders = children(&root.join("lib")).into_iter().chain([root.join("Lib")]);
        let packages = holders.map(|holder| holder.join("site-packages")).find(|folder| folder.is_dir())?;
        Some(Self { root, packages })
    }

    /// The one whose interpreter or script this is, perhaps through a link such as pipx makes.
    pub fn of_program(program: &Path) -> Option<Self> {
        let above = |program: &Path| Self::at(program.parent()?.parent()?);
        above(program).or_else(|| above(&program.canonicalize().ok()?))
    }

    /// The folders that must be its own for a copy to work as an environment.
    pub fn skeleton(&self) -> [PathBuf; 2] {
        [self.root.join(PROGRAMS), self.packages.clone()]
    }

    /// The top-level packages behind a word that names a script, a module or a distribution.
    pub fn packages_of(&self, word: &str) -> Vec<PathBuf> {
        static IMPORT: LazyLock<Regex> = pattern!(r"(?m)^(?:from|import) (\w+)");
        let name = package_name(word.rsplit(['/', '\\']).next().unwrap_or(word));
        let script = self.root.join(PROGRAMS).join(name);
        let is_short = script.metadata().is_ok_and(|file| file.len() < LONGEST_SCRIPT);
        let script = if is_short { files::read_lossy(&script).unwrap_or_default() } else { String::new() };
        let record = self.distribution(name).and_then(|info| files::read_lossy(&info.join("RECORD")).ok());
        let mut modules: BTreeSet<_> = IMPORT.captures_iter(&script).map(|found| found.extract::<1>().1[0]).collect();
        modules.extend(record.iter().flat_map(|record| record.lines()).filter_map(|line| line.split('/').next()));
        modules.extend(name.split('.').next());
        let is_module = |name: &&str| !name.is_empty() && !name.contains('.') && *name != "__pycache__";
        let folders = modules.into_iter().filter(is_module).map(|name| self.packages.join(name));
        // uv does not follow a link to a distribution's metadata.
        folders.chain(self.distribution(name)).filter(|path| path.is_dir()).collect()
    }

    /// Whether a requirement, a wheel or a script of this name is installed.
    pub fn provides(&self, word: &str) -> bool {
        let name = package_name(word.trim_end_matches('/').rsplit('/').next().unwrap_or(word));
        let name = if name.ends_with(".whl") { name.split('-').next().unwrap_or(name) } else { name };
        self.distribution(name).is_some() || self.root.join(PROGRAMS).join(name).is_file()
    }

    /// The script named `command`, or else the package's own: the one with its name, or its only one.
    pub fn script(&self, package: &str, command: Option<&str>) -> Option<PathBuf> {
        let named = |name: &str| {
            Some(self.root.join(PROGRAMS).join(format!("{name}{}", std::env::consts::EXE_SUFFIX)))
                .filter(|file| file.is_file())
        };
        if let Some(command) = command {
            return named(command);
        }
        named(package_name(package)).or_else(|| {
            let listed = files::read_lossy(&self.distribution(package_name(package))?.join("entry_points.txt")).ok()?;
            let section = listed.split_once("[console_scripts]")?.1.lines().take_while(|line| !line.starts_with('['));
            let names: Vec<_> = section.filter_map(|line| Some(line.split_once('=')?.0.trim())).collect();
            if let [only] = names[..] { named(only) } else { None }
        })
    }

    /// Whether pipx made it for this requirement and no other.
    pub fn is_pipx_for(&self, requirement: &str) -> bool {
        let text = files::read_lossy(&self.root.join("pipx_metadata.json")).unwrap_or_default();
        let about: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        about["main_package"]["package_or_url"] == requirement
    }

    /// The source folders of the packages that are installed as editable.
    pub fn editable_sources(&self) -> Vec<PathBuf> {
        let lists =
            children(&self.packages).into_iter().filter(|file| file.extension().is_some_and(|end| end == "pth"));
        let text: Vec<_> = lists.filter_map(|file| files::read_lossy(&file).ok()).collect();
        let folders = text.iter().flat_map(|text| text.lines()).map(Path::new).filter(|path| path.is_absolute());
        folders
            .filter(|folder| !folder.ends_with("site-packages"))
            .filter_map(|folder| folder.canonicalize().ok())
            .collect()
    }

    /// Whether its dependencies have bytecode. uv compiles none when it installs.
    pub fn is_compiled(&self) -> bool {
        children(&self.packages).iter().any(|package| package.join("__pycache__").is_dir())
    }

    fn distribution(&self, name: &str) -> Option<PathBuf> {
        let start = format!("{}-", name.to_lowercase().replace(['-', '.'], "_"));
        children(&self.packages).into_iter().find(|info| {
            let name = info.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name.starts_with(&start) && name.ends_with(".dist-info")
        })
    }
}

/// uv's cache. Each kind of thing is in a folder with a version, such as `archive-v0`.
pub struct UvCache<'a>(pub &'a Path);

impl UvCache<'_> {
    pub fn environments(&self) -> Vec<Venv> {
        let groups = self.buckets("environments").into_iter().flat_map(|bucket| children(&bucket));
        groups.flat_map(|group| children(&group)).filter_map(|link| Venv::at(&link)).collect()
    }

    /// The folders in which uv takes a lock or adds something, even with all that it needs in the cache.
    pub fn written_folders(&self) -> Vec<PathBuf> {
        let depths =
            [("archive", 0), ("builds", 0), ("interpreter", 1), ("environments", 1), ("sdists", 4), ("git", 1)];
        let mut found = Vec::new();
        for (name, depth) in depths {
            let mut level = self.buckets(name);
            for _ in 0..depth {
                let is_folder =
                    |path: &PathBuf| path.is_dir() && !path.is_symlink() && !path.join("pyvenv.cfg").exists();
                let holders = level.iter().filter(|folder| !folder.join(".lock").exists());
                let below = holders.flat_map(|folder| children(folder)).filter(is_folder).collect();
                found.append(&mut std::mem::replace(&mut level, below));
            }
            found.append(&mut level);
        }
        found
    }

    fn buckets(&self, name: &str) -> Vec<PathBuf> {
        let start = format!("{name}-v");
        let is_named = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start));
        children(self.0).into_iter().filter(is_named).collect()
    }
}

/// Whether the word names a script, not a package.
pub fn is_python_script(word: &str) -> bool {
    Path::new(word).extension().is_some_and(|end| end == "py")
}

/// Whether the script lists its own dependencies, as PEP 723 has it.
pub fn has_inline_metadata(script: &Path) -> bool {
    script.extension().is_some_and(|end| end == "py")
        && files::read_lossy(script).is_ok_and(|text| text.lines().any(|line| line.trim_end() == "# /// script"))
}
