//! Comparing and merging the reports of load runs.

use super::{load, number, section, soak};
use crate::common::{Folder, Run, loadable};

#[test]
fn reports_compare_and_merge() {
    let folder = Folder::new();
    let [quick, slow] = ["", "--delay 200"].map(|flags| soak(&loadable(flags), 2, "").exits(0));
    let paths = format!("{} {}", folder.write("quick.json", &quick.json), folder.write("slow.json", &slow.json));

    let compared = Run::bare(&format!("compare {paths} --format json")).exits(0);
    let compared: serde_json::Value = serde_json::from_str(&compared.stdout).unwrap();
    let p50 = compared["measures"].as_array().unwrap().iter().find(|measure| measure["name"] == "p50").unwrap();
    assert_eq!(p50["trend"], "worse");
    Run::bare(&format!("compare --baseline {}", paths.replace(' ', " --current "))).exits(0).prints("worse");

    let merged = section(&Run::bare(&format!("merge {paths} --json -")).exits(0));
    let (quick, slow) = (section(&quick), section(&slow));
    assert_eq!(number(&merged["requests"]), number(&quick["requests"]) + number(&slow["requests"]));
    assert_eq!(
        (number(&merged["max_ms"]), &merged["peak_sessions"]),
        (number(&slow["max_ms"]).max(number(&quick["max_ms"])), &4.into())
    );

    let longer = folder.write("longer.json", load(&loadable(""), "--duration 1m --max-calls 20").exits(0).json);
    Run::bare(&format!("merge {paths} {longer}")).exits(2).complains("the same --duration");
    let page = Run::bare("report --html -").arg(&folder.path("slow.json")).exits(0).stdout;
    assert!(page.contains("<polyline") && page.contains("Latency over time"));
}
