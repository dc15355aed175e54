//! Differences that the user has accepted.

use super::digests::Compared;
use super::states::{self, Recheck};
use super::{Checker, Options, tries};
use crate::compare::{Divergence, How};
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::comparison::{Comparison, GapKind, Reason};
use crate::model::mode::Mode;
use crate::model::platform::Platform;
use crate::model::results::Results;
use crate::model::scenario::Case;
use crate::run::{Limits, ModeSpec, Side};

/// The entries of `accept` that cover this side of this case.
pub(crate) fn entries(side: &Side, case: &Case, limits: &Limits) -> Vec<Accept> {
    let covers = |it: &&Accept| it.covers(&case.script.simulation, &side.run());
    limits.accepted.iter().filter(covers).cloned().collect()
}

/// What a divergence comes to. If it is in accepted fields, the rest of the run is compared by
/// its states.
pub(super) fn judge(
    baseline: &Side,
    side: &Side,
    case: &Case,
    divergence: Divergence,
    limits: &Limits,
) -> Result<Compared> {
    let (whole, fields): (Vec<_>, Vec<_>) = entries(side, case, limits)
        .into_iter()
        .partition(|it| it.field.is_none());
    if !whole.is_empty() {
        return Ok(Compared::Accepted(whole));
    }
    if matches!(divergence.how, How::Digest(_)) && !fields.is_empty() {
        // A race may take many runs to show again. Time is no limit here, since giving up is a false alarm.
        let is_race = side.mode() == Mode::Scheduling;
        for nth in 0..if is_race { tries::RACE_TRIES } else { 1 } {
            // The schedule that showed it may have done so by a rare chance.
            let side = match nth % 2 {
                0 => side.clone(),
                _ => side.with(ModeSpec::Scheduling(nth)),
            };
            match states::recheck(baseline, &side, case, divergence.tick, limits)? {
                Recheck::Diverged(later) => return Ok(Compared::Diverged(later)),
                Recheck::Excused(used) if !used.is_empty() => return Ok(Compared::Accepted(used)),
                Recheck::Excused(_) | Recheck::Agreed => {}
            }
        }
    }
    Ok(Compared::Diverged(divergence))
}

impl Checker<'_> {
    /// Adds a gap for each entry that matched nothing, although all that it could match was played.
    pub(crate) fn with_unused_accepts(
        &self,
        results: Results,
        options: &Options,
    ) -> Result<Results> {
        let platforms = Platform::load_all(&self.workspace.root)?;
        let is_unused = |accept: &&Accept| {
            !results.accepted.contains(accept)
                && self.was_played_in_full(&accept.simulation, &results)
                && accept
                    .mode
                    .is_none_or(|it| was_mode_tried(it, options, &results))
                && accept
                    .platform
                    .as_ref()
                    .is_none_or(|it| was_platform_tried(it, &platforms, &results))
        };
        let gap = |accept: &Accept| {
            let message = format!(
                "golden/Cargo.toml accepts what no run shows ({accept}); correct that entry, or remove it"
            );
            Comparison::absent(Reason::gap(GapKind::UnusedAccept, message))
        };
        let gaps = Vec::from_iter(self.limits.accepted.iter().filter(is_unused).map(gap));
        Ok(results.and(gaps))
    }

    /// Whether every scenario of the simulation was played, with no finding to cut one short.
    fn was_played_in_full(&self, simulation: &str, results: &Results) -> bool {
        let was_played = |name| results.scenarios.iter().any(|it| it.scenario.name == name);
        let mut own = self
            .neighbours
            .iter()
            .filter(|it| it.simulation() == simulation);
        own.all(|it| was_played(it.name.as_str()))
            && results
                .findings
                .iter()
                .all(|it| it.simulation != simulation)
    }
}

fn was_mode_tried(mode: Mode, options: &Options, results: &Results) -> bool {
    let is_unsupported =
        |it: &Comparison| it.other.mode == mode && it.reason() == Some(&Reason::Unsupported);
    (options.modes.is_empty() || options.modes.contains(&mode))
        && !results.comparisons.iter().any(is_unsupported)
}

/// A name that no platform has counts as tried, so that a misspelling is reported.
fn was_platform_tried(name: &str, platforms: &[Platform], results: &Results) -> bool {
    let has_run = |it: &Comparison| it.other.platform == name && it.has_run();
    results.comparisons.iter().any(has_run) || platforms.iter().all(|it| it.name != name)
}
