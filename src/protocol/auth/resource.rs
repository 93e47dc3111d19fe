//! How a protected server names itself and its issuers.

use serde_json::Value;
use url::Url;

use crate::util::json;

/// Protected resource metadata (RFC 9728), as it was served.
#[derive(Debug, Clone)]
pub struct ResourceMetadata {
    pub url: Url,
    pub document: Value,
}

impl ResourceMetadata {
    /// Whether `resource` is this URL, or above it.
    pub fn covers(&self, url: &Url) -> bool {
        self.resource()
            .is_some_and(|resource| resource.origin() == url.origin() && path_covers(resource.path(), url.path()))
    }

    pub fn resource(&self) -> Option<Url> {
        self.document["resource"].as_str()?.parse().ok()
    }

    pub fn issuers(&self) -> Vec<&str> {
        json::items(&self.document["authorization_servers"]).iter().filter_map(Value::as_str).collect()
    }

    pub fn scopes(&self) -> Vec<&str> {
        json::items(&self.document["scopes_supported"]).iter().filter_map(Value::as_str).collect()
    }
}

/// The URL as a resource indicator (RFC 8707): without the parts that may hold a key.
pub fn canonical(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_query(None);
    url.set_fragment(None);
    url.set_username("").and(url.set_password(None)).ok();
    url
}

pub fn path_covers(resource: &str, path: &str) -> bool {
    path.strip_prefix(resource.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_whole_segments_below_it() {
        assert!(path_covers("/", "/mcp") && path_covers("/mcp/", "/mcp") && path_covers("/a", "/a/mcp"));
        assert!(!path_covers("/mc", "/mcp") && !path_covers("/other", "/mcp"));
    }

    #[test]
    fn the_resource_indicator_holds_no_key() {
        let url = "https://me:pass@host.example/mcp?key=1#top".parse().unwrap();
        assert_eq!(canonical(&url).as_str(), "https://host.example/mcp");
    }
}
