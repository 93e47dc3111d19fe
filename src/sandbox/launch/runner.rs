//! The programs that download or build a server before they run it, and how they read their arguments.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    Npm,
    Pnpm,
    Yarn,
    Bunx,
    Bun,
    Deno,
    UvTool,
    UvRun,
    Pipx,
    Go,
    Cargo,
}

/// Options whose value is the next word.
const NPM_VALUED: &str = "-p --package -c --call --cache --registry --prefix -w --workspace --userconfig --loglevel \
    --node-options --script-shell --before --allow-build --reporter --dir -C --cwd";
const DENO_VALUED: &str = "-c --config --import-map --cert --location --seed -L --log-level --ext --preload";
const PIPX_VALUED: &str = "--spec --with --python --python-args -i --index-url --pip-args --backend --cooldown";
const UV_VALUED: &str = "--from -w --with --with-editable --with-requirements -c --constraints -b --build-constraints \
    --overrides --env-file --python-platform --index --default-index -i --index-url --extra-index-url -f --find-links \
    --index-strategy --keyring-provider -P --upgrade-package --resolution --prerelease --fork-strategy \
    --exclude-newer --reinstall-package --link-mode -C --config-setting --no-build-package --no-binary-package \
    --cache-dir --refresh-package -p --python --color --allow-insecure-host --directory --project --config-file \
    --extra --no-extra --group --no-group --only-group --package --torch-backend";

/// A launcher's arguments, cut where the server's begin.
#[derive(Debug, PartialEq, Eq)]
pub struct Arguments<'a> {
    /// The subcommand, and the options on both sides of it.
    pub own: &'a [String],
    /// The package, program or script, and then its arguments.
    pub server: &'a [String],
}

impl Runner {
    pub fn of(program: &str, arguments: &[String]) -> Option<Self> {
        let verb = |verbs: &[&'static str]| arguments.iter().map(String::as_str).find(|word| verbs.contains(word));
        match program {
            "npx" => Some(Self::Npm),
            "npm" => verb(&["exec", "x"]).map(|_| Self::Npm),
            "pnpx" => Some(Self::Pnpm),
            "pnpm" => verb(&["dlx"]).map(|_| Self::Pnpm),
            "yarn" => verb(&["dlx"]).map(|_| Self::Yarn),
            "bunx" => Some(Self::Bunx),
            "bun" if first_operand(arguments, NPM_VALUED) == Some("x") => Some(Self::Bunx),
            "bun" => Some(Self::Bun),
            "deno" => Some(Self::Deno),
            "uvx" => Some(Self::UvTool),
            "uv" => verb(&["tool", "run"]).map(|verb| if verb == "tool" { Self::UvTool } else { Self::UvRun }),
            "pipx" => verb(&["run"]).map(|_| Self::Pipx),
            "go" => verb(&["run", "tool"]).map(|_| Self::Go),
            "cargo" => verb(&["run", "r"]).map(|_| Self::Cargo),
            _ => None,
        }
    }

    pub fn split<'a>(self, program: &str, arguments: &'a [String]) -> Arguments<'a> {
        let valued = match self {
            Self::UvTool | Self::UvRun => UV_VALUED,
            Self::Deno => DENO_VALUED,
            Self::Pipx => PIPX_VALUED,
            _ => NPM_VALUED,
        };
        let mut verbs = match (self, program) {
            (_, "npx" | "pnpx" | "bunx" | "uvx") => 0,
            (Self::UvTool, _) => 2,
            (Self::Deno, _) if !matches!(first_operand(arguments, valued), Some("run" | "serve" | "x" | "task")) => 0,
            _ => 1,
        };
        let mut at = 0;
        while let Some(word) = arguments.get(at) {
            if word == "--" && verbs == 0 {
                return Arguments { own: &arguments[..at], server: &arguments[at + 1..] };
            } else if word.starts_with('-') {
                at += usize::from(valued.split(' ').any(|option| option == word));
            } else if verbs == 0 {
                break;
            } else {
                verbs -= 1;
            }
            at += 1;
        }
        let (own, server) = arguments.split_at(at.min(arguments.len()));
        Arguments { own, server }
    }

    /// Without these a launcher retries the network for minutes, even with a full cache.
    pub fn offline(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Npm | Self::Pnpm => &[("npm_config_offline", "true"), ("npm_config_update_notifier", "false")],
            Self::Yarn => &[("YARN_ENABLE_NETWORK", "0"), ("YARN_ENABLE_OFFLINE_MODE", "1")],
            Self::Bunx | Self::Bun => &[],
            Self::Deno => &[("DENO_NO_UPDATE_CHECK", "1")],
            Self::UvTool => &[("UV_OFFLINE", "1")],
            // A sync would remove packages through the links to them.
            Self::UvRun => &[("UV_OFFLINE", "1"), ("UV_NO_SYNC", "1")],
            Self::Pipx => &[("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "1")],
            Self::Go => &[("GOPROXY", "off")],
            Self::Cargo => &[("CARGO_NET_OFFLINE", "true")],
        }
    }
}

