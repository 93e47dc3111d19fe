//! OAuth: what a protected server says of itself, and the ways to get a token for it. Tokens live in memory only.

mod browser;
mod callback;
mod challenge;
mod error;
mod gateway;
mod issuer;
mod login;
mod resource;
mod session;
mod settings;
mod signs;
mod visitor;

pub use error::LoginError;
pub use login::Notice;
pub use resource::canonical;
pub use session::Session;
pub use settings::{Flow, Settings};
pub use signs::Signs;
pub use visitor::{Pointer, Reception};

pub const SECRET_VARIABLE: &str = "MCP_AUDIT_OAUTH_CLIENT_SECRET";
