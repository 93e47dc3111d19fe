//! The globs that one flag gave, which must each match something.

use globset::{Glob, GlobSet};

use crate::util::text::{clip, nearest};

#[derive(Debug, Clone, Default)]
pub struct Names {
    set: GlobSet,
    given: Vec<Glob>,
}

#[derive(Debug, thiserror::Error)]
#[error("{flag} `{given}` matches no tool; {}", match .nearest {
    Some(name) => format!("the nearest is `{name}`"),
    None => "none is listed".to_owned(),
})]
pub struct Unmatched {
    flag: &'static str,
    given: String,
    nearest: Option<String>,
}

impl Names {
    pub fn new(given: &[Glob]) -> Result<Self, globset::Error> {
        Ok(Self { set: GlobSet::new(given)?, given: given.to_vec() })
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    pub fn include(&self, name: &str) -> bool {
        self.set.is_match(name)
    }

    pub(super) fn check(&self, flag: &'static str, known: &[&str]) -> Result<(), Unmatched> {
        let is_unmatched = |glob: &&Glob| {
            let matcher = glob.compile_matcher();
            !known.iter().any(|name| matcher.is_match(name))
        };
        let Some(given) = self.given.iter().find(is_unmatched).map(Glob::glob) else { return Ok(()) };
        Err(Unmatched { flag, given: given.to_owned(), nearest: nearest(given, known).map(|name| clip(name, 200)) })
    }
}
