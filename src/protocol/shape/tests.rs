use serde_json::json;

use super::*;
use Revision::{Jul2026, Mar2025, Nov2024, Nov2025};

fn problem_of(revision: Revision, method: &str, result: Value) -> Option<String> {
    problem(&Exchange {
        sent: crate::protocol::client::Payload::Json(json!({"id": 1, "method": method})),
        revision,
        outcome: Outcome::Reply(json!({"jsonrpc": "2.0", "id": 1, "result": result})),
        http: None,
        footprint: 0,
        elapsed: std::time::Duration::ZERO,
    })
}

#[test]
fn a_malformed_reply_is_one_that_clients_cannot_use() {
    let blocks = json!({"content": [{"type": "text", "text": ""}, {"type": "text"}]});
    assert_eq!(problem_of(Nov2025, "tools/call", blocks).unwrap(), "`result.content[].text` is missing");
    assert_eq!(problem_of(Jul2026, "resources/read", json!({"contents": [], "extra": 1})), None);
    assert_eq!(problem_of(Jul2026, "tools/call", json!({"resultType": "input_required", "requestState": ""})), None);
    assert_eq!(problem_of(Nov2025, "tools/list", json!({"tools": [{"name": "a", "title": 1}]})), None);
    assert!(problem_of(Nov2025, "tools/list", json!({"tools": [{}]})).is_some());
}

#[test]
fn content_is_judged_by_its_revision_and_apart_from_the_result() {
    let audio = |data| json!({"content": [{"type": "audio", "mimeType": "audio/wav", "data": data}]});
    assert_eq!(content_blocks(Mar2025, "tools/call", &audio("AAE=")), Ok(()));
    assert_eq!(
        content_blocks(Mar2025, "tools/call", &audio("?")).unwrap_err(),
        "`result.content[0].data` is not Base64"
    );
    assert!(content_blocks(Nov2024, "tools/call", &audio("AAE=")).unwrap_err().contains("2024-11-05 does not define"));
    assert_eq!(result(Nov2024, "tools/call", &audio("?")), Ok(()));
    let blob = json!({"contents": [{"uri": "a:b", "blob": "?"}]});
    assert_eq!(
        content_blocks(Nov2025, "resources/read", &blob).unwrap_err(),
        "`result.contents[0].blob` is not Base64"
    );
}

#[test]
fn envelopes_and_server_messages_name_what_is_wrong() {
    let error = json!({"jsonrpc": "2.0", "id": null, "error": {"code": "x", "message": ""}});
    assert_eq!(envelope(&error).unwrap_err(), "`error.code` is not an integer");
    assert!(envelope(&json!({"jsonrpc": "2.0", "id": 1})).is_err());
    let sent = |method| json!({"jsonrpc": "2.0", "method": method, "params": {"level": "info"}});
    assert_eq!(server_message(Nov2025, &sent("notifications/custom")), Ok(()));
    let problem = server_message(Nov2025, &sent("notifications/message")).unwrap_err();
    assert_eq!(problem, "in `notifications/message`, `params.data` is missing");
}
