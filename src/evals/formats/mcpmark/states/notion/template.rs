//! Reading from Notion: hubs by their title, and a template with all that it holds.

use reqwest::Method;
use serde_json::{Value, json};

use super::NotionError;
use crate::evals::formats::mcpmark::states::rest::{Rest, RestError};

const DEEPEST: usize = 50;
const LONGEST_LIST: usize = 10_000;

pub enum Node {
    Block(Block),
    Page(Page),
    Database(Database),
    /// A linked view, or a database that the integration may not read.
    Unreadable,
}

pub struct Block {
    pub object: Value,
    pub children: Vec<Node>,
}

pub struct Page {
    pub object: Value,
    pub children: Vec<Node>,
}

pub struct Database {
    pub object: Value,
    pub rows: Vec<Page>,
}

/// The id of the one page with this title.
pub async fn hub(rest: &Rest, title: &str, key: &'static str) -> Result<String, NotionError> {
    let query = json!({"query": title, "filter": {"property": "object", "value": "page"}});
    let mut pages = list(rest, "/v1/search", Some(query)).await?;
    pages.retain(|page| page["archived"] != true && title_of(page).trim() == title);
    match pages.as_slice() {
        [page] => Ok(rest.text(page, "id")?.to_owned()),
        _ => Err(NotionError::Hub { title: title.to_owned(), key, found: pages.len() }),
    }
}

/// The ids of a hub's pages that are named after the category, as `Team Projects` is after `team_projects`.
pub async fn pages_named(rest: &Rest, hub: &str, category: &str) -> Result<Vec<String>, NotionError> {
    let fold = |title: &str| title.trim().replace('_', " ").to_lowercase();
    let is_named = |block: &&Value| block["child_page"]["title"].as_str().map(fold) == Some(fold(category));
    let blocks = children(rest, hub).await?;
    blocks.iter().filter(is_named).map(|block| Ok(rest.text(block, "id")?.to_owned())).collect()
}

pub async fn children(rest: &Rest, parent: &str) -> Result<Vec<Value>, NotionError> {
    list(rest, &format!("/v1/blocks/{parent}/children"), None).await
}

pub async fn page(rest: &Rest, id: &str, depth: usize) -> Result<Page, NotionError> {
    Ok(Page { object: rest.get(&format!("/v1/pages/{id}")).await?, children: nodes(rest, id, depth).await? })
}

async fn nodes(rest: &Rest, parent: &str, depth: usize) -> Result<Vec<Node>, NotionError> {
    if depth > DEEPEST {
        return Err(NotionError::TooLarge(format!("{DEEPEST} levels")));
    }
    let mut found = Vec::new();
    for block in children(rest, parent).await? {
        found.push(Box::pin(node(rest, block, depth + 1)).await?);
    }
    Ok(found)
}

async fn node(rest: &Rest, object: Value, depth: usize) -> Result<Node, NotionError> {
    let id = rest.text(&object, "id")?;
    Ok(match rest.text(&object, "type")? {
        "child_page" => Node::Page(page(rest, id, depth).await?),
        "child_database" => match rest.get(&format!("/v1/databases/{id}")).await {
            Err(error) if is_unreadable(&error) => Node::Unreadable,
            object => Node::Database(Database { object: object?, rows: rows(rest, id, depth).await? }),
        },
        kind if kind == "unsupported" || object["has_children"] != true => {
            Node::Block(Block { object, children: Vec::new() })
        }
        _ => match nodes(rest, id, depth).await {
            Err(NotionError::Rest(error)) if object["type"] == "synced_block" && is_unreadable(&error) => {
                Node::Unreadable
            }
            children => Node::Block(Block { children: children?, object }),
        },
    })
}

fn is_unreadable(error: &RestError) -> bool {
    error.has_status(400) || error.has_status(404)
}

async fn rows(rest: &Rest, database: &str, depth: usize) -> Result<Vec<Page>, NotionError> {
    let query = json!({"sorts": [{"timestamp": "created_time", "direction": "ascending"}]});
    let mut rows = Vec::new();
    for mut object in list(rest, &format!("/v1/databases/{database}/query"), Some(query)).await? {
        let id = rest.text(&object, "id")?.to_owned();
        // A page shows only the first 25 pages of a relation.
        let properties = object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
        for (_, property) in properties.filter(|(_, property)| property["has_more"] == true) {
            let items = list(rest, &format!("/v1/pages/{id}/properties/{}", rest.text(property, "id")?), None).await?;
            property["relation"] = items.iter().map(|item| item["relation"].clone()).collect();
        }
        rows.push(Page { object, children: nodes(rest, &id, depth).await? });
    }
    Ok(rows)
}

/// Every page of a list. The cursor goes in the query, for lists that take one, and else in the URL.
async fn list(rest: &Rest, path: &str, mut query: Option<Value>) -> Result<Vec<Value>, NotionError> {
    let (mut results, mut url) = (Vec::new(), path.to_owned());
    for _ in 0..LONGEST_LIST / 100 {
        let reply = rest.send(if query.is_some() { Method::POST } else { Method::GET }, &url, query.as_ref()).await?;
        results.extend_from_slice(reply["results"].as_array().ok_or(rest.lacks("results"))?);
        if reply["has_more"] != true {
            return Ok(results);
        }
        let cursor = rest.text(&reply, "next_cursor")?;
        match &mut query {
            Some(query) => query["start_cursor"] = cursor.into(),
            None => {
                let cursor: String = url::form_urlencoded::byte_serialize(cursor.as_bytes()).collect();
                url = format!("{path}?start_cursor={cursor}");
            }
        }
    }
    Err(NotionError::TooLarge(format!("{LONGEST_LIST} items in one list")))
}

pub fn title_of(page: &Value) -> String {
    let title = page["properties"].as_object().into_iter().flatten().find_map(|(_, value)| value["title"].as_array());
    title.into_iter().flatten().filter_map(|piece| piece["plain_text"].as_str()).collect()
}
