//! The credentials in a command line, a URL or its headers.

use super::{Endpoint, Target};
use crate::secrets::{Secrets, looks_secret};

impl Secrets {
    /// The target's own secrets, and those that it inherits.
    pub fn of(target: &Target) -> Self {
        let secrets = match target {
            Target::Remote(Endpoint { oauth: Some(login), .. }) => login.secrets().clone(),
            _ => Self::default(),
        };
        secrets.add_target(target);
        secrets.add_inherited();
        secrets
    }

    pub fn add_target(&self, target: &Target) {
        match target {
            Target::Command(command) => {
                command.environment.iter().for_each(|(name, value)| self.add_variable(name, value));
                let mut flag = "";
                for word in &command.arguments {
                    self.add_variable(flag, word);
                    if let Some((name, value)) = word.split_once('=') {
                        self.add_variable(name, value);
                    }
                    if let Some((name, value)) = word.split_once(':').filter(|(name, _)| looks_secret(name)) {
                        self.add_header(name, value.trim());
                    }
                    flag = if word.starts_with('-') && !word.contains('=') { word } else { "" };
                }
            }
            Target::Remote(endpoint) => {
                self.add_url(&endpoint.url);
                for (name, value) in &endpoint.headers {
                    self.add_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secrets::MASK;
    use crate::target::CommandLine;

    fn redacted(target: Target, text: &str) -> String {
        let secrets = Secrets::default();
        secrets.add_target(&target);
        secrets.redact(text)
    }

    #[test]
    fn flags_and_connection_strings_are_secret() {
        let words = ["--api-key", "abcdefgh1", "--token=zyxwvuts", "postgres://me:p%40ss1@db/x"];
        let command = CommandLine { arguments: words.map(str::to_owned).into(), ..CommandLine::default() };
        assert_eq!(redacted(Target::Command(command), "abcdefgh1 zyxwvuts p@ss1 p%40ss1"), [MASK; 4].join(" "));
    }

    #[test]
    fn headers_and_urls_are_secret() {
        let headers = [(reqwest::header::AUTHORIZATION, "Bearer tok-1".parse().unwrap())].into_iter().collect();
        let url = "http://127.0.0.1/mcp?api_key=q1w2e3&page=12345678".parse().unwrap();
        let target = Target::Remote(Endpoint { headers, ..Endpoint::new(url) });
        assert_eq!(redacted(target, "tok-1 q1w2e3 12345678"), "[redacted] [redacted] 12345678");
    }
}
