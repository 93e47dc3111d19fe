//! Finds the programs that a command line really runs, behind `env` and `sh -c`.

use crate::target::CommandLine;

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];
/// Programs and shell keywords that run the rest of their words.
const PREFIXES: &[&str] = &[
    "env", "exec", "command", "nohup", "nice", "ionice", "setsid", "stdbuf", "time", "timeout", "if", "then", "else",
    "do", "{", "!",
];
/// Options of those programs whose value is the next word.
const VALUED_OPTIONS: &[&str] = &["-u", "--unset", "-C", "--chdir", "-a", "-s", "--signal"];
/// Programs that have a daemon, another user or another machine do the work.
const DELEGATES: &[&str] = &[
    "docker",
    "docker-compose",
    "podman",
    "podman-compose",
    "nerdctl",
    "finch",
    "lima",
    "limactl",
    "lxc",
    "incus",
    "distrobox",
    "toolbox",
    "ssh",
    "sshpass",
    "kubectl",
    "oc",
    "systemd-run",
    "machinectl",
    "flatpak",
    "flatpak-spawn",
    "snap",
    "sudo",
    "doas",
    "su",
    "pkexec",
    "run0",
    "wsl",
    "socat",
    "nc",
    "ncat",
];
/// Packages that relay to a remote server, whichever launcher runs them.
const RELAYS: &[&str] = &["mcp-remote", "mcp-proxy", "supergateway"];
const MOST_NESTED_SHELLS: usize = 8;

/// A program that may download or build the server before running it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    Npm,
    Pnpm,
    Yarn,
    Bun,
    Deno,
    UvTool,
    UvRun,
    Pipx,
    Go,
    Cargo,
}

#[derive(Debug, Default)]
pub struct Invocation {
    /// Each program's name, without its folder, and its arguments.
    commands: Vec<(String, Vec<String>)>,
    /// Variables set on the way, as in `env NAME=value`.
    pub assignments: Vec<(String, String)>,
}

impl Invocation {
    pub fn of(line: &CommandLine) -> Self {
        let mut invocation = Self::default();
        invocation.read(&[std::slice::from_ref(&line.program), &line.arguments].concat(), 0);
        invocation
    }

    /// The program, if any, that takes the work out of our process tree.
    pub fn hands_off(&self) -> Option<&str> {
        self.commands.iter().find_map(|(program, arguments)| {
            let runs_packages = program == "node" || launcher(program, arguments).is_some();
            let packages = arguments.iter().filter(|_| runs_packages).flat_map(|word| word.split(['/', '@', '=']));
            let delegates = DELEGATES.iter().chain(RELAYS).any(|name| name == program);
            delegates.then_some(program.as_str()).or_else(|| packages.into_iter().find(|name| RELAYS.contains(name)))
        })
    }

    pub fn launchers(&self) -> Vec<Launcher> {
        self.commands.iter().filter_map(|(program, arguments)| launcher(program, arguments)).collect()
    }

    /// The value of a launcher's `--name value` or `--name=value`.
    pub fn option(&self, name: &str) -> Option<&str> {
        let mut launches = self.commands.iter().filter(|(program, arguments)| launcher(program, arguments).is_some());
        launches.find_map(|(_, arguments)| {
            let mut words = arguments.iter().map(String::as_str);
            while let Some(word) = words.next() {
                match word.split_once('=') {
                    Some((option, value)) if option == name => return Some(value),
                    None if word == name => return words.next(),
                    _ => {}
                }
            }
            None
        })
    }

