//! The formats of eval files, told apart by their content.

pub mod agent_benchmark;
pub mod go;
pub mod mcp_assert;
pub mod mcpmark;
pub mod qa_pairs;
