//! Text, JSON, YAML, files, HTTP and secrets: what every layer needs.

pub mod files;
pub mod http;
pub mod json;
pub mod placeholders;
pub mod secrets;
pub mod text;
pub mod yaml;
