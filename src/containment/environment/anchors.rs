//! For a launch that gets another home folder but no sandbox.

use super::{CONFIG, CommandLine, Environment, Launcher, PINS, cache_variable, pair};

/// The variables that still lead a launcher to its toolchain, its settings and its cache.
pub fn anchors(line: &CommandLine) -> Vec<(String, String)> {
    let ours = Environment::new(line);
    let pins = PINS.iter().copied().chain([("UV_CONFIG_FILE", CONFIG, "uv/uv.toml")]);
    let pins = pins.filter_map(|(name, base, under)| match ours.variable(name) {
        Some(value) => Some((name.to_owned(), value.to_owned())),
        None => ours.pin(name, base, under),
    });
    // A script may hide the two commonest.
    let launchers = [Launcher::Npm, Launcher::UvTool].into_iter().chain(ours.invocation.launchers());
    let caches = launchers.filter_map(|launcher| Some(pair(cache_variable(launcher), &ours.cache(launcher)?)));
    pins.chain(caches).collect()
}
