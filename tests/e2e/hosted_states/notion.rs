use axum::response::Response;
use serde_json::{Value, json};

use super::{Request, StandIn, assert_ended, reply, task};
use crate::common::{Folder, Run, Say, ScriptedModel};

fn text(content: &str) -> Value {
    json!([{"type": "text", "text": {"content": content, "link": null}, "plain_text": content}])
}

fn block(id: &str, kind: &str, content: Value) -> Value {
    json!({"object": "block", "id": id, "type": kind, kind: content, "has_children": !id.is_empty()})
}

fn page(id: &str, title: &str) -> Value {
    json!({"id": id, "properties": {"title": {"type": "title", "title": text(title)}}})
}

fn list(results: impl Into<Value>) -> Value {
    json!({"object": "list", "results": results.into(), "has_more": false, "next_cursor": null})
}

/// The source workspace, which may only be read.
fn source(line: &str) -> Value {
    let paragraph = |content: &str| block("", "paragraph", json!({"rich_text": text(content)}));
    let property = |kind: &str, value: Value| json!({"type": kind, kind: value});
    match line {
        "POST /v1/search" => list([page("old", "MCPMark Source Hub (old)"), page("hub", "MCPMark Source Hub")]),
        "GET /v1/blocks/hub/children" => list([block("top", "child_page", json!({"title": "Team Plans"}))]),
        "GET /v1/pages/top" => page("top", "Team Plans"),
        "GET /v1/blocks/top/children" => {
            json!({"results": vec![paragraph("filler"); 100], "has_more": true, "next_cursor": "more"})
        }
        "GET /v1/blocks/top/children?start_cursor=more" => list([
            block("columns", "column_list", json!({})),
            block("", "image", json!({"type": "file", "file": {"url": "https://files.invalid/a"}})),
            block("tasks", "child_database", json!({"title": "Tasks"})),
        ]),
        "GET /v1/blocks/columns/children" => list(vec![block("column", "column", json!({})); 2]),
        "GET /v1/blocks/column/children" => list([block("toggle", "toggle", json!({"rich_text": text("More")}))]),
        "GET /v1/blocks/toggle/children" => list([paragraph(&"é".repeat(2001))]),
        "GET /v1/databases/tasks" => json!({"id": "tasks", "title": text("Tasks"), "properties": {
            "Name": property("title", json!({})),
            "Stage": property("status", json!({"options": [{"id": "a", "name": "Open", "color": "red"}]})),
            "After": property("relation", json!({"database_id": "tasks", "single_property": {}})),
        }}),
        "POST /v1/databases/tasks/query" => list([json!({"id": "row", "properties": {
            "Name": property("title", text("Plan")),
            "Stage": property("status", json!({"id": "a", "name": "Open"})),
            "After": property("relation", json!([{"id": "row"}])),
        }})]),
        "GET /v1/blocks/row/children" => list([paragraph("In the row")]),
        _ => panic!("{line}"),
    }
}

/// The documented limits, and no field that only replies have.
fn assert_writable(value: &Value) {
    assert!(["plain_text", "has_children", "status", "file"].iter().all(|key| value.get(key).is_none()), "{value}");
    if let Some(columns) = value["column_list"]["children"].as_array() {
        assert!(columns.len() >= 2 && columns.iter().all(|column| column["column"]["children"][0].is_object()));
    }
    match value {
        Value::String(text) => assert!(text.encode_utf16().count() <= 2000),
        Value::Array(items) => {
            assert!(items.len() <= 100);
            items.iter().for_each(assert_writable);
        }
        Value::Object(fields) => fields.values().for_each(assert_writable),
        _ => {}
    }
}

