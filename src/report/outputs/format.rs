//! The files that a report can be written as.

use std::fmt;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::report::Report;

/// Each entry gives a flag, a value of `--report-type`, a file's extension and the function that renders it.
macro_rules! formats {
    ($($(#[$flag_attribute:meta])* $flag:ident: $name:ident $(or $alias:literal)?, $extension:literal, $render:path;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
        pub enum Format {
            $($(#[value(alias = $alias)])? $name,)*
        }

        #[derive(Args, Default)]
        pub struct FileArgs {
            $($(#[$flag_attribute])* #[arg(long, value_name = "PATH")] $flag: Option<PathBuf>,)*
        }

        impl Format {
            pub fn extension(self) -> &'static str {
                match self { $(Self::$name => $extension,)* }
            }

            pub fn render(self, report: &Report) -> String {
                match self { $(Self::$name => $render(report),)* }
            }
        }

        impl FileArgs {
            pub fn asked(&self) -> Vec<(Format, PathBuf)> {
                let all = [$((Format::$name, &self.$flag),)*];
                all.into_iter().filter_map(|(format, path)| Some((format, path.clone()?))).collect()
            }
        }
    };
}

formats! {
    /// Write the JSON report; here and below, - is stdout
    json: Json, "json", super::json;
    /// Write the report as one self-contained web page
    html: Html, "html", super::html::render;
    /// Write the report as Markdown that fits a GitHub comment
    markdown: Markdown or "md", "md", super::markdown::render;
    /// Write the terminal report as plain text
    text: Text, "report.txt", super::terminal::plain;
    /// Write the report as JUnit XML
    junit: Junit, "xml", super::junit::render;
    /// Write the findings as SARIF, placed in the sources under the working directory
    sarif: Sarif, "sarif", super::sarif::render;
    /// Write the score as an SVG badge
    badge: Badge, "svg", super::badge::svg;
    /// Write the score as JSON for a shields.io endpoint badge
    shields: Shields, "shields.json", super::badge::shields;
    /// Write errors and warnings as GitHub workflow commands [default: -]
    #[arg(num_args = 0..=1, default_missing_value = "-")]
    annotations: Annotations, "txt", super::annotations::render;
}

/// As its flag.
impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| write!(out, "--{}", value.get_name()))
    }
}
