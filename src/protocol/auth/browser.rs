//! Shows a web page to the user. No shell is involved, since the URL is a server's text.

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;
use url::Url;

use super::SECRET_VARIABLE;

const SYSTEM_OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else if cfg!(windows) {
    "rundll32 url.dll,FileProtocolHandler"
} else {
    "xdg-open"
};

/// Whether a program was started.
pub fn open(url: &Url) -> bool {
    let chosen = std::env::var("BROWSER").ok().filter(|setting| !setting.trim().is_empty());
    commands(chosen.as_deref().unwrap_or(SYSTEM_OPENER), url).iter().any(|words| start(words))
}

/// By convention `$BROWSER` is a list of commands, split by colons, in which `%s` stands for the URL.
fn commands(setting: &str, url: &Url) -> Vec<Vec<String>> {
    if !matches!(url.scheme(), "http" | "https") {
        return Vec::new();
    }
    let command = |line: &str| {
        let words = if Path::new(line).is_file() { vec![line.to_owned()] } else { shell_words::split(line).ok()? };
        let (program, arguments) = words.split_first()?;
        let appended = (!arguments.iter().any(|word| word.contains("%s"))).then(|| url.to_string());
        let arguments = arguments.iter().map(|word| word.replace("%s", url.as_str()));
        Some([program.clone()].into_iter().chain(arguments).chain(appended).collect())
    };
    setting.split(if cfg!(windows) { ';' } else { ':' }).filter_map(command).collect()
}

fn start(words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let mut command = Command::new(program);
    command.args(arguments).env_remove(SECRET_VARIABLE);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // Ctrl-C should end the audit, not the user's browser.
    #[cfg(unix)]
    command.process_group(0);
    command.spawn().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_is_one_argument_and_only_ever_a_web_address() {
        let address = "https://login.invalid/?a=$(b);c&d";
        let listed = commands("one --new-tab:two --url=%s -x", &address.parse().unwrap());
        assert_eq!(listed, [["one", "--new-tab", address], ["two", &format!("--url={address}"), "-x"]]);
        assert!(commands("one", &"file:///login".parse().unwrap()).is_empty());
    }
}
