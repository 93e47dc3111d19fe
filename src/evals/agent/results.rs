//! What a model is told of a call: text and images, with no secrets, and of a size that it can take.

use base64::Engine;
use serde_json::Value;

use super::MadeCall;
use crate::evals::model::{Part, ToolResult};
use crate::util::json;
use crate::util::secrets::Secrets;
use crate::util::text::head;

/// Characters of one result: some 25,000 tokens.
const TEXT_LIMIT: usize = 100_000;
const IMAGE_COUNT: usize = 8;
/// Of its Base64. A provider refuses the whole request for one image that is too large or of another type.
const IMAGE_BYTES: usize = 5_000_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub fn for_model(made: &MadeCall, secrets: &Secrets) -> ToolResult {
    let (parts, is_error) = match &made.result {
        Ok(result) => (parts(result), result["isError"] == true),
        Err(reason) => (vec![Part::Text(format!("The call failed: {reason}"))], true),
    };
    ToolResult { call_id: made.call.id.clone(), name: made.call.name.clone(), parts: fit(parts, secrets), is_error }
}

fn parts(result: &Value) -> Vec<Part> {
    let mut parts: Vec<Part> = json::items(&result["content"]).iter().map(part).collect();
    parts.retain(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
    let structured = &result["structuredContent"];
    if !structured.is_null() && !is_repeated(structured, &parts) {
        parts.push(Part::Text(structured.to_string()));
    }
    if parts.is_empty() {
        parts.push(Part::Text("(no output)".to_owned()));
    }
    parts
}

/// Most servers send the same data twice, and SDKs wrap a plain value in an object of one key.
fn is_repeated(structured: &Value, parts: &[Part]) -> bool {
    let wrapped = structured.as_object().filter(|map| map.len() == 1).and_then(|map| map.values().next());
    let says = |text: &str, value: &Value| {
        value.as_str() == Some(text) || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
    };
    parts.iter().any(|part| {
        matches!(part, Part::Text(text) if says(text, structured) || wrapped.is_some_and(|value| says(text, value)))
    })
}

fn part(item: &Value) -> Part {
    let resource = &item["resource"];
    match (json::text(&item["type"]), item["text"].as_str(), resource["text"].as_str()) {
        ("text", Some(text), _) => Part::Text(text.to_owned()),
        ("image" | "audio", ..) => binary(&item["mimeType"], &item["data"]),
        ("resource", _, Some(text)) => Part::Text(format!("[resource {}]\n{text}", json::text(&resource["uri"]))),
        ("resource", ..) => binary(&resource["mimeType"], &resource["blob"]),
        _ => Part::Text(item.to_string()),
    }
}

fn binary(media_type: &Value, data: &Value) -> Part {
    let (media_type, data) = (json::text(media_type), json::text(data));
    match base64::engine::general_purpose::STANDARD.decode(data) {
        Ok(bytes) if IMAGE_TYPES.contains(&media_type) && !bytes.is_empty() && data.len() <= IMAGE_BYTES => {
            Part::Image { media_type: media_type.to_owned(), base64: data.to_owned() }
        }
        Ok(bytes) if media_type.starts_with("text/") && !bytes.is_empty() => {
            Part::Text(String::from_utf8_lossy(&bytes).into_owned())
        }
        Ok(bytes) => Part::Text(format!("[{} bytes of {media_type}, not shown]", bytes.len())),
        Err(_) => Part::Text(format!("[{media_type} that is not valid Base64]")),
    }
}

fn fit(parts: Vec<Part>, secrets: &Secrets) -> Vec<Part> {
    let (mut kept, mut characters, mut images) = (Vec::new(), 0, 0);
    for part in parts {
        if let Part::Text(text) = part {
            let text = secrets.redact(&text);
            let start = head(&text, TEXT_LIMIT.saturating_sub(characters));
            kept.extend((!start.is_empty()).then(|| Part::Text(start.to_owned())));
            characters += text.chars().count();
        } else {
            images += 1;
            kept.extend((images <= IMAGE_COUNT).then_some(part));
        }
    }
    if characters > TEXT_LIMIT {
        kept.push(Part::Text(format!("[Clipped: these are the first {TEXT_LIMIT} of {characters} characters.]")));
    }
    if images > IMAGE_COUNT {
        kept.push(Part::Text(format!("[Clipped: these are the first {IMAGE_COUNT} of {images} images.]")));
    }
    kept
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn text(text: &str) -> Part {
        Part::Text(text.to_owned())
    }

    #[test]
    fn every_kind_of_content_reaches_the_model() {
        let result = json!({"content": [
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
            {"type": "image", "mimeType": "image/png", "data": "not base64"},
            {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
            {"type": "resource", "resource": {"uri": "a://b", "text": "inside"}},
            {"type": "resource", "resource": {"uri": "a://c", "mimeType": "text/plain", "blob": "aGk="}},
            {"type": "resource_link", "uri": "a://d"},
        ]});
        let expected = [
            Part::Image { media_type: "image/png".to_owned(), base64: "AAAA".to_owned() },
            text("[image/png that is not valid Base64]"),
            text("[3 bytes of audio/wav, not shown]"),
            text("[resource a://b]\ninside"),
            text("hi"),
            text(r#"{"type":"resource_link","uri":"a://d"}"#),
        ];
        assert_eq!(parts(&result), expected);
        assert_eq!(parts(&json!({"content": [{"type": "text", "text": ""}]})), [text("(no output)")]);
    }

    #[test]
    fn structured_content_is_added_only_where_it_says_more() {
        let told =
            |said: &str| parts(&json!({"content": [{"type": "text", "text": said}], "structuredContent": {"n": 1}}));
        assert_eq!(told(r#"{ "n": 1 }"#).len(), 1);
        assert_eq!(told("1").len(), 1);
        assert_eq!(told("done"), [text("done"), text(r#"{"n":1}"#)]);
    }

    #[test]
    fn a_long_result_is_masked_and_then_clipped_with_a_note() {
        let secrets = Secrets::default();
        secrets.add_credential("hunter2-hunter2");
        let padding = "é".repeat(TEXT_LIMIT - 5);
        let kept = fit(vec![text(&format!("{padding}hunter2-hunter2")), text("more")], &secrets);
        let note = "[Clipped: these are the first 100000 of 100009 characters.]";
        assert_eq!(kept, [text(&format!("{padding}[reda")), text(note)]);
    }
}
