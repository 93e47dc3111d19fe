//! The flags that name the same server again, with a variable in place of each secret.

use std::path::PathBuf;

use super::server::ServerArgs;
use crate::protocol::target::{command_pieces, is_url};
use crate::util::secrets::{Piece, Secrets, Variables};
use crate::util::text::printable;

/// For a POSIX shell. The caller adds the flags that say how the server is contained.
pub fn server_flags(args: &ServerArgs, secrets: &Secrets) -> String {
    let exported =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    flags(args, secrets, Variables::in_shell(secrets, exported))
}

fn flags(args: &ServerArgs, secrets: &Secrets, mut variables: Variables) -> String {
    let mut flags = Vec::new();
    if let Some(server) = &args.server {
        let pieces =
            if is_url(server) { variables.split(server) } else { command_pieces(server, &mut variables, quoted) };
        flags.push(("--server", pieces));
    }
    let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.to_string_lossy().into_owned());
    let single = [
        ("--config", path(&args.config)),
        ("--name", args.name.clone()),
        ("--transport", args.transport.map(|kind| format!("{kind:?}").to_lowercase())),
        ("--protocol", args.protocol.map(|revision| revision.to_string())),
        ("--cwd", path(&args.cwd)),
        ("--fixture", path(&args.fixture)),
        ("--timeout", args.timeout.map(|time| humantime::format_duration(time).to_string())),
    ];
    flags.extend(single.into_iter().filter_map(|(flag, value)| Some((flag, variables.split(&value?)))));
    for (name, value) in args.env.iter().filter_map(|pair| pair.split_once('=')) {
        flags.push(("--env", [vec![Piece::Text(format!("{name}="))], variables.of_variable(name, value)].concat()));
    }
    for (name, value) in args.header.iter().filter_map(|line| line.split_once(':')) {
        let value = variables.of_header(name.trim(), value.trim());
        flags.push(("-H", [vec![Piece::Text(format!("{name}: "))], value].concat()));
    }
    let flags = flags.iter().map(|(flag, pieces)| format!("{flag} {}", shell_word(pieces, &variables)));
    let quote = |text: &str| shell_words::quote(&printable(&secrets.redact(text))).into_owned();
    flags.chain(args.oauth.flags(quote)).collect::<Vec<_>>().join(" ")
}

/// The shell fills a variable in before `--server` is split into words, so its value may need quotes.
fn quoted(value: &str) -> &'static str {
    match value {
        _ if value.contains('\'') => "\"",
        _ if value.contains(|c: char| c.is_whitespace() || "\"\\".contains(c)) || value.starts_with('#') => "'",
        _ => "",
    }
}

/// With `:?` the shell names a variable that has yet to be set, and runs nothing.
fn shell_word(pieces: &[Piece], variables: &Variables) -> String {
    if !pieces.iter().any(Piece::is_variable) {
        return shell_words::quote(&printable(&Piece::join(pieces))).into_owned();
    }
    let written = |(index, piece): (usize, &Piece)| match piece {
        // An interactive shell expands `!` even between double quotes.
        Piece::Text(text) => Piece::in_double_quotes(&printable(text)).replace('!', r#""'!'""#),
        Piece::Variable { name, value } if !variables.is_exported(name, value) => format!("${{{name}:?}}"),
        Piece::Variable { name, .. } if Piece::join(&pieces[index + 1..]).is_empty() => format!("${name}"),
        Piece::Variable { name, .. } => format!("${{{name}}}"),
    };
    format!("\"{}\"", pieces.iter().enumerate().map(written).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::server::target;

    fn printed(server: &str, env: &[&str], header: &[&str]) -> String {
        let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect();
        let args =
            ServerArgs { server: Some(server.into()), env: owned(env), header: owned(header), ..Default::default() };
        let secrets = Secrets::default();
        secrets.add_target(&target(&args).unwrap());
        let exported =
            [("GH_TOKEN", "tok-Zq81"), ("HOME", "/home/me")].map(|(name, value)| (name.into(), value.into()));
        flags(&args, &secrets, Variables::in_shell(&secrets, exported))
    }

    #[test]
    fn a_command_names_a_variable_for_each_secret() {
        assert_eq!(
            printed("serve --token tok-Zq81 'db://u:a b@x:1,y:2/db' --password root", &[], &[]),
            r#"--server "serve --token ${GH_TOKEN} db://u:'${MCP_SECRET_1:?}'@x:1,y:2/db --password ${MCP_SECRET_2:?}""#
        );
        assert_eq!(
            printed("serve", &["MAGIC=abc", "KEY=tok-Zq81", "HOME=abcd", "PORT=3000"], &[]),
            r#"--server serve --env "MAGIC=${MAGIC:?}" --env "KEY=$GH_TOKEN" --env "HOME=${MCP_SECRET_1:?}" --env 'PORT=3000'"#
        );
    }

    #[test]
    fn so_do_a_url_and_its_headers() {
        assert_eq!(
            printed("http://127.0.0.1/mcp?key=q1w2e3&a=!", &[], &["Authorization: Bearer tok-Zq81", "X-Key: q1"]),
            r#"--server "http://127.0.0.1/mcp?key=${MCP_SECRET_1:?}&a="'!'"" -H "Authorization: Bearer $GH_TOKEN" -H "X-Key: ${MCP_HEADER_X_KEY:?}""#
        );
    }
}
