//! Options that several commands take.

use std::time::Duration;

use driftless_core::check::Options;
use driftless_core::model::mode::Mode;
use driftless_core::model::run::HOST;

#[derive(clap::Args)]
pub(super) struct LimitArgs {
    /// How long a run may go without progress, as in 30, 0.5, 90s or 2m
    #[arg(long, value_name = "TIME", default_value = "30", value_parser = duration)]
    timeout: Duration,
    /// How much memory a run may hold
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    memory: u64,
    /// Report each finding without looking for its cause and its line
    #[arg(long)]
    no_diagnosis: bool,
}

#[derive(clap::Args)]
pub(super) struct PlayArgs {
    /// Use this platform, not all; repeat it for more
    #[arg(long = "platform", value_name = "NAME", value_delimiter = ',')]
    platforms: Vec<String>,
    /// Make this self-check, not all; repeat it for more. `repeated` and `peer` are always made
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',')]
    modes: Vec<Mode>,
    #[command(flatten)]
    limits: LimitArgs,
}

impl LimitArgs {
    /// For `host` alone, without the optional self-checks.
    pub(super) fn on_host(&self) -> Options {
        Options {
            platforms: vec![HOST.to_owned()],
            modes: vec![Mode::Repeated],
            timeout: self.timeout,
            memory_mib: self.memory,
            diagnoses: !self.no_diagnosis,
        }
    }
}

impl PlayArgs {
    pub(super) fn options(&self) -> Options {
        Options {
            platforms: self.platforms.clone(),
            modes: self.modes.clone(),
            ..self.limits.on_host()
        }
    }
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [
        ("ms", 0.001),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
        ("", 1.0),
    ];
    let seconds = |(unit, seconds): (&str, f64)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds)
    };
    (units.into_iter().find_map(seconds))
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|time| !time.is_zero())
        .ok_or("a time is a positive number of seconds, or has a unit: 500ms, 90s, 5m, 1h")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_seconds_unless_it_has_a_unit() {
        let millis = |text| duration(text).map(|time| time.as_millis()).ok();
        assert_eq!(
            ["2", "0.5", "250ms", "5m"].map(millis),
            [2000, 500, 250, 300_000].map(Some)
        );
        assert_eq!(["0", "-1", "soon", "inf"].map(millis), [None; 4]);
    }
}
