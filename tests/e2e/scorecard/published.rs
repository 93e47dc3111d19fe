//! The results in `scorecards/`.

use std::fs::read_to_string;

use serde_json::Value;

use crate::common::{Folder, Run};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scorecards");

#[test]
fn the_committed_results_build_a_site_with_every_listed_server_scored() {
    let site = Folder::new();
    Run::bare("scorecard merge").arg(FOLDER).arg("--out").arg(site.root()).exits(0);
    let (list, index) = (read_to_string(format!("{FOLDER}/servers.yaml")).unwrap(), site.read("index.html"));
    let names: Vec<_> = list.lines().filter_map(|line| line.strip_prefix("  - name: ")).collect();
    assert!(names.len() >= 30, "{names:?}");
    for name in names {
        assert!(index.contains(&format!("servers/{name}.html")), "{name}");
        let text = site.read(&format!("servers/{name}.json"));
        let report: Value = serde_json::from_str(&text).expect(name);
        assert!(report["score"].is_u64() && report["contained"] == true, "{name}");
        for folder in ["/tmp/", "/root/", "/Users/"] {
            assert!(!text.contains(folder), "{name} names {folder}");
        }
    }
}
