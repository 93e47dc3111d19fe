//! Splitting a list over machines, and joining the results.

use regex::Regex;
use serde_json::json;

use super::{Fleet, quick};

#[test]
fn two_shards_merged_equal_one_run() {
    let fleet = Fleet::of(json!([
        quick("alpha", ""),
        quick("beta", "--fault missing-is-error"),
        quick("gamma", "--fault banner"),
        {"name": "delta", "server": "no-such-program"},
    ]));
    fleet.run("--out whole").exits(0);
    fleet.run("--out one --shard 1/2").exits(0).prints("2 scored, 1 not scored, 1 not audited yet");
    fleet.run("--out two --shard 2/2").exits(0).prints("1 scored, 3 not audited yet");
    fleet.command("merge two one/results --out merged").exits(0).prints("3 scored, 1 not scored:");

    let times = Regex::new(r#"20\d\d-\d\d-\d\d(T[\d:.]+Z)?|"duration_ms": ?\d+|[\d.]+ s<"#).unwrap();
    let (merged, whole) = (fleet.files("merged"), fleet.files("whole"));
    assert_eq!(merged.len(), whole.len());
    for ((path, text), (other_path, other)) in merged.iter().zip(&whole) {
        assert_eq!((path, times.replace_all(text, "")), (other_path, times.replace_all(other, "")));
    }

    // The stored results alone give the site, and building it again changes nothing.
    std::fs::create_dir(fleet.0.path("committed")).unwrap();
    std::fs::rename(fleet.0.path("whole/results"), fleet.0.path("committed/results")).unwrap();
    fleet.command("merge committed --out committed").exits(0);
    assert_eq!(fleet.files("committed"), whole);

    // A gap is named, is not filled from an earlier run, and does not cost the history.
    fleet.command("merge one --out committed").exits(0).complains("shard 2/2 is missing").prints("not audited yet");
    assert!(fleet.0.read("committed/index.html").contains("This run is incomplete"));
    fleet.command("merge committed two --out committed").exits(0).prints("3 scored, 1 not scored:");
    assert!(
        ["alpha", "beta", "gamma"].iter().all(|name| fleet.result("committed", name)["previous"]["score"].is_u64())
    );
}

#[test]
fn shards_that_conflict_are_refused() {
    let absent = |name| json!({"name": name, "server": "no-such-program"});
    let fleet = Fleet::of(json!([absent("a")]));
    for flags in ["--out first --shard 1/1", "--out again", "--out halved --shard 1/2", "--out reseeded --seed 2"] {
        fleet.run(flags).exits(0);
    }
    fleet.relist(json!([absent("a"), absent("b")]));
    fleet.run("--out longer").exits(0);
    for (other, reason) in [
        ("again", "each has its own audit of `a`"),
        ("halved", "one is of 1 shards and the other of 2"),
        ("reseeded", "their seeds are 1 and 2"),
        ("longer", "their lists differ in `b`"),
    ] {
        fleet.command(&format!("merge first {other} --out merged")).exits(2).complains(reason);
    }
    assert_eq!(fleet.files("merged"), []);
    fleet.run("--out longer --retry").exits(0).complains("Auditing 2 servers");
}
