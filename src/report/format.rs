//! The files that a report can be written as.

use std::fmt;

use clap::ValueEnum;

use crate::scorecard::{Passed, Report};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Html,
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Html => "html",
            Self::Markdown => "md",
        }
    }

    pub fn render(self, report: &Report, passed: &Passed) -> String {
        match self {
            Self::Json => super::json(report),
            Self::Html | Self::Markdown => todo!("{passed:?}"),
        }
    }
}

/// As its flag.
impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| write!(out, "--{}", value.get_name()))
    }
}
