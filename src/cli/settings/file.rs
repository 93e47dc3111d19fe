//! Reads the settings file, and checks its keys against the command line's own definitions.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, Command};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::checks::registry::Ignore;
use crate::util::text::{clip, nearest};
use crate::util::yaml::Problem;

/// The commands that may have a table of their own.
const TABLES: [&str; 4] = ["audit", "run", "load", "lint"];
const IGNORE: &str = "ignore";
const IGNORE_KEYS: [&str; 3] = ["rule", "tool", "reason"];
const NOT_SETTINGS: [&str; 4] = ["help", "version", "settings", "no-settings"];

pub struct File {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    pub ignores: Vec<Ignore>,
}

/// One flag.
pub struct Entry {
    pub table: Option<&'static str>,
    pub flag: Arg,
    pub value: Given,
    pub line: usize,
}

pub enum Given {
    Switch(bool),
    Values(Vec<String>),
}

impl Entry {
    pub fn name(&self) -> &str {
        self.flag.get_long().unwrap_or_default()
    }
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    cli: &'a Command,
}

pub fn parse(path: &Path, text: &str, cli: &Command) -> Result<File, Problem> {
    let reader = Reader { path, text, cli };
    // The parser's own display quotes the line, which may hold a secret.
    let document = DeTable::parse(text)
        .map_err(|error| Problem::new(path, error.span().map(|span| reader.line(span.start)), error.message()))?;
    let mut file = File { path: path.to_owned(), entries: Vec::new(), ignores: Vec::new() };
    for (key, value) in document.get_ref() {
        let (name, line) = (plain(key.get_ref()), reader.line(key.span().start));
        match (value.get_ref(), TABLES.into_iter().find(|table| *table == name)) {
            (DeValue::Array(items), _) if name == IGNORE => {
                for item in items.iter() {
                    file.ignores.push(reader.ignore(item)?);
                }
            }
            (DeValue::Table(flags), table @ Some(_)) => {
                for (key, value) in flags {
                    let line = reader.line(key.span().start);
                    file.entries.push(reader.entry(table, &plain(key.get_ref()), value.get_ref(), line)?);
                }
            }
            (value, _) => file.entries.push(reader.entry(None, &name, value, line)?),
        }
    }
    Ok(file)
}

fn plain(key: &str) -> String {
    key.to_lowercase().replace('_', "-")
}

impl Reader<'_> {
    fn line(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    fn unknown<'k>(&self, line: usize, key: &str, known: impl IntoIterator<Item = &'k str>) -> Problem {
        let nearest = nearest(key, known).unwrap_or_default();
        Problem::new(self.path, line, format!("unknown key `{}`; the nearest is `{nearest}`", clip(key, 80)))
    }

    fn entry(&self, table: Option<&'static str>, key: &str, value: &DeValue, line: usize) -> Result<Entry, Problem> {
        let refuse = |cause: String| Problem::new(self.path, line, cause);
        if key == IGNORE {
            return Err(refuse("write each as an [[ignore]] table with a rule and a reason".to_owned()));
        }
        let commands = TABLES.into_iter().filter(|name| table.is_none_or(|table| table == *name));
        let flags = commands.filter_map(|name| self.cli.find_subcommand(name)).flat_map(Command::get_arguments);
        let flags: Vec<_> =
            flags.filter(|flag| flag.get_long().is_some_and(|long| !NOT_SETTINGS.contains(&long))).collect();
        let is_named =
            |flag: &&&Arg| flag.get_long() == Some(key) || flag.get_all_aliases().is_some_and(|all| all.contains(&key));
        let Some(&flag) = flags.iter().find(is_named) else {
            let tables = TABLES.into_iter().chain([IGNORE]).filter(|name| table.is_none() && *name != key);
            return Err(self.unknown(line, key, flags.iter().filter_map(|flag| flag.get_long()).chain(tables)));
        };
        let may_stand_alone = flag.get_num_args().is_some_and(|range| range.min_values() == 0);
        let values = match value {
            DeValue::Boolean(is_on) if may_stand_alone => {
                return Ok(Entry { table, flag: flag.clone(), value: Given::Switch(*is_on), line });
            }
            _ if !flag.get_action().takes_values() => return Err(refuse(format!("`{key}` takes true or false"))),
            DeValue::Array(items) if matches!(flag.get_action(), ArgAction::Append) => {
                items.iter().map(|item| scalar(item.get_ref())).collect()
            }
            value => scalar(value).map(|value| vec![value]),
        };
        let list = if matches!(flag.get_action(), ArgAction::Append) { ", or a list of them" } else { "" };
        let values = values.ok_or_else(|| refuse(format!("`{key}` takes a string or a number{list}")))?;
        Ok(Entry { table, flag: flag.clone(), value: Given::Values(values), line })
    }

    fn ignore(&self, item: &Spanned<DeValue>) -> Result<Ignore, Problem> {
        let refuse = |cause: String| Problem::new(self.path, self.line(item.span().start), cause);
        let mut fields = [None; 3];
        for (key, value) in item.get_ref().as_table().into_iter().flatten() {
            let (name, line) = (plain(key.get_ref()), self.line(key.span().start));
            let position = IGNORE_KEYS.iter().position(|known| *known == name);
            let position = position.ok_or_else(|| self.unknown(line, &name, IGNORE_KEYS))?;
            let text = value.get_ref().as_str();
            fields[position] =
                Some(text.ok_or_else(|| Problem::new(self.path, line, format!("`{name}` takes a string")))?);
        }
        match fields {
            [Some(rule), tool, Some(reason)] if !reason.trim().is_empty() => {
                Ignore::new(rule, tool, Some(reason.trim())).map_err(|error| refuse(error.to_string()))
            }
            _ => Err(refuse("an [[ignore]] table needs a `rule` and a `reason`".to_owned())),
        }
    }
}

fn scalar(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(i128::from_str_radix(number.as_str(), number.radix()).ok()?.to_string()),
        DeValue::Float(number) => Some(number.as_str().to_owned()),
        _ => None,
    }
}
