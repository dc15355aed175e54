//! Differences that the user has accepted.

use super::retry::{self, Retry};
use super::states;
use crate::compare::{Divergence, How, Match};
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::mode::Mode;
use crate::model::scenario::Case;
use crate::run::Side;

/// The entries of `accept` that cover this side of this case.
pub fn entries(side: &Side, case: &Case) -> Vec<Accept> {
    let covers = |it: &&Accept| it.covers(&case.script.simulation, &side.run());
    side.limits
        .accepted
        .iter()
        .filter(covers)
        .cloned()
        .collect()
}

/// What a divergence comes to. If it is in accepted fields, the rest of the run is compared by
/// its states.
pub(super) fn judge(
    baseline: &Side,
    side: &Side,
    case: &Case,
    divergence: Divergence,
) -> Result<Match> {
    let (whole, fields): (Vec<_>, Vec<_>) = entries(side, case)
        .into_iter()
        .partition(|it| it.field.is_none());
    if !whole.is_empty() {
        return Ok(Match::Accepted(whole));
    }
    if matches!(divergence.how, How::Digest(_)) && !fields.is_empty() {
        // Time is no limit here, since giving up is a false alarm.
        let retry = match side.mode() {
            Mode::Scheduling => Retry::RACE,
            _ => Retry::times(1),
        };
        let attempt = |nth| {
            let found =
                states::recheck(baseline, &retry::racing(side, nth), case, divergence.tick)?;
            Ok(matches!(found, Match::Diverged(_) | Match::Accepted(_)).then_some(found))
        };
        if let Some(found) = retry.until_shown(attempt)? {
            return Ok(found);
        }
    }
    Ok(Match::Diverged(divergence))
}
