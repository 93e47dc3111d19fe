//! The credentials in a command line, a URL or its headers.

use std::path::Path;

use super::{Endpoint, Target};
use crate::util::secrets::{Piece, Secrets, Variables};

impl Secrets {
    /// The target's own secrets, those that it inherits, and those in its project's `.env` files.
    pub fn of(target: &Target) -> Self {
        let secrets = match target {
            Target::Remote(Endpoint { oauth: Some(login), .. }) => login.secrets().clone(),
            _ => Self::default(),
        };
        secrets.add_target(target);
        secrets.add_inherited();
        let here = Path::new(".");
        secrets.add_env_files(here, []);
        if let Target::Command(line) = target {
            let words = line.arguments.iter().chain([&line.program]).map(String::as_str);
            secrets.add_env_files(line.directory.as_deref().unwrap_or(here), words);
        }
        secrets
    }

    pub fn add_target(&self, target: &Target) {
        match target {
            Target::Command(command) => {
                command.environment.iter().for_each(|(name, value)| self.add_setting(name, value));
                // A variable that is put before the command, as in a shell, is taken for the program.
                self.add_variable("", &command.program);
                self.add_words(&command.arguments);
            }
            Target::Remote(endpoint) => {
                self.add_url(&endpoint.url);
                for (name, value) in &endpoint.headers {
                    self.add_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
                }
            }
        }
    }

    fn add_words(&self, words: &[String]) {
        for (flag, word) in with_flags(words) {
            match (flag, word.split_once('='), word.split_once(':')) {
                _ if word.starts_with('-') && !word.contains('=') => {}
                ("-H" | "--header", _, Some((name, value))) => self.add_header(&name.to_lowercase(), value.trim()),
                ("-u" | "--user", _, Some((_, password))) => self.add_variable("password", password),
                (_, Some((name, value)), _) if !name.contains([' ', ':', '{']) && !value.contains(';') => {
                    self.add_setting(name, value);
                    self.add_setting(flag, word);
                }
                _ => self.add_setting(flag, word),
            }
            // A script for a shell has flags of its own.
            if flag.ends_with('c') && flag.len() <= 3 {
                shell_words::split(word).iter().for_each(|words| self.add_words(words));
            }
        }
    }
}

/// Each word, after the flag whose value it may be.
pub fn with_flags(words: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let flags = words.iter().map(|word| if word.starts_with('-') && !word.contains('=') { word.as_str() } else { "" });
    [""].into_iter().chain(flags).zip(words.iter().map(String::as_str))
}

/// A command as `--server` takes it, with a variable for each secret. `quote_for` gives the quotes around a value.
pub fn command_pieces(line: &str, variables: &mut Variables, quote_for: fn(&str) -> &'static str) -> Vec<Piece> {
    let words = shell_words::split(line).unwrap_or_default();
    let words: Vec<_> = with_flags(&words).map(|(flag, word)| variables.split_after(flag, word)).collect();
    if !words.iter().flatten().any(Piece::is_variable) {
        return vec![Piece::Text(line.to_owned())];
    }
    let quoted = |word: &Vec<Piece>| -> Vec<Piece> {
        let quoted = |piece: &Piece| match piece {
            Piece::Text(text) if text.is_empty() && word.len() > 1 => Vec::new(),
            Piece::Text(text) => vec![Piece::Text(shell_words::quote(text).into_owned())],
            Piece::Variable { value, .. } => {
                let mark = Piece::Text(quote_for(value).to_owned());
                vec![mark.clone(), piece.clone(), mark]
            }
        };
        word.iter().flat_map(quoted).collect()
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(&Piece::Text(" ".to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::target::CommandLine;
    use crate::util::secrets::MASK;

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