    fn read(&mut self, mut words: &[String], depth: usize) {
        let mut prefixed = false;
        while let [word, rest @ ..] = words {
            words = rest;
            let name = word.rsplit('/').next().unwrap_or(word).trim_end_matches(".exe");
            if let Some((variable, value)) = word.split_once('=').filter(|(variable, _)| is_variable(variable)) {
                self.assignments.push((variable.to_owned(), value.to_owned()));
            } else if PREFIXES.contains(&name) {
                prefixed = true;
            } else if prefixed && matches!(word.as_str(), "-S" | "--split-string") {
                return self.read_script(&rest.join(" "), depth);
            } else if prefixed && VALUED_OPTIONS.contains(&word.as_str()) {
                words = rest.get(1..).unwrap_or_default();
            } else if prefixed && word.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
                continue;
            } else if let Some(script) = inline_script(name, rest) {
                return self.read_script(script, depth);
            } else {
                return self.commands.push((name.to_owned(), rest.to_vec()));
            }
        }
    }

    fn read_script(&mut self, script: &str, depth: usize) {
        if depth >= MOST_NESTED_SHELLS {
            return;
        }
        let (mut quote, mut escaped) = (None, false);
        let ends_command = |character: char| {
            match (std::mem::take(&mut escaped), quote, character) {
                (true, ..) => {}
                (_, None | Some('"'), '\\') => escaped = true,
                (_, None, '"' | '\'') => quote = Some(character),
                (_, None, _) => return ";&|()`\n".contains(character),
                (_, Some(opening), _) => quote = (opening != character).then_some(opening),
            }
            false
        };
        for command in script.split(ends_command) {
            self.read(&shell_words::split(command).unwrap_or_default(), depth + 1);
        }
    }
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

fn inline_script<'a>(program: &str, arguments: &'a [String]) -> Option<&'a str> {
    let is_command_flag = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let script = arguments.iter().skip_while(|word| !is_command_flag(word)).find(|word| !word.starts_with('-'));
    script.filter(|_| SHELLS.contains(&program)).map(String::as_str)
}

fn launcher(program: &str, arguments: &[String]) -> Option<Launcher> {
    let verb = |verbs: &[&'static str]| arguments.iter().map(String::as_str).find(|word| verbs.contains(word));
    match program {
        "npx" => Some(Launcher::Npm),
        "npm" => verb(&["exec", "x"]).map(|_| Launcher::Npm),
        "pnpx" => Some(Launcher::Pnpm),
        "pnpm" => verb(&["dlx"]).map(|_| Launcher::Pnpm),
        "yarn" => verb(&["dlx"]).map(|_| Launcher::Yarn),
        "bunx" | "bun" => Some(Launcher::Bun),
        "deno" => Some(Launcher::Deno),
        "uvx" => Some(Launcher::UvTool),
        "uv" => verb(&["tool", "run"]).map(|verb| if verb == "tool" { Launcher::UvTool } else { Launcher::UvRun }),
        "pipx" => verb(&["run"]).map(|_| Launcher::Pipx),
        "go" => verb(&["run", "tool"]).map(|_| Launcher::Go),
        "cargo" => verb(&["run", "r"]).map(|_| Launcher::Cargo),
        _ => None,
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn line(text: &str) -> CommandLine {
        let mut arguments = shell_words::split(text).unwrap();
        CommandLine { program: arguments.remove(0), arguments, ..CommandLine::default() }
    }

    #[test]
    fn a_hand_off_is_seen_behind_wrappers() {
        for (text, expected) in [
            ("/usr/bin/docker run -i image", Some("docker")),
            ("env -u A B=1 timeout 5 ssh host serve", Some("ssh")),
            ("env -S 'podman run image'", Some("podman")),
            (r#"bash -lc 'cd /srv && A=1 exec sh -c "true; sudo serve"'"#, Some("sudo")),
            ("npx -y mcp-remote@latest https://a.invalid", Some("mcp-remote")),
            ("node node_modules/mcp-remote/dist/proxy.js", Some("mcp-remote")),
            ("npx -y files /srv/docker ssh", None),
            (r#"sh -c 'echo "a; docker"; serve'"#, None),
        ] {
            assert_eq!(Invocation::of(&line(text)).hands_off(), expected, "{text}");
        }
    }

    #[test]
    fn launchers_that_download_are_recognised() {
        for (text, expected) in [
            ("npx -y server", Some(Launcher::Npm)),
            ("sh -c 'cd /srv; uv --directory . run server.py tool'", Some(Launcher::UvRun)),
            ("uv tool run server", Some(Launcher::UvTool)),
            ("env A=1 go run .", Some(Launcher::Go)),
            ("node server.js npx", None),
        ] {
            assert_eq!(Invocation::of(&line(text)).launchers(), Vec::from_iter(expected), "{text}");
        }
    }
}
