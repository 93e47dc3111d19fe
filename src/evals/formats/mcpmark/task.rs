//! Reads one task folder.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Flags, states};
use crate::protocol::target::CommandLine;
use crate::util::files::{self, FileError};
use crate::util::yaml::{Document, Located, Node, Problem, ReadError};

pub const DESCRIPTION: &str = "description.md";
pub const META: &str = "meta.json";
const SUITES: [&str; 2] = ["standard", "easy"];

#[derive(Debug, Clone, Default)]
pub struct Task {
    /// Absolute. Its parent is the category's folder.
    pub folder: PathBuf,
    /// The folder as the user named it.
    pub given: PathBuf,
    pub service: String,
    pub suite: Option<String>,
    pub category: String,
    pub id: String,
    /// The text of `description.md`.
    pub description: String,
    /// The only tools offered, unless empty.
    pub tools: Vec<String>,
    pub server: Option<CommandLine>,
    /// Shell lines.
    pub set_up: Option<String>,
    pub tear_down: Option<String>,
    /// The task's own word on whether its runs may overlap others.
    pub is_isolated: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    task_id: Option<String>,
    category_id: Option<String>,
    mcp: Option<Node>,
    tools: Vec<String>,
    server: Option<Located<String>>,
    set_up: Option<String>,
    tear_down: Option<String>,
    isolated: Option<bool>,
    // The rest only describes the task. It is named so that a misspelt key can be told from it.
    #[serde(rename = "task_name")]
    _task_name: Option<Node>,
    #[serde(rename = "category_name")]
    _category_name: Option<Node>,
    #[serde(rename = "description")]
    _description: Option<Node>,
    #[serde(rename = "author")]
    _author: Option<Node>,
    #[serde(rename = "created_at")]
    _created_at: Option<Node>,
    #[serde(rename = "difficulty")]
    _difficulty: Option<Node>,
    #[serde(rename = "tags")]
    _tags: Option<Node>,
    #[serde(rename = "meta_data")]
    _meta_data: Option<Node>,
}

impl Task {
    pub fn read(given: &Path, flags: &Flags, warnings: &mut Vec<Problem>) -> Result<Self, ReadError> {
        let folder = given.canonicalize().map_err(|source| FileError::Read { path: given.to_owned(), source })?;
        let description_path = find(given, DESCRIPTION).unwrap_or_else(|| given.join(DESCRIPTION));
        let description = files::read_text(&description_path)?.trim().to_owned();
        if description.is_empty() {
            return Err(Problem::new(&description_path, None, "it is empty; it should hold the task's prompt").into());
        }
        let (meta, server) = match find(given, META) {
            Some(path) => read_meta(&Document::read(&path)?, warnings)?,
            None => Default::default(),
        };

        let mut names = folder.iter().rev().map(|name| name.to_string_lossy().into_owned());
        let [id, category, third, fourth] = std::array::from_fn(|_| names.next().unwrap_or_default());
        let is_suite = SUITES.contains(&&*third.to_lowercase()) || states::service(&fourth.to_lowercase()).is_some();
        let (suite, above) = if is_suite { (Some(third), fourth.to_lowercase()) } else { (None, third.to_lowercase()) };
        let declared = meta.mcp.map(|mcp| mcp.to_json());
        let declared = declared.as_ref().and_then(|mcp| mcp.get(0).unwrap_or(mcp).as_str());
        let service = states::service(&above)
            .map(|_| &*above)
            .or(declared)
            .or(is_suite.then_some(&above))
            .or(flags.service.as_deref())
            .unwrap_or(if meta.set_up.is_some() { "custom" } else { "filesystem" })
            .to_lowercase();
        Ok(Self {
            folder,
            given: given.to_owned(),
            service,
            suite,
            category: meta.category_id.unwrap_or(category),
            id: meta.task_id.unwrap_or(id),
            description,
            tools: meta.tools,
            server,
            set_up: meta.set_up,
            tear_down: meta.tear_down,
            is_isolated: meta.isolated,
        })
    }

    pub fn name(&self) -> String {
        let suite = self.suite.as_ref().map(|suite| format!("{suite}/")).unwrap_or_default();
        format!("{}/{suite}{}/{}", self.service, self.category, self.id)
    }

    /// A file or folder of the task's own, or else one that its category shares.
    pub fn own_or_shared(&self, name: &str) -> Option<PathBuf> {
        self.folder.ancestors().take(2).find_map(|folder| find(folder, name))
    }
}

fn read_meta(document: &Document, warnings: &mut Vec<Problem>) -> Result<(Meta, Option<CommandLine>), Problem> {
    let meta: Meta = document.decode(warnings)?;
    let Some(Located { line, value }) = &meta.server else { return Ok((meta, None)) };
    let words = shell_words::split(value).map_err(|error| document.problem(*line, format!("server: {error}")))?;
    let server = CommandLine::of_words(words).ok_or_else(|| document.problem(*line, "server is empty"))?;
    Ok((meta, Some(server)))
}

/// The entry of this name; failing that, one in another letter case.
pub fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let alike = || {
        let entries = folder.read_dir().ok()?.flatten();
        entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path()).min()
    };
    Some(folder.join(name)).filter(|path| path.exists()).or_else(alike)
}
