//! What the manifest in the working directory says of how to build and start the server.

use std::path::Path;

use serde_json::Value;

use crate::cli::error::{CliError, usage};
use crate::util::files;

pub struct Project {
    pub manifest: &'static str,
    pub server: Option<String>,
    /// The workflow's steps that build it.
    pub steps: Vec<&'static str>,
}

type Reading = fn(&Value) -> (Option<String>, Vec<&'static str>);

const MANIFESTS: [(&str, Reading); 3] = [("package.json", node), ("pyproject.toml", python), ("Cargo.toml", rust)];

/// The first project whose manifest names a program, or else the first.
pub fn find() -> Result<Option<Project>, CliError> {
    let mut first = None;
    for (manifest, read) in MANIFESTS.into_iter().filter(|(manifest, _)| exists(manifest)) {
        let text = files::read_text(Path::new(manifest))?;
        let parsed = if manifest.ends_with(".json") {
            serde_json::from_str(&text).map_err(|error| error.to_string())
        } else {
            toml::from_str(&text).map_err(|error| error.message().to_owned())
        };
        let (server, steps) = read(&parsed.map_err(|cause| usage(format!("{manifest}: {cause}")))?);
        let project = Project { manifest, server, steps };
        if project.server.is_some() {
            return Ok(Some(project));
        }
        first.get_or_insert(project);
    }
    Ok(first)
}

fn exists(name: &str) -> bool {
    Path::new(name).is_file()
}

/// Of several programs, the one that is named like a server.
fn likeliest<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    names.min_by_key(|name| (!name.contains("mcp"), !name.contains("server")))
}

fn keys(table: &Value) -> impl Iterator<Item = &str> {
    table.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

fn node(manifest: &Value) -> (Option<String>, Vec<&'static str>) {
    let programs = &manifest["bin"];
    let script =
        likeliest(keys(programs)).map_or(programs, |name| &programs[name]).as_str().or(manifest["main"].as_str());
    let install = match ["package-lock.json", "pnpm-lock.yaml", "yarn.lock"].map(exists) {
        [true, ..] => "run: npm ci",
        [_, true, _] => "run: corepack enable && pnpm install",
        [.., true] => "run: corepack enable && yarn install",
        _ => "run: npm install",
    };
    let setup = "uses: actions/setup-node@v4\n  with:\n    node-version: 22";
    (script.map(|script| shell_words::join(["node", script])), vec![setup, install, "run: npm run build --if-present"])
}

fn python(manifest: &Value) -> (Option<String>, Vec<&'static str>) {
    let script = likeliest(keys(&manifest["project"]["scripts"]).chain(keys(&manifest["tool"]["poetry"]["scripts"])));
    let (folder, install) =
        if exists("uv.lock") { (".venv/bin/", "run: pip install uv && uv sync") } else { ("", "run: pip install .") };
    let setup = "uses: actions/setup-python@v5\n  with:\n    python-version: \"3.x\"";
    (script.map(|script| shell_words::join([format!("{folder}{script}")])), vec![setup, install])
}

/// The built program, since cargo cannot build in the sandbox.
fn rust(manifest: &Value) -> (Option<String>, Vec<&'static str>) {
    let declared = crate::util::json::items(&manifest["bin"]).iter().filter_map(|program| program["name"].as_str());
    let implied = if exists("src/main.rs") { manifest["package"]["name"].as_str() } else { None };
    let name = likeliest(declared.chain(implied));
    (name.map(|name| shell_words::join([format!("target/debug/{name}")])), vec!["run: cargo build"])
}
