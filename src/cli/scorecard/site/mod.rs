//! The scorecard as a static site. Every link is relative, so it works from a disk and under any path.

mod overview;
mod row;

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use minijinja::{Environment, Value, context};

use super::roster::slug;
use super::store::Store;
use crate::report::Report;
use crate::report::outputs::html::{self, Frame, STYLESHEET};
use crate::report::outputs::{self, badge};
use crate::util::files::{self, FileError};
use row::Row;

const INDEX: &str = "index.html";
const SERVERS: &str = "servers";
/// What is written for a server: its page, its badge in two forms, and its report.
const ENDINGS: [&str; 4] = ["html", "svg", "shields.json", "json"];
/// Tells our index from someone else's.
const MARK: &str = "scorecard.js";
const TOP: Frame = Frame { stylesheet: Some("scorecard.css"), home: Some(INDEX) };
const BELOW: Frame = Frame { stylesheet: Some("../scorecard.css"), home: Some("../index.html") };

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    html::templates_with(&[
        ("site/index.html", include_str!("templates/index.html")),
        ("site/method.html", include_str!("templates/method.html")),
        ("site/parts.html", include_str!("templates/parts.html")),
        ("site/ranking.html", include_str!("templates/ranking.html")),
        ("site/server.html", include_str!("templates/server.html")),
    ])
});

/// Refuses, before the work, a folder that cannot be written or that holds another site.
pub fn prepare(folder: &Path) -> Result<(), FileError> {
    let path = folder.join(INDEX);
    if path.is_file() && !files::read_text(&path)?.contains(MARK) {
        let source = io::Error::other("it is not a scorecard's page; give --out a folder of its own");
        return Err(FileError::Write { path, source });
    }
    files::check_writable(&path)
}

/// Also removes the pages of those `published` before that have left the list. Returns the index's path.
pub fn build(store: &Store, published: &BTreeSet<String>, folder: &Path) -> Result<PathBuf, FileError> {
    let servers = folder.join(SERVERS);
    std::fs::create_dir_all(&servers).map_err(|source| FileError::Write { path: servers.clone(), source })?;
    let rows = Row::ranked(store);
    let site = overview::site(store, &rows);
    let listed: HashSet<_> = rows.iter().map(|row| &row.listing.name).collect();
    for name in published.iter().filter(|name| !listed.contains(name)) {
        replace_all(&servers, &slug(name), Default::default())?;
    }
    let write = |rows: &[Row]| rows.iter().try_for_each(|row| replace_all(&servers, &row.slug, files_of(row, &site)));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = rows.chunks(rows.len().div_ceil(cores).max(1));
        let writers: Vec<_> = shares.map(|share| scope.spawn(|| write(share))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })?;
    replace(folder.join("scorecard.css"), Some(&(STYLESHEET.clone() + include_str!("site.css"))))?;
    replace(folder.join(MARK), Some(include_str!("site.js")))?;
    let content = context!(site, ..overview::content(&rows));
    replace(folder.join("method.html"), Some(&TOP.render_from(&TEMPLATES, "site/method.html", content.clone())))?;
    files::write_whole(&folder.join(INDEX), &TOP.render_from(&TEMPLATES, "site/index.html", content))?;
    Ok(folder.join(INDEX))
}

/// In the order of [`ENDINGS`].
fn files_of(row: &Row, site: &Value) -> [Option<String>; 4] {
    let (blank, report) = (Report::default(), row.record.and_then(|record| record.report.as_ref()));
    let content = context! {
        site => site.clone(),
        row => row.view.clone(),
        title => row.listing.name.as_str(),
        ..html::content(report.unwrap_or(&blank))
    };
    let scored = row.scored().unwrap_or(&blank);
    let page = BELOW.render_from(&TEMPLATES, "site/server.html", content);
    [Some(page), Some(badge::svg(scored)), Some(badge::shields(scored)), report.map(outputs::json)]
}

fn replace_all(folder: &Path, slug: &str, contents: [Option<String>; 4]) -> Result<(), FileError> {
    let mut files = ENDINGS.into_iter().zip(contents);
    files.try_for_each(|(ending, content)| replace(folder.join(format!("{slug}.{ending}")), content.as_deref()))
}

fn replace(path: PathBuf, content: Option<&str>) -> Result<(), FileError> {
    match content {
        Some(content) => files::write_unsynced(&path, content),
        None if path.exists() => std::fs::remove_file(&path).map_err(|source| FileError::Write { path, source }),
        None => Ok(()),
    }
}
