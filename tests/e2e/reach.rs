//! Tools that reject random input are reached with no configuration, or say what would help.

use crate::common::{Report, Run, faulty};

fn picky(flags: &str) -> Run {
    Run::audit(&faulty("--tools picky")).flags("--cases 30").flags(flags)
}

#[track_caller]
fn assert_reached(report: &Report, tool: &str) {
    assert_eq!(report.tool(tool).status, "audited", "{:#?}", report.tool(tool));
    report.assert_clean();
}

#[test]
fn a_store_with_random_ids_is_reached_in_json_and_in_prose() {
    for style in ["", "--prose"] {
        let report = Run::audit(&faulty(&format!("--tools tickets {style}"))).with_writers().exits(0).report();
        assert_eq!(report.tools.len(), 6);
        report.tools.iter().for_each(|tool| assert_reached(&report, &tool.name));
    }
}

#[test]
fn values_come_from_descriptions_rejections_names_files_and_the_mock_web() {
    for tool in ["get_roast", "get_knot", "get_offset", "describe_workbook", "describe_image", "fetch_title"] {
        assert_reached(&picky("--tool").arg(tool).exits(0).report(), tool);
    }
}

#[test]
fn an_unguessable_value_is_asked_for_and_can_be_given() {
    let report = picky("--tool get_parcel").exits(3).report();
    report.assert_reason("get_parcel", "not-reached", "--value get_parcel.waybill=");
    let given = picky(r#"--tool get_parcel --value 'get_parcel.waybill="QX-7731-ZK"'"#);
    assert_reached(&given.exits(0).report(), "get_parcel");
}

#[test]
fn a_missing_key_is_named_as_a_credential_and_can_be_given() {
    picky("--tool get_quote").exits(3).report().assert_reason("get_quote", "not-reached", "credential");
    assert_reached(&picky("--tool get_quote --env QUOTES_API_KEY=made-up-key").exits(0).report(), "get_quote");
}
