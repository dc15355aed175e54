//! Differences that the user has accepted.

use super::digests::Compared;
use super::states::{self, Recheck};
use super::tries;
use crate::compare::{Divergence, How};
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::mode::Mode;
use crate::model::scenario::Case;
use crate::run::{Limits, ModeSpec, Side};

/// The entries of `accept` that cover this side of this case.
pub fn entries(side: &Side, case: &Case, limits: &Limits) -> Vec<Accept> {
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
