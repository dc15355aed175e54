//! Finding the most of a change that an engine will play with.
//!
//! It may rightly give up when hours pass in a tick, or without an asset. Excusing that whole run would
//! hide what the rest of the change does, such as a time budget behind a watchdog.

use std::collections::VecDeque;
use std::time::Duration;

use driftless::protocol::Clock;

use super::digests::{Played, compare_all};
use super::runner::Followed;
use crate::compare::Match;
use crate::error::Result;
use crate::model::mode::Mode;
use crate::run::environment::Setting;
use crate::run::{Change, ModeSpec, Side};

/// In nanoseconds. The search for a stride starts here.
const MIN_STRIDE: u64 = 1000;
/// So many halvings come within 5% of the longest stride.
const STRIDE_RUNS: usize = 9;
/// Settings that are not told apart after so many runs count as refused.
const MAX_SPLITTING_RUNS: usize = 64;

pub struct Split {
    pub tolerated: Vec<Setting>,
    pub refused: Vec<Setting>,
}

/// What to play in place of a run that gave up on this case, and words for what that leaves out.
pub(super) fn gentler(
    baseline: &Side,
    spec: &ModeSpec,
    played: &Played,
    has_hung: bool,
) -> Result<Option<(ModeSpec, Vec<String>)>> {
    if let (Change::Settings(all, _), Some(adapter)) = (&spec.change, baseline.adapter()) {
        let everyday = Vec::from_iter(all.iter().filter(|it| it.is_everyday()).cloned());
        let abroad = baseline.with(spec.with_settings(&everyday));
        if compare_all(baseline, &abroad, &[played])?
            .iter()
            .any(Followed::is_fault)
        {
            return Ok(Some((abroad.spec, Vec::new())));
        }
        let Split { tolerated, refused } = split(baseline, &[played], spec)?;
        let refused = refused
            .iter()
            .map(|it| it.describe(&adapter.workspace.root));
        return Ok(Some((spec.with_settings(&tolerated), refused.collect())));
    }
    // Each further hang would take the whole time limit.
    let (Some(Clock::Racing(stride)), false) =
        (spec.variations().and_then(|it| it.clock), has_hung)
    else {
        return Ok(None);
    };
    let racing = |stride| Mode::Clock.by(Change::vary(|it| it.clock = Some(Clock::Racing(stride))));
    let longest = longest(stride, |it| is_refused(baseline, &[played], racing(it)))?;
    let refused = format!(
        "with a clock that gains over {:.0?} at each reading",
        Duration::from_nanos(longest)
    );
    Ok(Some((racing(longest), vec![refused])))
}

/// Bisects on the scale of ratios, since a limit may be a millisecond or an hour.
fn longest(mut refused: u64, is_refused: impl Fn(u64) -> Result<bool>) -> Result<u64> {
    let mut tolerated = MIN_STRIDE;
    for _ in 0..STRIDE_RUNS {
        let middle = (tolerated as f64 * refused as f64).sqrt() as u64;
        match is_refused(middle)? {
            true => refused = middle,
            false => tolerated = middle,
        }
    }
    Ok(tolerated)
}

/// Halves the settings wherever the engine gives up. Both lists keep their order.
pub fn split(baseline: &Side, played: &[&Played], spec: &ModeSpec) -> Result<Split> {
    let all = spec.settings();
    let is_refused = |part: &[_]| is_refused(baseline, played, spec.with_settings(part));
    let (mut open, mut is_tolerated) = (VecDeque::new(), vec![false; all.len()]);
    open.extend(Some(0..all.len()).filter(|it| !it.is_empty()));
    for _ in 0..MAX_SPLITTING_RUNS {
        let Some(part) = open.pop_front() else { break };
        if !is_refused(&all[part.clone()])? {
            is_tolerated[part].fill(true);
        } else if part.len() > 1 {
            let middle = part.start.midpoint(part.end);
            open.extend([part.start..middle, middle..part.end]);
        }
    }
    let those = |wanted| {
        let own = all.iter().zip(&is_tolerated).filter(|it| *it.1 == wanted);
        own.map(|it| it.0.clone()).collect()
    };
    let (tolerated, refused) = (those(true), those(false));
    Ok(Split { tolerated, refused })
}

fn is_refused(baseline: &Side, played: &[&Played], spec: ModeSpec) -> Result<bool> {
    let all = compare_all(baseline, &baseline.with(spec), played)?;
    Ok(all.iter().any(|it| matches!(it, Match::Unplayable(_))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stride_comes_close_to_any_watchdog() {
        for limit in [16_000_000, 10_000_000_000, 3_600_000_000_000] {
            let found = longest(90_000_000_000_000, |it| Ok(it >= limit)).unwrap();
            assert!(
                (limit / 100 * 95..limit).contains(&found),
                "{found} for {limit}"
            );
        }
    }
}
