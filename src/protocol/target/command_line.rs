//! A program with its arguments, variables and directory.

use std::path::PathBuf;

use tokio::process::Command;

use crate::util::placeholders::FIXTURE;

/// A program to run without a shell. Its words and variables may hold `{{fixture}}`.
#[derive(Debug, Clone, Default)]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub directory: Option<PathBuf>,
}

impl CommandLine {
    pub fn new(program: &str, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&word| word.to_owned()).collect();
        Self { program: program.to_owned(), arguments, ..Self::default() }
    }

    /// The first word is the program.
    pub fn of_words(words: Vec<String>) -> Option<Self> {
        let mut words = words.into_iter();
        Some(Self { program: words.next()?, arguments: words.collect(), ..Self::default() })
    }

    pub fn names_fixture(&self) -> bool {
        let values = self.environment.iter().map(|(_, value)| value);
        let words = self.arguments.iter().chain([&self.program]).chain(values).map(String::as_str);
        words.chain(self.directory.iter().filter_map(|path| path.to_str())).any(|word| word.contains(FIXTURE))
    }

    pub fn command(&self) -> Command {
        // By a bare name, Windows starts `node.exe` but not `npx.cmd`.
        let needs_search = cfg!(windows) && !self.program.contains(['/', '\\']);
        let found = needs_search.then(|| which::which(&self.program).ok()).flatten();
        self.complete(Command::new(found.unwrap_or_else(|| PathBuf::from(&self.program))))
    }

    /// Adds all but the program to a command that starts it.
    pub fn complete(&self, mut command: Command) -> Command {
        command.args(&self.arguments).envs(self.environment.iter().cloned());
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        command
    }

    /// The same command with each word and variable rewritten.
    pub fn map(&self, rewrite: impl Fn(&str) -> String) -> Self {
        Self {
            program: rewrite(&self.program),
            arguments: self.arguments.iter().map(|word| rewrite(word)).collect(),
            environment: self.environment.iter().map(|(name, value)| (name.clone(), rewrite(value))).collect(),
            directory: self
                .directory
                .as_ref()
                .map(|path| path.to_str().map_or(path.clone(), |text| rewrite(text).into())),
        }
    }
}
