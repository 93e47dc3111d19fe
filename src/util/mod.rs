//! Text, JSON, YAML, files and secrets: what every layer needs.

pub mod files;
pub mod json;
pub mod placeholders;
pub mod secrets;
pub mod text;
pub mod yaml;
