//! The file that is being loaded, and the checks that all its parts need.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::template;
use super::written::Text;
use crate::evals::formats::go;
use crate::util::text::{clip, nearest};
use crate::util::yaml::Problem;

pub struct Source<'a> {
    pub path: &'a Path,
    pub warnings: &'a mut Vec<Problem>,
}

impl Source<'_> {
    pub fn problem(&self, line: impl Into<Option<usize>>, cause: impl Into<String>) -> Problem {
        Problem::new(self.path, line, cause)
    }

    pub fn warn(&mut self, line: usize, cause: impl Into<String>) {
        self.warnings.push(self.problem(line, cause));
    }

    /// Absolute.
    pub fn folder(&self) -> PathBuf {
        let path = std::path::absolute(self.path).unwrap_or_else(|_| self.path.to_owned());
        path.parent().map(Path::to_owned).unwrap_or_default()
    }

    /// Where the name is among the known ones.
    pub fn find<'n>(
        &self,
        what: &str,
        name: &Text,
        known: impl Iterator<Item = &'n str> + Clone,
    ) -> Result<usize, Problem> {
        known.clone().position(|known| known == name.value).ok_or_else(|| {
            let hint = nearest(&name.value, known).map(|name| format!("; the nearest is `{name}`")).unwrap_or_default();
            self.problem(name.line, format!("there is no {what} `{}`{hint}", clip(&name.value, 80)))
        })
    }

    pub fn check_unique<'n>(&self, what: &str, mut names: impl Iterator<Item = &'n Text>) -> Result<(), Problem> {
        let mut seen = HashSet::new();
        match names.find(|name| !seen.insert(&name.value)) {
            Some(name) => Err(self.problem(name.line, format!("a second {what} is named `{}`", name.value))),
            None => Ok(()),
        }
    }

    /// The original runs a file with a bad duration, so this only warns.
    pub fn duration(&mut self, text: Option<&Text>) -> Option<Duration> {
        let text = text.filter(|text| !text.value.is_empty())?;
        let duration = go::duration(text.value.trim());
        if duration.is_none() {
            self.warn(text.line, format!("`{}` is ignored: it is not a duration such as 30s", clip(&text.value, 40)));
        }
        duration
    }

    pub fn template(&mut self, text: &Text) -> String {
        if let Some(flaw) = template::flaw(&text.value) {
            self.warn(text.line, format!("this template is broken and stays as it is written: {flaw}"));
        }
        text.value.clone()
    }
}
