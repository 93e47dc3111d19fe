//! One tool cannot take the run's time or the machine's memory.

use crate::common::{Run, faulty};

#[test]
fn a_tool_that_always_hangs_costs_few_calls() {
    let outcome =
        Run::audit(&faulty("--fault hang-always")).flags("--tool divide --tool get_* --timeout 500ms").exits(1);
    let report = outcome.report();
    assert_eq!(report.faults(), [("hang", Some("divide"))], "{outcome}");
    assert!(report.tool("divide").calls <= 12, "{outcome}");
    assert_eq!(report.tools_that_are("audited"), ["get_user", "get_weather"]);
    assert!(report.tool("get_weather").calls >= 100, "{outcome}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_cap_stops_a_greedy_tool_contained_or_not() {
    for flags in ["", "--no-sandbox"] {
        let run = Run::audit(&faulty("--fault allocates")).env("MCP_AUDIT_MEMORY_MB", "64");
        let report = run.flags("--tool count_items").flags(flags).exits(1).report();
        assert_eq!(report.faults(), [("crash", Some("count_items"))]);
        assert!(report.only("crash", "error").message.contains("run out of the memory"), "{report:#?}");
    }
}

#[test]
fn a_long_run_overlaps_calls_without_losing_a_crash_or_blaming_a_busy_server() {
    let audit = |flags: &str| {
        let run = Run::audit(&crate::common::loadable(&format!("--full {flags}")));
        run.flags("--only robustness --tool echo --cases 600").exits(0).report()
    };
    let busy = audit("--capacity 1 --delay 1");
    assert!(busy.serious().is_empty() && busy.tool("echo").calls >= 600, "{busy:#?}");
    assert!(audit("--die-at 560").only("crash", "warning").intermittent);
}
