//! The flags that choose the settings file.

use std::path::PathBuf;

use clap::Args;

pub const FILE_NAME: &str = "mcp-audit.toml";

#[derive(Args, Default)]
pub struct SettingsArgs {
    /// Take flags and ignores from this file, which can name a command to run [default: mcp-audit.toml, if it exists]
    #[arg(long, value_name = "FILE", help_heading = "Settings")]
    pub settings: Option<PathBuf>,
    /// Read no settings file
    #[arg(long = "no-settings", id = "no_settings", conflicts_with = "settings", help_heading = "Settings")]
    _no_settings: bool,
}
