//! The real servers that `../shared/field` lists and installs. Each runs with its auditor inside that folder's jail.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::{Audited, BINARY};

const FIELD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/field");

#[derive(Deserialize)]
pub struct RealServer {
    pub name: String,
    pub faults: Vec<KnownFault>,
    ecosystem: String,
    bin: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// Commands that prepare its fixture.
    #[serde(default)]
    setup: Vec<Vec<String>>,
}

#[derive(Deserialize)]
pub struct KnownFault {
    pub rule: String,
}

impl RealServer {
    /// Empty where there is no list.
    pub fn all() -> Vec<Self> {
        let list = std::fs::read(Path::new(FIELD).join("servers.json"));
        list.map(|list| serde_json::from_slice(&list).unwrap()).unwrap_or_default()
    }

    /// A default audit.
    pub fn audit(&self, seed: u64) -> Audited {
        let fixture = tempfile::tempdir().unwrap();
        for step in &self.setup {
            assert!(Command::new(&step[0]).args(&step[1..]).current_dir(&fixture).status().unwrap().success());
        }
        let default = || std::env::home_dir().unwrap().join(".cache/mcp-audit-field");
        let home = std::env::var_os("FIELD_DIR").map_or_else(default, PathBuf::from).join(&self.name);
        let program = home.join(if self.ecosystem == "pypi" { "bin" } else { "node_modules/.bin" }).join(&self.bin);
        let server = shell_words::join([&program.to_string_lossy().into_owned()].into_iter().chain(&self.args));
        let variables = self.env.iter().map(|(name, value)| format!("--env={name}={value}"));
        let flags =
            variables.chain([format!("--server={server}")]).map(|flag| flag.replace("{scratch}", "{{fixture}}"));
        let mut jail = Command::new(Path::new(FIELD).join("jail"));
        Audited::by(jail.arg(BINARY).args(flags).arg("--fixture").arg(fixture.path()), seed)
    }
}
