//! An agent's skill: `SKILL.md` for the system prompt, and tools to read its references.

use std::collections::BTreeMap;
use std::future::ready;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::catalog;
use crate::evals::agent::{Equipped, text_result};
use crate::util::files;
use crate::util::json;

const FILE: &str = "SKILL.md";

type Answer = fn(&Skill, &Value) -> Result<String, String>;

pub struct Skill {
    /// Absolute.
    pub folder: PathBuf,
    pub text: String,
    /// Listed once, so that no name from a model becomes a path.
    references: BTreeMap<String, PathBuf>,
}

impl Skill {
    pub fn read(folder: &Path) -> Result<Self, files::FileError> {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let named = entries(&folder).find(|entry| entry.file_name().eq_ignore_ascii_case(FILE));
        let text = files::read_text(&named.map_or_else(|| folder.join(FILE), |entry| entry.path()))?;
        let (mut references, mut pending) = (BTreeMap::new(), vec![(String::new(), folder.join("references"))]);
        while let Some((prefix, path)) = pending.pop() {
            for entry in entries(&path) {
                let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.push((name + "/", entry.path()));
                } else if entry.path().is_file() {
                    references.insert(name, entry.path());
                }
            }
        }
        Ok(Self { folder, text, references })
    }

    pub fn tools(&self) -> Vec<Equipped<'_>> {
        if self.references.is_empty() {
            return Vec::new();
        }
        let filename = json!({"type": "string", "description": "A name from list_skill_references"});
        let tools = catalog::tools([
            json!({
                "name": "list_skill_references",
                "description": "Lists the reference files of your skill.",
                "inputSchema": {"type": "object", "properties": {}},
            }),
            json!({
                "name": "read_skill_reference",
                "description": "Reads one reference file of your skill.",
                "inputSchema": {"type": "object", "properties": {"filename": filename}, "required": ["filename"]},
            }),
        ]);
        let answers: [Answer; 2] = [|skill, _| Ok(skill.listing()), Self::reference];
        let equip = |(tool, answer): (_, Answer)| {
            Equipped::local(tool, move |arguments| ready(result(answer(self, &arguments))))
        };
        tools.into_iter().zip(answers).map(equip).collect()
    }

    fn listing(&self) -> String {
        self.references.keys().map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    fn reference(&self, arguments: &Value) -> Result<String, String> {
        let given = json::text(&arguments["filename"]);
        let name = given.trim_start_matches('@').trim_start_matches("references/");
        let path = self.references.get(given).or_else(|| self.references.get(name));
        let path = path.ok_or_else(|| format!("There is no such reference. There are:\n{}", self.listing()))?;
        files::read_text(path).map_err(|error| error.to_string())
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

fn result(answer: Result<String, String>) -> Value {
    let (Ok(text) | Err(text)) = &answer;
    text_result(text, answer.is_err())
}