fn evaluation(request: &Request, number: usize) -> Value {
    let body = &request.body;
    assert_writable(body);
    match request.line.split('/').collect::<Vec<_>>().as_slice() {
        ["POST ", "v1", "search"] => list([page("hub", "MCPMark Eval Hub")]),
        ["GET ", "v1", "blocks", "hub", _] => list([block("theirs", "child_page", json!({"title": "Notes"}))]),
        ["GET ", "v1", "blocks", "column_list", _] => list([json!({"id": "left"}), json!({"id": "right"})]),
        ["GET ", "v1", "blocks", column, "children"] => list([json!({"id": format!("blank-{column}")})]),
        ["POST ", "v1", "pages"] if body["parent"]["page_id"] == "hub" => json!({"id": "copied-top"}),
        ["POST ", "v1", "pages"] if body["parent"]["database_id"] == "copied-tasks" => json!({"id": "copied-row"}),
        ["POST ", "v1", "databases"] if body["parent"]["page_id"] == "copied-top" => json!({"id": "copied-tasks"}),
        ["PATCH ", "v1", "blocks", _, "children"] => {
            list(Vec::from_iter(body["children"].as_array().unwrap().iter().map(|block| json!({"id": block["type"]}))))
        }
        ["PATCH ", "v1", "pages" | "databases", id] if id.starts_with("copied-") => json!({"id": id}),
        ["DELETE ", "v1", "blocks", id] if id.starts_with("blank-") => json!({"id": id}),
        _ => panic!("request {number}: {} {body}", request.line),
    }
}

fn scene(refused: &'static str, model: &ScriptedModel) -> (Folder, StandIn, Run) {
    let notion = StandIn::start(move |request, number| -> Response {
        assert_eq!(request.header("notion-version"), "2022-06-28");
        match request.header("authorization") {
            key if request.line == refused => reply(400, json!({"code": "validation_error", "message": key})),
            "Bearer read-s3cret" => reply(200, source(&request.line)),
            "Bearer write-s3cret" => reply(200, evaluation(request, number)),
            _ => reply(401, json!({"code": "unauthorized"})),
        }
    });
    let folder = Folder::new();
    let run = task(&folder, "notion", "argv[1:] == ['copied-top'] and environ['EVAL_NOTION_API_KEY']", model);
    let run = run.env("NOTION_API_URL", &notion.url).env("SOURCE_NOTION_API_KEY", "read-s3cret");
    (folder, notion, run.env("EVAL_NOTION_API_KEY", "write-s3cret"))
}

#[test]
fn a_template_is_copied_at_every_depth_and_archived() {
    let model = ScriptedModel::turns([Say::text("Done")]);
    let (_folder, notion, run) = scene("", &model);
    let outcome = run.exits(0);
    assert_ended(&outcome, "passed", "");
    assert!(outcome.mentions("stored in Notion are left out; status properties become selects"), "{outcome}");
    assert!(model.requests()[0].prompt().contains("copied-top"));
    let appended = |id: &str| notion.bodies(&format!("PATCH /v1/blocks/{id}/children"));
    let sizes = |id| Vec::from_iter(appended(id).iter().map(|body| body["children"].as_array().unwrap().len()));
    assert_eq!(["copied-top", "left", "toggle", "copied-row"].map(sizes), [vec![100, 1], vec![1], vec![1, 1], vec![1]]);
    assert_eq!(appended("toggle")[0]["children"][0]["paragraph"]["rich_text"][1]["text"]["content"], "é");
    assert_eq!(notion.bodies("DELETE").len(), 2);
    assert_eq!(notion.bodies("POST /v1/pages")[1]["properties"]["Stage"], json!({"select": {"name": "Open"}}));
    assert_eq!(
        notion.bodies("PATCH /v1/databases")[0]["properties"]["After"]["relation"]["database_id"],
        "copied-tasks"
    );
    let related = json!({"properties": {"After": {"relation": [{"id": "copied-row"}]}}});
    assert_eq!(notion.bodies("PATCH /v1/pages"), [related, json!({"archived": true})]);
}

#[test]
fn a_half_made_copy_is_archived() {
    let (_folder, notion, run) = scene("POST /v1/databases", &ScriptedModel::turns([Say::text("Done")]));
    assert_ended(&run.exits(3), "errored", "POST /v1/databases was answered with 400");
    assert_eq!(notion.bodies("PATCH /v1/pages/copied-top"), [json!({"archived": true})]);
}

#[test]
fn a_missing_key_is_named_before_any_request() {
    let (_folder, notion, run) = scene("", &ScriptedModel::turns([Say::text("Done")]));
    assert_ended(&run.env("EVAL_NOTION_API_KEY", "").exits(3), "errored", "EVAL_NOTION_API_KEY");
    assert_eq!(notion.lines(), [""; 0]);
}
