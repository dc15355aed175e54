//! The replay beside a player's session, which has only some ticks' states.

use driftless::state::State;

use super::states::{self, NoFields, Pair};
use crate::compare;
use crate::error::Result;
use crate::model::scenario::Case;
use crate::model::scenario::session::Witness;
use crate::run::Side;

/// A difference may have gone again by a later tick, so a few are tried.
const TRIES: usize = 4;

fn state(side: &Side, case: &Case, tick: u64) -> Result<Option<State>> {
    if let Some(witness) = side.witness() {
        return Ok(witness.state(tick));
    }
    states::at(side, case, tick)
}

/// The fields of the first state that the player kept from `tick` on.
pub fn fields(
    baseline: &Side,
    witness: &Witness,
    case: &Case,
    tick: u64,
) -> Result<Result<Pair, NoFields>> {
    let is_shared = |kept: &u64| {
        baseline
            .witness()
            .is_none_or(|it| it.state_ticks(*kept).next() == Some(*kept))
    };
    for kept in witness.state_ticks(tick).filter(is_shared).take(TRIES) {
        let (Some(mut expected), Some(mut actual)) =
            (state(baseline, case, kept)?, witness.state(kept))
        else {
            continue;
        };
        let (differences, unlisted) = compare::listed_differences(&expected, &actual);
        let is_large = compare::is_large(&actual);
        if is_large {
            compare::thin(&mut expected);
            compare::thin(&mut actual);
        }
        if !differences.is_empty() {
            let shown_at = (kept > tick).then_some(kept);
            return Ok(Ok(Pair {
                tick,
                shown_at,
                before: None,
                expected,
                actual,
                differences,
                unlisted,
                plot: None,
                is_large,
            }));
        }
    }
    Ok(Err(NoFields::NotKept))
}

/// Whether the state has gained or renamed fields since the session was played, so that its digests
/// cannot match. They first differ at `tick`, which is late if only a later unit has the new field.
pub(super) fn has_other_layout(
    baseline: &Side,
    witness: &Witness,
    case: &Case,
    tick: u64,
) -> Result<bool> {
    let kept = witness.state_ticks(tick).next();
    let kept = kept.and_then(|tick| Some((tick, witness.state(tick)?)));
    let Some((tick, then)) = kept.filter(|_| baseline.adapter().is_some()) else {
        return Ok(false);
    };
    let renames = states::renames(baseline, case);
    let is_only_layout =
        |now: State| now != then && compare::layout_differences(&then, &now, &renames).is_empty();
    Ok(state(baseline, case, tick)?.is_some_and(is_only_layout))
}
