//! Notion's replies turned into what its requests accept, with a record of what is lost on the way.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::template::{Block, Node};
use crate::util::json::items;

/// In UTF-16 units. Replies may hold longer pieces of text than requests may.
const LONGEST_TEXT: usize = 2000;

#[derive(Default)]
pub struct Writable {
    pub losses: BTreeSet<String>,
}

impl Writable {
    pub fn lose(&mut self, what: impl Into<String>) {
        self.losses.insert(what.into());
    }

    /// The block with no more children than it needs to be created; `None` if the API cannot create it.
    pub fn block(&mut self, block: &Block) -> Option<Value> {
        let kind = block.object["type"].as_str()?;
        let source = &block.object[kind];
        let mut content = match kind {
            "paragraph" | "heading_1" | "heading_2" | "heading_3" | "bulleted_list_item" | "numbered_list_item"
            | "quote" | "to_do" | "toggle" | "callout" | "code" | "equation" | "divider" | "breadcrumb"
            | "table_of_contents" => pick(source, &["color", "checked", "is_toggleable", "language", "expression"]),
            "embed" | "bookmark" if source["url"] != "" => pick(source, &["url"]),
            "image" | "video" | "audio" | "pdf" | "file" => pick(&self.external(source)?, &["external", "name"]),
            "table" => {
                let mut table = pick(source, &["table_width", "has_column_header", "has_row_header"]);
                table["children"] = json!([self.block(blocks(&block.children).next()?)?]);
                table
            }
            "table_row" => {
                json!({"cells": items(&source["cells"]).iter().map(|cell| self.text(cell)).collect::<Value>()})
            }
            "column_list" => {
                json!({"children": blocks(&block.children).filter_map(|column| self.block(column)).collect::<Value>()})
            }
            "column" => {
                let mut column = pick(source, &["width_ratio"]);
                column["children"] = json!([{"type": "paragraph", "paragraph": {"rich_text": []}}]);
                column
            }
            "synced_block" => {
                if !source["synced_from"].is_null() {
                    self.lose("synced blocks no longer follow their originals");
                }
                json!({"synced_from": null})
            }
            _ => {
                self.lose(format!("`{kind}` blocks are left out"));
                return None;
            }
        };
        self.decorate(source, &mut content, &["rich_text", "caption"]);
        Some(json!({"type": kind, kind: content}))
    }

    /// Carries over the icon, the cover and these rich texts.
    pub fn decorate(&mut self, source: &Value, request: &mut Value, texts: &[&str]) {
        for &key in texts.iter().filter(|key| source[key].is_array()) {
            request[key] = self.text(&source[key]);
        }
        for key in ["icon", "cover"].into_iter().filter(|key| source[key].is_object()) {
            let picture = &source[key];
            if let Some(kept) = if picture["type"] == "emoji" { Some(picture.clone()) } else { self.external(picture) }
            {
                request[key] = kept;
            }
        }
    }

    /// The link to an uploaded file expires within the hour.
    fn external(&mut self, file: &Value) -> Option<Value> {
        if file["external"]["url"].as_str().is_some_and(|url| !url.is_empty()) {
            return Some(pick(file, &["type", "external", "name"]));
        }
        self.lose("files and icons stored in Notion are left out");
        None
    }

    fn text(&mut self, pieces: &Value) -> Value {
        let mut written = Vec::new();
        for piece in items(pieces) {
            let parts = if piece["type"] == "equation" {
                vec![pick(piece, &["type", "equation"])]
            } else if piece["mention"]["type"] == "date" {
                vec![pick(piece, &["type", "mention"])]
            } else {
                // A link within Notion is a bare path, which requests may not hold.
                let link = &piece["text"]["link"];
                let outward = link["url"].as_str().is_some_and(|url| url::Url::parse(url).is_ok());
                if piece["type"] != "text" || (link.is_object() && !outward) {
                    self.lose("mentions and links to pages become plain text");
                }
                let content = piece["text"]["content"].as_str().or(piece["plain_text"].as_str()).unwrap_or_default();
                let part = |part| json!({"type": "text", "text": {"content": part, "link": outward.then_some(link)}});
                split(content).into_iter().map(part).collect()
            };
            for mut part in parts {
                if let Some(annotations) = piece.get("annotations") {
                    part["annotations"] = annotations.clone();
                }
                written.push(part);
            }
        }
        written.into()
    }

    /// A database's properties, but for those that refer to others.
    pub fn schema(&mut self, database: &Value) -> Value {
        let mut schema = Map::new();
        for (name, kind, settings) in properties(database) {
            let options = items(&settings["options"]).iter().map(|option| pick(option, &["name", "color"]));
            let options = json!({"options": options.collect::<Value>()});
            let definition = match kind {
                "relation" | "rollup" | "formula" => continue,
                "select" | "multi_select" => json!({kind: options}),
                "status" => {
                    self.lose("status properties become selects");
                    json!({"select": options})
                }
                "title" | "rich_text" | "number" | "url" | "email" | "phone_number" | "date" | "checkbox"
                | "people" | "files" | "unique_id" | "created_by" | "created_time" | "last_edited_by"
                | "last_edited_time" => {
                    json!({kind: pick(settings, &["format", "prefix"])})
                }
                _ => {
                    self.lose(format!("`{kind}` properties are left out"));
                    continue;
                }
            };
            schema.insert(name.to_owned(), definition);
        }
        schema.into()
    }

    /// A page's values, but for relations and what Notion computes.
    pub fn values(&mut self, page: &Value) -> Value {
        let mut values = Map::new();
        for (name, kind, value) in properties(page).filter(|(_, _, value)| !value.is_null()) {
            let written = match kind {
                "title" | "rich_text" => json!({kind: self.text(value)}),
                "number" | "url" | "email" | "phone_number" | "date" | "checkbox" => json!({kind: value}),
                "select" | "status" => json!({"select": pick(value, &["name"])}),
                "multi_select" => {
                    json!({kind: items(value).iter().map(|option| pick(option, &["name"])).collect::<Value>()})
                }
                "files" => json!({kind: items(value).iter().filter_map(|file| self.external(file)).collect::<Value>()}),
                "people" if !items(value).is_empty() => {
                    self.lose("people properties are left empty");
                    continue;
                }
                _ => continue,
            };
            values.insert(name.to_owned(), written);
        }
        values.into()
    }
}

/// Each property's name, its type, and what it holds under that type.
pub fn properties(object: &Value) -> impl Iterator<Item = (&str, &str, &Value)> {
    object["properties"].as_object().into_iter().flatten().filter_map(|(name, property)| {
        let kind = property["type"].as_str()?;
        Some((name.as_str(), kind, &property[kind]))
    })
}

pub fn blocks(nodes: &[Node]) -> impl Iterator<Item = &Block> {
    nodes.iter().filter_map(|node| if let Node::Block(block) = node { Some(block) } else { None })
}

/// An object with those of the keys that have a value.
pub fn pick(source: &Value, keys: &[&str]) -> Value {
    let present = keys.iter().filter(|key| !source[key].is_null());
    Value::Object(present.map(|&key| (key.to_owned(), source[key].clone())).collect())
}

fn split(text: &str) -> Vec<String> {
    let (mut parts, mut part, mut units) = (Vec::new(), String::new(), 0);
    for character in text.chars() {
        if units + character.len_utf16() > LONGEST_TEXT {
            parts.push(std::mem::take(&mut part));
            units = 0;
        }
        part.push(character);
        units += character.len_utf16();
    }
    parts.push(part);
    parts
}
