//! The flags that shape a load run, which the audit's `--load` takes too.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};

use crate::cli::console::warn;
use crate::cli::error::{CliError, usage};
use crate::load::config::Config;
use crate::load::{Builtin, MOST_SESSIONS, Pattern, Profile, Rate, Settings};
use crate::report::{Grade, LoadLimits};
use crate::util::text::duration;
use crate::util::yaml::Document;

const FULL: (Duration, usize) = (Duration::from_secs(60), 50);
const BRIEF: (Duration, usize) = (Duration::from_secs(3), 10);
const SESSIONS_FOR_A_RATE: usize = 1000;
const SPIKES: usize = 3;

#[derive(Args, Default, Clone, PartialEq)]
#[command(next_help_heading = "Load")]
pub struct LoadArgs {
    /// How the number of sessions changes [default: ramp]
    #[arg(long, value_enum, ignore_case = true)]
    profile: Option<Shape>,
    /// The sessions of the custom profile, such as 0s:1,10s:40,30s:5
    #[arg(long, value_name = "TIME:N,...", value_delimiter = ',', value_parser = point)]
    curve: Vec<(Duration, usize)>,
    /// How long the load lasts [default: 60s; with --load, 3s]
    #[arg(long, value_parser = duration)]
    duration: Option<Duration>,
    /// The most sessions at once [default: 50; with --load, 10; with --rate, as needed up to 1000]
    #[arg(long, aliases = ["concurrency", "spike"], value_name = "N", value_parser = sessions())]
    max_concurrency: Option<usize>,
    /// Where a ramp starts, or the sessions between spikes [default: 1, or a quarter of the most]
    #[arg(long, value_name = "N", value_parser = sessions())]
    min_concurrency: Option<usize>,
    /// Send this many requests a second, answered or not; latency counts from when each was due
    #[arg(long, value_name = "N", value_parser = rate, conflicts_with_all = ["profile", "curve", "think_time"])]
    rate: Option<f64>,
    /// explore-then-act, read-then-write, multi-step-workflow, or a file [default: calls that are found to work]
    #[arg(long, value_name = "NAMES|FILE", value_delimiter = ',')]
    patterns: Vec<String>,
    /// Pause this long after each step, in place of the patterns' own pauses
    #[arg(long, value_name = "DURATION", value_parser = millis)]
    think_time: Option<Duration>,
    /// Spread the sessions of a stdio server over up to this many processes [default: 1]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=256))]
    processes: Option<usize>,
    /// Load a server that is not on this machine
    #[arg(long)]
    allow_remote: bool,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args, Default, Clone, PartialEq)]
#[command(next_help_heading = "Load")]
pub struct LimitArgs {
    /// Fail if p99 is longer, such as 200ms
    #[arg(long, value_name = "DURATION", value_parser = millis)]
    max_p99: Option<Duration>,
    /// Fail if more requests fail, such as 0.01 or 1%
    #[arg(long, value_name = "RATE", value_parser = share)]
    max_error_rate: Option<f64>,
    /// Fail below this load grade
    #[arg(long, value_name = "GRADE", value_enum, ignore_case = true)]
    min_grade: Option<Grade>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Shape {
    Ramp,
    Soak,
    Spike,
    Custom,
}

impl LimitArgs {
    pub fn limits(&self) -> LoadLimits {
        LoadLimits { p99: self.max_p99, error_rate: self.max_error_rate, grade: self.min_grade }
    }
}

impl LoadArgs {
    pub fn are_given(&self) -> bool {
        *self != Self::default()
    }

    /// The pattern files.
    pub fn files(&self) -> Vec<PathBuf> {
        self.patterns.iter().filter(|name| Builtin::named(name).is_none()).map(PathBuf::from).collect()
    }

    pub(super) fn take_original_defaults(&mut self, grade: Grade) {
        self.limits.min_grade.get_or_insert(grade);
        if self.patterns.is_empty() {
            self.patterns.push(Builtin::ExploreThenAct.pattern().name);
        }
    }

    /// As in mcp-load-test, a file's profile beats the flags.
    pub(super) fn overruled_by(&self, file: &Config) -> Option<&'static str> {
        let shapes = self.profile.is_some() || self.duration.is_some() || self.max_concurrency.is_some();
        (file.profile.is_some() && shapes)
            .then_some("the file's `profile` is used, not --profile, --duration or --max-concurrency")
    }

    pub fn brief(&self) -> Result<Settings, CliError> {
        self.resolve(Config::default(), BRIEF)
    }

    pub(super) fn settings(&self, file: Config) -> Result<Settings, CliError> {
        self.resolve(file, FULL)
    }

