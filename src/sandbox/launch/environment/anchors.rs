//! For a launch that gets another home folder but no sandbox.

use super::{CONFIG, CommandLine, Environment, PINS, Runner, cache_variable, pair};

/// The variables that still lead a launcher to its toolchain, its settings and its cache.
pub fn anchors(line: &CommandLine) -> Vec<(String, String)> {
    let ours = Environment::new(line);
    let pins = PINS.iter().copied().chain([("UV_CONFIG_FILE", CONFIG, "uv/uv.toml")]);
    let pins = pins.filter_map(|(name, base, under)| match ours.variable(name) {
        Some(value) => Some((name.to_owned(), value.to_owned())),
        None => ours.pin(name, base, under),
    });
    // A script may hide the two commonest.
    let runners = [Runner::Npm, Runner::UvTool].into_iter().chain(ours.invocation.runners());
    let caches = runners.filter_map(|runner| Some(pair(cache_variable(runner), &ours.cache(runner)?)));
    pins.chain(caches).collect()
}
