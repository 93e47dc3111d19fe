//! The formats of eval files, told apart by their content.

pub mod agent_benchmark;
mod go;
pub mod mcp_assert;
pub mod mcpmark;
mod placeholders;
pub mod qa_pairs;