fn first_operand<'a>(arguments: &'a [String], valued: &str) -> Option<&'a str> {
    let is_value = |at: usize| at > 0 && valued.split(' ').any(|option| option == arguments[at - 1]);
    arguments.iter().enumerate().find(|(at, word)| !word.starts_with('-') && !is_value(*at)).map(|(_, word)| &**word)
}

impl<'a> Arguments<'a> {
    /// The package, program or script.
    pub fn first(&self) -> &'a str {
        self.server.first().map_or("", String::as_str)
    }

    /// The program to run, where an option names its package.
    pub fn command(&self, runner: Runner) -> Option<&'a str> {
        let options: &[&str] = match runner {
            Runner::Pipx => &["--spec"],
            Runner::UvTool => &["--from"],
            _ => &["--package", "-p"],
        };
        (!self.values(options).is_empty()).then(|| self.first())
    }

    /// Each value of the launcher's `--name value` or `--name=value`, for any of the names.
    pub fn values(&self, names: &[&str]) -> Vec<&'a str> {
        let value = |(at, word): (usize, &'a String)| match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => Some(value),
            _ if names.contains(&word.as_str()) => self.own.get(at + 1).map(String::as_str),
            _ => None,
        };
        self.own.iter().enumerate().filter_map(value).collect()
    }

    /// The packages that the launcher has to provide, as the user wrote them.
    pub fn packages(&self, runner: Runner) -> Vec<&'a str> {
        let first = || self.server.first().map(String::as_str).into_iter().collect();
        let named = |names| Some(self.values(names)).filter(|named| !named.is_empty()).unwrap_or_else(first);
        let with = self.values(&["--with", "-w"]).into_iter().flat_map(|list| list.split(','));
        match runner {
            Runner::Npm | Runner::Pnpm | Runner::Yarn | Runner::Bunx => named(&["--package", "-p"]),
            Runner::UvTool => named(&["--from"]).into_iter().chain(with).collect(),
            Runner::UvRun => with.collect(),
            Runner::Pipx => named(&["--spec"]),
            Runner::Bun | Runner::Deno | Runner::Go | Runner::Cargo => Vec::new(),
        }
    }
}

/// A package's name without its version and extras.
pub fn package_name(requirement: &str) -> &str {
    let end = requirement.char_indices().skip(1).find(|(_, character)| "@[=<>~!; ".contains(*character));
    end.map_or(requirement, |(at, _)| &requirement[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runners_options_are_told_from_the_servers() {
        for (text, packages, server) in [
            ("npx -y @a/server@1.2 --package x", "@a/server", "@a/server@1.2 --package x"),
            ("npx --cache /c -p one --package=two serve", "one two", "serve"),
            ("npm exec --yes -- server -p 1", "server", "server -p 1"),
            ("uvx -p 3.12 --with extra>=2 server[cli]==1 stdio", "server extra", "server[cli]==1 stdio"),
            ("uv tool run --from pack serve", "pack", "serve"),
            ("uv --directory run run --with a,b server.py", "a b", "server.py"),
            ("uvx --python", "", ""),
            ("pnpm --package one dlx serve -v", "one", "serve -v"),
            ("bun x --bun server@2 x", "server", "server@2 x"),
            ("pipx run --python 3.12 --spec pack==1 serve", "pack", "serve"),
            ("deno run -A --config deno.json npm:server a", "", "npm:server a"),
            ("deno -A server.ts run", "", "server.ts run"),
        ] {
            let words = shell_words::split(text).unwrap();
            let runner = Runner::of(&words[0], &words[1..]).unwrap();
            let split = runner.split(&words[0], &words[1..]);
            let names: Vec<_> = split.packages(runner).into_iter().map(package_name).collect();
            assert_eq!((&*names.join(" "), &*split.server.join(" ")), (packages, server), "{text}");
        }
    }
}
