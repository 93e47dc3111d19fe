//! The verdicts of one test, in the order in which they were reached.

use crate::report::EvalCheck;

#[derive(Default)]
pub struct Checks(pub Vec<EvalCheck>);

impl Checks {
    pub fn add(&mut self, name: &str, outcome: Result<(), String>) {
        self.0.push(EvalCheck { name: name.to_owned(), passed: outcome.is_ok(), detail: outcome.err() });
    }

    /// One check for each thing that the file gives under this name, if any.
    pub fn each<T>(&mut self, name: &str, given: impl IntoIterator<Item = T>, check: impl Fn(T) -> Result<(), String>) {
        given.into_iter().for_each(|item| self.add(name, check(item)));
    }
}

pub fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub fn at_least(least: i64, found: usize) -> Result<(), String> {
    require(found as i64 >= least, || format!("expected at least {least}, found {found}"))
}

pub fn at_most(most: i64, found: usize) -> Result<(), String> {
    require(found as i64 <= most, || format!("expected at most {most}, found {found}"))
}