    fn resolve(&self, file: Config, (length, peak): (Duration, usize)) -> Result<Settings, CliError> {
        let cap = file.profile.as_ref().map(Profile::peak).or(self.max_concurrency);
        let mut profile = match file.profile {
            Some(profile) => profile,
            None => self.profile(self.duration.unwrap_or(length), self.max_concurrency.unwrap_or(peak))?,
        };
        if let Some(rate) = self.rate {
            profile = Profile::soak(profile.peak(), Duration::ZERO, profile.length());
            profile.title = format!("{rate} requests a second");
        }
        Ok(Settings {
            patterns: if file.patterns.is_empty() { self.named_patterns()? } else { file.patterns },
            profile,
            rate: self.rate.map(|per_second| Rate { per_second, most_sessions: cap.unwrap_or(SESSIONS_FOR_A_RATE) }),
            processes: self.processes.unwrap_or(1),
            think_time: self.think_time,
            thresholds: file.thresholds,
            allows_remote: self.allow_remote,
        })
    }

    fn profile(&self, length: Duration, peak: usize) -> Result<Profile, CliError> {
        if self.min_concurrency.is_some_and(|low| low > peak) {
            return Err(usage("--min-concurrency is above --max-concurrency"));
        }
        let low = |usual: usize| self.min_concurrency.unwrap_or(usual.max(1));
        let profile = match (self.profile, self.curve.is_empty()) {
            (None | Some(Shape::Ramp), true) => {
                Profile::ramp(low(1), peak, [0, 6, 3, 1].map(|tenths| length * tenths / 10))
            }
            (Some(Shape::Soak), true) => Profile::soak(peak, Duration::ZERO, length),
            (Some(Shape::Spike), true) => {
                let period = length / (2 * SPIKES as u32 + 1);
                Profile::spike(low(peak / 4), peak, SPIKES, period, period).lasting(length)
            }
            (None | Some(Shape::Custom), false) => {
                let curve = Profile::curve(self.curve.clone(), Duration::ZERO);
                let length = self.duration.unwrap_or(curve.length());
                curve.lasting(length).capped(self.max_concurrency.unwrap_or(MOST_SESSIONS))
            }
            (Some(Shape::Custom), true) => {
                return Err(usage("--profile custom needs --curve, such as 0s:1,10s:40,30s:5"));
            }
            (Some(_), false) => return Err(usage("--curve goes with --profile custom")),
        };
        profile.checked().map_err(usage)
    }

    fn named_patterns(&self) -> Result<Vec<Pattern>, CliError> {
        let named = |name: &String| match Builtin::named(name) {
            Some(builtin) => Ok(vec![builtin.pattern()]),
            None if Path::new(name).exists() => Some(read_config(Path::new(name))?.patterns)
                .filter(|patterns| !patterns.is_empty())
                .ok_or(usage(format!("{name} has no patterns"))),
            None => Err(usage(format!("`{name}` is no file, and none of {}", Builtin::names().join(", ")))),
        };
        Ok(self.patterns.iter().map(named).collect::<Result<Vec<_>, _>>()?.concat())
    }
}

pub fn read_config(path: &Path) -> Result<Config, CliError> {
    let document = Document::read(path).map_err(usage)?;
    let mut warnings = Vec::new();
    let config = Config::of(&document, &mut warnings);
    warnings.iter().for_each(warn);
    config.map_err(usage)
}

fn sessions() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MOST_SESSIONS as u64)
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.trim_end_matches("/s").parse().ok().filter(|rate| (0.001..=1e6).contains(rate));
    rate.ok_or("give requests a second, above 0 and up to a million")
}

/// A duration that may be zero, and whose bare number is milliseconds.
fn millis(text: &str) -> Result<Duration, String> {
    match text.trim_end_matches("ms").trim_end_matches('s').parse::<f64>() {
        Ok(0.0) => Ok(Duration::ZERO),
        _ => duration(&text.parse::<f64>().map_or(text.to_owned(), |millis| (millis / 1000.0).to_string())),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share =
        number.trim().parse::<f64>().ok().map(|number| number / scale).filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("give a share from 0 to 1, or a percentage such as 5%")
}

fn point(text: &str) -> Result<(Duration, usize), String> {
    let (time, sessions) = text.trim().split_once(':').ok_or("give TIME:SESSIONS, such as 10s:40")?;
    let time = if time.trim_end_matches(['m', 's']) == "0" { Duration::ZERO } else { duration(time)? };
    Ok((time, sessions.trim().parse().map_err(|_| format!("`{sessions}` is not a number of sessions"))?))
}
