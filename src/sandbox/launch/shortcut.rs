//! Runs what a launcher installed or built, in place of the launcher.
//!
//! Most launchers check and rebuild what they find in a cache, which they cannot do on links to it.

use std::io;
use std::path::{Path, PathBuf};

use super::invocation::Program;
use crate::protocol::target::CommandLine;

#[derive(Debug, Clone)]
pub struct Shortcut {
    /// The launcher as it was written, and the first of its arguments.
    replaced: Vec<String>,
    /// What runs `program`, if that cannot be run by itself.
    runtime: Option<String>,
    pub program: PathBuf,
}

impl Shortcut {
    /// The last `kept` arguments are the server's, and are passed on.
    pub fn new(runner: &Program, kept: usize, program: PathBuf) -> Self {
        let own = &runner.arguments[..runner.arguments.len().saturating_sub(kept)];
        Self { replaced: [std::slice::from_ref(&runner.path), own].concat(), runtime: None, program }
    }

    /// For a launcher whose first operand names the program.
    pub fn of_package(runner: &Program, program: PathBuf) -> Self {
        Self::new(runner, runner.split().map_or(0, |(_, split)| split.server.len().saturating_sub(1)), program)
    }

    pub fn run_by(self, runtime: Option<String>) -> Self {
        Self { runtime, ..self }
    }

    fn words(&self) -> Vec<String> {
        self.runtime.iter().cloned().chain([self.program.to_string_lossy().into_owned()]).collect()
    }

    /// The command without its launcher, if it begins with this one.
    pub fn take(&self, line: &CommandLine) -> Option<CommandLine> {
        let (runner, own) = self.replaced.split_first()?;
        if *runner != line.program {
            return None;
        }
        let rest = line.arguments.strip_prefix(own)?;
        let CommandLine { program, arguments, .. } = CommandLine::of_words([&self.words(), rest].concat())?;
        Some(CommandLine { program, arguments, ..line.clone() })
    }
}

/// For launchers that a script starts: writes programs with their names into `folder`, which is to lead `PATH`.
/// `moved` makes a word name the copy.
pub fn write_stand_ins(shortcuts: &[Shortcut], folder: &Path, moved: &dyn Fn(&str) -> String) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    for name in shortcuts.iter().filter_map(|shortcut| shortcut.replaced.first()).filter(|name| !name.contains('/')) {
        let mut script = "#!/bin/sh\n".to_owned();
        for shortcut in shortcuts.iter().filter(|shortcut| shortcut.replaced[0] == *name) {
            let (replaced, words) = (&shortcut.replaced, shortcut.words());
            let own = shell_words::quote(&moved(&replaced[1..].join(" "))).into_owned();
            let program = shell_words::join(words.iter().map(|word| moved(word)));
            script +=
                &format!("case \"$* \" in {own}' '*) shift {}; exec {program} \"$@\";; esac\n", replaced.len() - 1);
        }
        let real = which::which(name).unwrap_or_else(|_| "false".into());
        script += &format!("exec {} \"$@\"\n", shell_words::quote(&real.to_string_lossy()));
        std::fs::write(folder.join(name), script)?;
        #[cfg(unix)]
        std::fs::set_permissions(folder.join(name), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    Ok(())
}
