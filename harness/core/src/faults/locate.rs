//! From one side's divergence to its fault, with the exact tick and the fields.

use super::{Fault, Kind};
use crate::compare::{Divergence, How};
use crate::error::Result;
use crate::model::finding::Field;
use crate::model::mode::Mode;
use crate::model::run::{End, Ended};
use crate::model::scenario::truncated;
use crate::passes::digests::{self, Played};
use crate::passes::states;
use crate::run::Side;

/// Up to this tick, every length of a fast-forward is tried.
const EVERY_SKIP_TICKS: u64 = 2048;
/// Up to this tick, the length is bisected.
const MAX_BISECTED_TICK: u64 = 2_000_000;

/// The fault of one side. Finding its fields takes further runs.
pub fn locate(
    baseline: &Side,
    side: &Side,
    divergence: &Divergence,
    played: &Played,
) -> Result<Fault> {
    let tick = divergence.tick;
    let kind = match &divergence.how {
        How::Digest(_) => return drift(baseline, side, tick, played),
        &How::Checkpoints { earliest } => Kind::Interval { earliest },
        How::Ending(End::Failed(failure)) => Kind::Failure(failure.clone()),
        How::Ending(end) => Kind::Rejection(rejection(side, end, tick, &played.record.ended)),
    };
    Ok(Fault::new(side, tick, kind))
}

/// What the side and the baseline did at `tick`, where only one of them rejects the scenario.
fn rejection(side: &Side, end: &End, tick: u64, baseline: &Ended) -> Field {
    let show = |end: &End| match end {
        End::Rejected(_, message) => format!("rejected ({message})"),
        _ => "accepted".to_owned(),
    };
    let ours = match baseline.tick == tick {
        true => show(&baseline.end),
        false => show(&End::Complete),
    };
    match side.revision() {
        Some(_) => Field::rejection(show(end), ours),
        None => Field::rejection(ours, show(end)),
    }
}

fn drift(baseline: &Side, side: &Side, seen_at: u64, played: &Played) -> Result<Fault> {
    // A skip reports only the tick where it lands.
    let tick = match side.mode() {
        Mode::FastForward => first_wrong_skip(baseline, side, played, seen_at)?,
        _ => seen_at,
    };
    let case = &played.case;
    let shortened = (tick < seen_at).then(|| case.with(truncated(&case.script, tick)));
    let case = shortened.as_ref().unwrap_or(case);
    let pair = states::fields(baseline, side, (case, played), tick)?;
    let tick = pair.as_ref().map_or(tick, |pair| pair.tick);
    Ok(Fault::new(side, tick, Kind::Drift(pair.map(Box::new))))
}

/// The least tick at which a fast-forward that ends there is wrong.
fn first_wrong_skip(baseline: &Side, side: &Side, played: &Played, tick: u64) -> Result<u64> {
    let sides = std::slice::from_ref(side);
    let ending_at = |tick| played.case.with(truncated(&played.case.script, tick));
    let diverges = |played: &Played| played.divergences().next().is_some();
    let shorter: Vec<_> = (1..tick.min(EVERY_SKIP_TICKS)).map(ending_at).collect();
    let (tried, _) = digests::play(baseline, sides, &shorter)?;
    if let Some(first) = tried.iter().find(|played| diverges(played)) {
        return Ok(first.case.script.ticks);
    }
    let (mut right, mut wrong) = (shorter.len() as u64, tick);
    while right + 1 < wrong && tick <= MAX_BISECTED_TICK {
        let middle = right.midpoint(wrong);
        match diverges(&digests::pair(baseline, sides, &ending_at(middle))?) {
            true => wrong = middle,
            false => right = middle,
        }
    }
    Ok(wrong)
}
