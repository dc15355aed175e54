//! Divergences that are no drift: a new layout, what a release cannot play or load, an engine that
//! refuses a varied clock or environment, and accepted fields.

use driftless::protocol::Clock;

use super::states;
use super::{accepted, observed, session};
use crate::compare::{Divergence, How, Match};
use crate::error::Result;
use crate::model::finding::Cause;
use crate::model::mode::Mode;
use crate::model::run::End;
use crate::model::scenario::Case;
use crate::run::environment::Setting;
use crate::run::{Change, ModeSpec, Player, Side};

/// What a divergence in the first pass comes to. Finding out may take further runs.
pub(super) fn weigh(
    baseline: &Side,
    side: &Side,
    case: &Case,
    divergence: Divergence,
) -> Result<Match> {
    if side.mode() == Mode::Plain && side.revision() != baseline.revision() {
        return other_revision(baseline, side, case, divergence);
    }
    if side.run().saved_by.is_some() {
        return old_save(side, case, divergence);
    }
    match (&divergence.how, side.witness()) {
        (How::Ending(end), _) if may_give_up(&side.spec, end) => Ok(Match::Unplayable(end.clone())),
        (How::Digest(_), _) if is_led_astray(side, case)? => Ok(Match::Unplayable(End::Complete)),
        (How::Digest(_), Some(witness))
            if session::has_other_layout(baseline, witness, case, divergence.tick)? =>
        {
            Ok(Match::Unplayable(End::Complete))
        }
        _ => accepted::judge(baseline, side, case, divergence),
    }
}

fn other_revision(
    baseline: &Side,
    side: &Side,
    case: &Case,
    mut divergence: Divergence,
) -> Result<Match> {
    if let How::Digest(_) = divergence.how {
        match states::recheck(baseline, side, case, divergence.tick)? {
            Match::Diverged(later) => divergence = later,
            found @ (Match::Layout(_) | Match::Rejected) => return Ok(found),
            // No layout explains the first pass, so its drift stands.
            _ => {}
        }
    }
    // A release may fail, or be unable to read the scenario. But if one of its rules refused an
    // input that now passes, that rule has changed.
    let cannot_play = |end: &End| match end {
        End::Complete => false,
        End::Rejected(path, _) => !path.is_empty(),
        End::Failed(_) => true,
    };
    Ok(match (&divergence.how, &side.player) {
        (How::Ending(end), Player::Release { .. }) if cannot_play(end) => {
            Match::Unplayable(end.clone())
        }
        _ => Match::Diverged(divergence),
    })
}

/// Whether a made-up value of a variable has sent it to a folder that is not there. That is a broken
/// installation, and not another player's.
fn is_led_astray(side: &Side, case: &Case) -> Result<bool> {
    let (Change::Settings(all, _), Some(adapter)) = (&side.spec.change, side.adapter()) else {
        return Ok(false);
    };
    let values = all.iter().filter_map(|it| it.variable()?.1.as_ref());
    let folders = values.map(|it| adapter.engine.root.join(it));
    let folders = Vec::from_iter(folders.filter(|it| !it.exists()));
    // Beside other changes, it may differ for one of those. Taking them apart will tell.
    Ok(!folders.is_empty() && observed::looks_in(side, case, &folders)?)
}

/// A watchdog rightly fires when hours pass in a tick, and some waits cannot follow a varied clock. An
/// engine may refuse to play without an asset, or with a made-up value, but not in a real locale.
fn may_give_up(spec: &ModeSpec, end: &End) -> bool {
    if let Change::Settings(all, _) = &spec.change {
        return *end != End::Complete && !all.iter().all(Setting::is_everyday);
    }
    match spec.variations().and_then(|it| it.clock) {
        Some(Clock::Racing(_)) => *end != End::Complete,
        Some(_) => end.failure().is_some_and(|it| it.cause == Cause::Timeout),
        _ => false,
    }
}

/// Judges a run from a release's save that differs from the unbroken run. It may refuse the save
/// under a raised version, and it may lack what the release did not save either.
fn old_save(side: &Side, case: &Case, divergence: Divergence) -> Result<Match> {
    let (Some(loader), Some(saver)) = (side.adapter(), side.saver()) else {
        return Ok(Match::Diverged(divergence));
    };
    let [now, then] = [loader, saver].map(|it| {
        it.offer(&case.script.simulation)
            .map(|offer| offer.save_version)
    });
    Ok(match &divergence.how {
        How::Ending(end) if now > then && end.failure().is_some_and(|it| it.is_refused_save) => {
            Match::Unplayable(end.clone())
        }
        How::Digest(_) => {
            let release = Side::live(saver, side.spec.clone());
            match states::recheck(side, &release, case, divergence.tick)? {
                Match::Same(agreement) | Match::Layout(agreement) => Match::Layout(agreement),
                _ => Match::Diverged(divergence),
            }
        }
        _ => Match::Diverged(divergence),
    })
}
