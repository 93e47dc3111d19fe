//! For a launch that gets another home folder but no sandbox.

use std::path::Path;

use super::{CONFIG, CommandLine, Grounds, Invocation, Launcher, PINS, Surroundings, pair};

/// The variables that still lead a launcher to its toolchain, its settings and its cache.
pub fn anchors(line: &CommandLine, home: &Path) -> Vec<(String, String)> {
    let grounds = Grounds { scratch: home.into(), home: home.into(), temp: home.into(), ..Grounds::default() };
    let invocation = Invocation::of(line);
    let ours = Surroundings::new(line, &invocation, &grounds);
    let pins = PINS.iter().copied().chain([("UV_CONFIG_FILE", CONFIG, "uv/uv.toml")]);
    let pins = pins.filter_map(|(name, base, under)| match ours.variable(name) {
        Some(value) => Some((name.to_owned(), value.to_owned())),
        None => ours.pin(name, base, under),
    });
    // A script may hide the two commonest.
    let launchers = [Launcher::Npm, Launcher::UvTool].into_iter().chain(invocation.launchers());
    let caches =
        launchers.filter_map(|launcher| ours.cache(launcher).and_then(|(name, path)| Some(pair(name?, &path))));
    pins.chain(caches).collect()
}
