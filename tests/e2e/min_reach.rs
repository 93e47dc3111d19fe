//! A server of which too little was reached gets no score and no pass, in every output.

use serde_json::{Value, json};

use crate::common::{Folder, Run, faulty};

const ONE_OF_THREE: &str = "--tool get_quote --tool get_parcel --tool get_roast --cases 15";

fn picky(tools: &str) -> Run {
    Run::audit(&faulty("--tools picky")).flags("--only robustness").flags(tools)
}

#[test]
fn every_output_says_that_too_little_was_reached() {
    let folder = Folder::new();
    let run = picky("--tool get_quote --cases 5 --threshold 95").exits(3);
    run.prints("Not scored").prints("Too little was tested: reached 0 of 1 tool").prints("give one with --env");
    let report: Value = serde_json::from_str(&run.json).unwrap();
    assert_eq!([&report["score"], &report["grade"]], [&Value::Null; 2]);
    assert_eq!((&report["gate"]["status"], &report["locked_out"]), (&json!("undecided"), &json!(false)));
    let stored = folder.write("report.json", report.to_string());
    let advice = "it needs a credential";
    for (format, text) in
        [("badge", "not scored · 0/"), ("junit", "<error message=\"Too little"), ("markdown", advice), ("html", advice)]
    {
        Run::bare("report").arg(&stored).flags(&format!("--{format} -")).exits(0).prints(text);
    }
}

#[test]
fn the_minimum_can_be_set_by_flag_or_in_the_settings() {
    picky(ONE_OF_THREE).exits(3).prints("reached 1 of 3 tools, and --min-reach asks for 50%");
    picky(ONE_OF_THREE).flags("--min-reach 33%").exits(0).prints("Score 100/100");
    let folder = Folder::new();
    folder.write("mcp-audit.toml", "min-reach = 33\n");
    picky(ONE_OF_THREE).within(&folder).exits(0).prints("Score 100/100");
    picky("--min-reach 101").exits(2).complains("from 0 to 100");
}

#[test]
fn a_run_without_robustness_has_no_minimum() {
    Run::audit(&faulty("--tools picky")).flags("--tool get_quote --only compatibility").exits(0).prints("Score 100");
}

#[test]
fn a_scorecard_ranks_no_server_under_its_minimum() {
    let folder = Folder::new();
    let entry = |name: &str, own: &str| {
        let flags = crate::common::words(&format!("{ONE_OF_THREE} --only robustness {own}"));
        json!({"name": name, "server": faulty("--tools picky"), "flags": flags})
    };
    let list = folder.write("servers.yaml", json!([entry("given", ""), entry("own", "--min-reach 30")]).to_string());
    let run = Run::bare("scorecard --min-reach 40").arg(&list).arg("--out").arg(&folder.path("site")).exits(0);
    run.prints("1 scored, 1 not scored").complains("given: not scored. Too few tools reached").complains("for 40%");
    assert!(folder.read("site/index.html").contains("Too few tools reached"));
}
