//! Options that several commands take.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::mode::Mode;
use crate::model::platform::HOST;
use crate::plan::{Extras, Lab, LabOptions, Selection};
use crate::project::git::Revision;
use crate::report::outcome::Outcome;
use crate::run::Side;
use crate::run::revisions::Revisions;

#[derive(clap::Args)]
pub(super) struct RunArgs {
    /// How long a run may go without progress, as in 30, 0.5, 90s or 2m
    #[arg(long, value_name = "TIME", default_value = "30", value_parser = duration)]
    timeout: Duration,
    /// How much memory a run may hold
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    memory: u64,
}

#[derive(clap::Args)]
pub(super) struct LabArgs {
    /// Use this platform, not all; repeat it for more
    #[arg(long = "platform", value_name = "NAME", value_delimiter = ',')]
    pub(super) platforms: Vec<String>,
    /// Make this self-check, not all; repeat it for more. `repeated` is always made
    #[arg(long = "mode", value_name = "MODE", value_delimiter = ',')]
    modes: Vec<Mode>,
    #[command(flatten)]
    run: RunArgs,
}

impl RunArgs {
    /// For `host` alone, without the optional self-checks.
    pub(super) fn on_host(&self) -> LabOptions {
        LabOptions {
            platforms: vec![HOST.to_owned()],
            modes: vec![Mode::Repeated],
            timeout: self.timeout,
            memory_mib: self.memory,
        }
    }
}

impl LabArgs {
    pub(super) fn options(&self) -> LabOptions {
        LabOptions {
            platforms: self.platforms.clone(),
            modes: self.modes.clone(),
            ..self.run.on_host()
        }
    }
}

/// The side of `--against`, if it was given. It must have a simulation that was asked for.
pub(super) fn extras(
    lab: &Lab<'_>,
    (selection, simulations): (&Selection, &[String]),
    (revisions, against): (&Revisions, Option<Revision>),
    outcome: &mut Outcome,
) -> Result<Extras> {
    let mut extras = Extras {
        sides: Vec::new(),
        neighbours: selection.pinned.clone(),
    };
    let Some(revision) = against else {
        return Ok(extras);
    };
    let (old, label) = (revisions.adapter(&revision, lab)?, revision.label);
    let (shared, new): (Vec<_>, Vec<_>) = lab
        .offers()
        .iter()
        .partition(|offer| old.offer(&offer.name).is_some());
    let named = selection.named.iter().map(|each| each.simulation());
    let chosen: Vec<_> = named
        .chain(simulations.iter().map(String::as_str))
        .collect();
    let wanted = |name: &str| chosen.is_empty() || chosen.contains(&name);
    if !shared.iter().any(|offer| wanted(&offer.name)) {
        return Err(Error::Unable(format!(
            "{label} has none of the simulations to compare"
        )));
    }
    for offer in new {
        outcome.note(format!(
            "{} is new since {label}, so it is not compared with it",
            offer.name
        ));
    }
    extras.sides.push(Side::plain(&old));
    outcome.revisions.push(label);
    Ok(extras)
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
