//! The HTTP headers that mirror a request's body from 2026-07-28 on.

use base64::Engine;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::util::json;

pub const SESSION: &str = "mcp-session-id";
pub const VERSION: &str = "mcp-protocol-version";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";

/// An argument that a tool's schema asks to have copied into a header.
#[derive(Debug, Clone)]
pub struct Mirrored {
    pub pointer: String,
    pub header: HeaderName,
}

pub fn mirrored_arguments(schema: &Value) -> Vec<Mirrored> {
    let mut found = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let pointer = json::pointer::child("", name);
        if let Some(header) =
            property["x-mcp-header"].as_str().and_then(|name| format!("mcp-param-{name}").parse().ok())
        {
            found.push(Mirrored { pointer: pointer.clone(), header });
        }
        let nested = mirrored_arguments(property).into_iter();
        found.extend(nested.map(|inner| Mirrored { pointer: format!("{pointer}{}", inner.pointer), ..inner }));
    }
    found
}

pub fn mirror(message: &Value, arguments: &[Mirrored], headers: &mut HeaderMap) {
    let (method, params) = (json::text(&message["method"]), &message["params"]);
    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    let standard = [(METHOD, Some(method).filter(|method| !method.is_empty())), (NAME, name)];
    for (header, text) in standard {
        headers.extend(text.and_then(encode).map(|value| (HeaderName::from_static(header), value)));
    }
    for argument in arguments {
        let text = match params["arguments"].pointer(&argument.pointer) {
            Some(Value::String(text)) => text.clone(),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string(),
            _ => continue,
        };
        headers.extend(encode(&text).map(|value| (argument.header.clone(), value)));
    }
}

fn encode(text: &str) -> Option<HeaderValue> {
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    let is_plain = text.bytes().all(|byte| (0x20..0x7f).contains(&byte)) && text.trim() == text && !looks_encoded;
    HeaderValue::from_str(&if is_plain { text.to_owned() } else { in_base64(text) }).ok()
}

pub fn in_base64(text: &str) -> String {
    format!("=?base64?{}?=", base64::engine::general_purpose::STANDARD.encode(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn headers_mirror_the_body_and_encode_what_is_not_plain() {
        let schema = json!({"properties": {
            "to": {"properties": {"region": {"x-mcp-header": "Region"}}},
            "count": {"x-mcp-header": "Count"},
            "unset": {"x-mcp-header": "Unset"},
        }});
        let arguments = json!({"to": {"region": "a\r\nb"}, "count": 3, "unset": null});
        let mut headers = HeaderMap::new();
        mirror(
            &json!({"method": "tools/call", "params": {"name": "é", "arguments": arguments}}),
            &mirrored_arguments(&schema),
            &mut headers,
        );
        assert_eq!(headers[METHOD], "tools/call");
        assert_eq!(headers[NAME], "=?base64?w6k=?=");
        assert_eq!(headers["mcp-param-region"], "=?base64?YQ0KYg==?=");
        assert_eq!(headers["mcp-param-count"], "3");
        assert_eq!(headers.len(), 4);
    }
}
