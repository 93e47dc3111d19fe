//! A user's files.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::evals::providers::ModelSpec;
use crate::evals::{Evaluation, Options};
use crate::load::config::Config;
use crate::protocol::target::{CommandLine, Target};
use crate::util::secrets::Secrets;
use crate::util::yaml::Document;

/// The bytes as an eval file of any format. If they start like JSON, also as a task's metadata and as a recording.
pub fn eval_file(data: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let write = |name: &str, content: &[u8]| {
        let path = folder.path().join(name);
        fs::write(&path, content).expect("a temporary file");
        path
    };
    let file = write("meta.json", data);
    let mut uses = vec![(vec![file.clone()], None)];
    if data.starts_with(b"{") {
        write("description.md", b"A task.");
        uses.extend([(vec![folder.path().to_owned()], None), (Vec::new(), Some(file))]);
    }
    let accepted = uses.into_iter().filter_map(|(paths, replay)| {
        let target = Target::Command(CommandLine { program: "never-launched".to_owned(), ..CommandLine::default() });
        let models = ModelSpec::named("openai/never-asked", None).into_iter().collect();
        let options = Options { paths, replay, target: Some(target), models, ..Options::default() };
        Evaluation::load(options, Secrets::default(), Arc::new(drop), &mut Vec::new()).ok()
    });
    accepted.count() > 0
}

pub fn load_file(data: &[u8]) -> bool {
    let document = Document::parse(Path::new("load.yaml"), &String::from_utf8_lossy(data));
    let Ok(config) = document.and_then(|document| Config::of(&document, &mut Vec::new())) else { return false };
    if let Some(profile) = config.profile {
        for tenth in 0..=11 {
            assert!(profile.sessions_at(profile.length() * tenth / 10) <= profile.peak(), "{profile:?}");
        }
    }
    assert!(config.patterns.iter().all(|pattern| pattern.weight >= 0.0 && pattern.weight.is_finite()));
    true
}
