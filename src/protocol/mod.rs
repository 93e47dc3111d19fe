//! Reaches a server and speaks MCP to it, in bytes.

pub mod auth;
pub mod client;
pub mod shape;
pub mod target;
pub mod transport;
