//! The original tools' own test files, from `../shared/samples`. They are only read: nothing is launched or asked.

use serde_json::Value;

use crate::common::Run;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/samples");

#[test]
#[ignore = "needs ../shared"]
fn every_whole_file_loads() {
    for (path, flags, tests) in [
        ("mcp-assert/examples", "", 338),
        ("mcp-assert/from-docs/whole", "", 5),
        ("mcp-assert/written-for-this-project", "", 4),
        ("agent-benchmark/examples", "", 7),
        ("agent-benchmark/from-docs/readme-53.yaml", "--server unused --model openai/unused", 2),
        ("qa-xml", "--server unused --model openai/unused", 14),
        ("mcpmark", "--model openai/unused", 9),
    ] {
        let run = Run::bare("run --dry-run --json -").flags(flags).arg("--suite").arg(&format!("{SAMPLES}/{path}"));
        let outcome = run.exits(0);
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert_eq!(report["sections"]["evals"]["tests"].as_array().unwrap().len(), tests, "{path}");
        assert!(!outcome.mentions("unknown key"), "{outcome}");
    }
}
