//! Which of the file's flags a command gets, and as what words.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use super::file::{Entry, File, Given};
use crate::cli::console::is_stdout;
use crate::protocol::target::is_url;
use crate::util::placeholders::FIXTURE;
use crate::util::text::expand_variables;
use crate::util::yaml::Problem;

/// The ids of the arguments that name a server.
const NAMING: [&str; 6] = ["server", "config", "words", "command", "url", "endpoint"];
/// Credentials and consent, which were given for the file's server and no other.
const ENTRUSTED: [&str; 6] = ["header", "oauth", "include-writes", "allow-tool", "allow-net", "allow-remote"];
/// Flags whose values may be secrets, which belong in the environment.
const EXPANDED: [&str; 3] = ["header", "env", "oauth-client-secret"];

pub struct Merge<'a> {
    file: &'a File,
    command: &'a Command,
    matches: &'a ArgMatches,
    /// What the command line gives.
    given: Vec<&'a Arg>,
}

impl<'a> Merge<'a> {
    pub fn new(file: &'a File, command: &'a Command, matches: &'a ArgMatches) -> Self {
        let is_given = |flag: &&Arg| {
            let id = flag.get_id();
            matches.ids().any(|own| own == id) && matches.value_source(id.as_str()) == Some(ValueSource::CommandLine)
        };
        Self { file, command, matches, given: command.get_arguments().filter(is_given).collect() }
    }

    pub fn flags(&self) -> Result<Vec<OsString>, Problem> {
        let mut words = Vec::new();
        let taken: Vec<_> = self.offered().filter(|(entry, _)| !self.is_withheld(entry)).collect();
        for (entry, flag) in &taken {
            words.extend(self.words(entry, flag).map_err(|cause| Problem::new(&self.file.path, entry.line, cause))?);
        }
        // The paths in the file's command are relative to the file too.
        let is_launched = |(entry, _): &(&Entry, &Arg)| {
            entry.name() == "server"
                && matches!(&entry.value, Given::Values(line) if !line.iter().any(|line| is_url(line)))
        };
        let has_directory = self.gives("cwd") || taken.iter().any(|(entry, _)| entry.name() == "cwd");
        if taken.iter().any(is_launched) && !has_directory && self.folder() != "" {
            words.push(assignment("cwd", self.folder().into()));
        }
        Ok(words)
    }

    pub fn withheld(&self) -> Vec<&str> {
        self.offered().filter(|(entry, _)| self.is_withheld(entry)).map(|(entry, _)| entry.name()).collect()
    }

    fn folder(&self) -> &Path {
        self.file.path.parent().unwrap_or(Path::new(""))
    }

    fn gives(&self, id: &str) -> bool {
        self.given.iter().any(|flag| flag.get_id() == id)
    }

    fn own_flag(&self, entry: &Entry) -> Option<&'a Arg> {
        self.command.get_arguments().find(|flag| flag.get_long() == Some(entry.name()))
    }

    /// The entries at the top and in this command's table.
    fn in_scope(&self) -> impl Iterator<Item = &'a Entry> {
        self.file.entries.iter().filter(|entry| entry.table.is_none_or(|table| table == self.command.get_name()))
    }

    /// The entries that suit this command and that nothing overrules, each with its flag.
    fn offered(&self) -> impl Iterator<Item = (&'a Entry, &'a Arg)> {
        self.in_scope().filter_map(|entry| Some((entry, self.own_flag(entry)?))).filter(|(entry, flag)| {
            let mut tabled = self.in_scope().filter(|own| own.table.is_some()).filter_map(|own| self.own_flag(own));
            !self.given.iter().any(|given| self.overrules(given, flag))
                && (entry.table.is_some() || (self.suits(entry) && !tabled.any(|own| self.overrules(own, flag))))
        })
    }

    fn overrules(&self, stronger: &Arg, flag: &Arg) -> bool {
        let conflicts = |one: &Arg, other: &Arg| self.command.get_arg_conflicts_with(one).contains(&other);
        let names_a_server = |flag: &Arg| NAMING.contains(&flag.get_id().as_str());
        stronger.get_id() == flag.get_id()
            || conflicts(stronger, flag)
            || conflicts(flag, stronger)
            || ((names_a_server(stronger) || stronger.get_id() == "file") && flag.get_id() == "name")
            || (names_a_server(stronger) && names_a_server(flag))
    }

    /// Whether a key at the top of the file is meant for this command.
    fn suits(&self, entry: &Entry) -> bool {
        let turns_load_on = |entry: &Entry| entry.name() == "load" && matches!(entry.value, Given::Switch(true));
        match (entry.flag.get_help_heading(), self.command.get_name()) {
            (Some("Load"), "audit") => self.gives("load") || self.in_scope().any(turns_load_on),
            (Some("Load"), command) => command == "load",
            (Some("Gate and output"), command) => ["audit", "run", "load"].contains(&command),
            _ => true,
        }
    }

    fn is_withheld(&self, entry: &Entry) -> bool {
        let is_repeated = |own: &Entry| {
            let given = self.matches.try_get_raw(own.flag.get_id().as_str()).ok().flatten();
            matches!(&own.value, Given::Values(values) if given.is_some_and(|given| given.eq(values.iter().map(String::as_str))))
        };
        let mut servers = self.in_scope().filter(|own| NAMING.contains(&own.flag.get_id().as_str())).peekable();
        ENTRUSTED.iter().any(|name| entry.name().starts_with(name))
            && NAMING.iter().any(|id| self.gives(id))
            && servers.peek().is_some()
            && !servers.any(is_repeated)
    }

    fn words(&self, entry: &Entry, flag: &Arg) -> Result<Vec<OsString>, String> {
        let words: Vec<OsString> = match &entry.value {
            Given::Switch(is_on) => is_on.then(|| format!("--{}", entry.name()).into()).into_iter().collect(),
            Given::Values(values) => {
                let word = |value: &String| Ok(assignment(entry.name(), self.value(flag, value)?));
                values.iter().map(word).collect::<Result<_, String>>()?
            }
        };
        // Parsed alone, so that a bad value is told with its line.
        match self.command.clone().try_get_matches_from([OsString::new()].iter().chain(&words)) {
            Err(error) if matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation) => {
                let text = error.to_string();
                let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
                Err(cause.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            _ => Ok(words),
        }
    }

    fn value(&self, flag: &Arg, text: &str) -> Result<OsString, String> {
        if flag.get_long().is_some_and(|name| EXPANDED.contains(&name)) {
            let expanded = expand_variables(text, &|name| std::env::var(name).ok());
            return expanded.map(OsString::from).map_err(|name| format!("the variable {name} is not set"));
        }
        let beside = self.folder().join(text);
        let may_be_a_file =
            flag.get_value_names().is_some_and(|names| names.iter().any(|name| name.ends_with("|FILE")));
        let is_path =
            flag.get_value_parser().type_id() == TypeId::of::<PathBuf>() || (may_be_a_file && beside.is_file());
        let is_special = text.is_empty() || is_stdout(Path::new(text)) || text.starts_with(FIXTURE);
        Ok(if is_path && !is_special { beside.into() } else { text.into() })
    }
}

/// One word, so that a value that starts with a dash stays a value.
fn assignment(name: &str, value: OsString) -> OsString {
    let mut word = OsString::from(format!("--{name}="));
    word.push(value);
    word
}
