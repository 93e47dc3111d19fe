//! A reply is judged by what it is, whatever it passes for.

use serde_json::json;

use crate::common::{Run, faulty};

fn audit(tools: &str) -> Run {
    Run::audit(&faulty("--tools replies")).flags("--cases 40").flags(tools)
}

#[test]
fn an_apostrophe_that_breaks_sql_is_an_error_unless_the_tool_takes_sql() {
    let report = audit("--tool find_shop --tool query_shops").exits(1).report();
    assert_eq!(report.faults(), [("unhandled-exception", Some("find_shop"))]);
    assert_eq!(report.only("unhandled-exception", "error").arguments, json!({"name": "'"}));
}

#[test]
fn a_trace_on_stderr_is_an_error_unless_it_shows_a_raise() {
    let report = audit("--tool quote_price --tool quote_tax").exits(1).report();
    assert_eq!(report.faults(), [("unhandled-exception", Some("quote_price"))]);
    assert_eq!(report.only("unhandled-exception", "error").evidence["signal"], "python-missing-key");
}

#[test]
fn what_a_lookup_says_of_invented_ids_is_no_success_and_a_stored_title_is_one() {
    let tools = "--tool get_order --tool add_order --tool add_wish --tool get_issue --tool list_issues";
    let report = audit(tools).with_writers().exits(0).report();
    assert_eq!(report.faults(), []);
    assert_eq!(report.tools_that_are("not-reached"), ["add_order", "get_order"]);
    assert_eq!(report.only("missing-is-error", "note").evidence["signal"], "same-for-invented-input");
}
