//! Telling whether a smaller script still shows a fault: the same kind, on the same pair of runs.

use std::time::{Duration, Instant};

use driftless::protocol::Script;
use driftless_core::compare::{Divergence, How};
use driftless_core::error::Result;
use driftless_core::faults::{self, Fault, Kind};
use driftless_core::model::mode::Mode;
use driftless_core::model::scenario::Case;
use driftless_core::passes::digests::{self, Played};
use driftless_core::passes::retry::Retry;
use driftless_core::run::{ModeSpec, Side};

use super::shrink::{MANY_TICKS, shrink};

/// How often a fault is played to measure how often it shows.
pub(super) const SAMPLES: u64 = 10;
/// A hang is confirmed with the full time limit, but sought with this one.
const SHORT_TIMEOUT: Duration = Duration::from_millis(500);
const SLOW_RUN: Duration = Duration::from_millis(300);

/// The pair of runs on which a smaller scenario must show the fault.
pub(super) struct Target<'a> {
    pub(super) baseline: &'a Side,
    /// None if it is the baseline that fails.
    pub(super) side: Option<Side>,
    pub(super) fault: &'a Fault,
    /// Whether the fault comes from what the run itself leaves behind, which must then stay.
    needs_traces: bool,
    /// Whether one run takes so long that measuring how often the fault shows would outlast the shrinking.
    is_slow: bool,
}

impl<'a> Target<'a> {
    pub(super) fn new(baseline: &'a Side, fault: &'a Fault, played: &Played) -> Self {
        let is_baseline =
            played.record.ended.end.is_failure() && fault.sides[0].run() == baseline.run();
        let side = match &fault.kind {
            Kind::Failure(_) if is_baseline => None,
            _ if !fault.baseline_repeats => Some(baseline.with(ModeSpec::REPEATED)),
            _ => Some(fault.sides[0].clone()),
        };
        let needs_traces = matches!(fault.sides[0].mode(), Mode::Leftovers | Mode::FloatControl)
            && leaves_traces(played);
        Self {
            baseline,
            side,
            fault,
            needs_traces,
            is_slow: played.took > SLOW_RUN,
        }
    }

    /// Makes `best` smaller. For a fault that shows only sometimes, it says how often that does.
    pub(super) fn shrink(
        &self,
        best: &mut Script,
        deadline: Option<Instant>,
    ) -> Result<Option<u64>> {
        let repeats = self.fault.baseline_repeats;
        let samples =
            if self.fault.is_hang() || (best.ticks > MANY_TICKS || self.is_slow) && repeats {
                1
            } else {
                SAMPLES
            };
        let shown = self.rate(best, samples)?;
        let is_steady = shown == samples && repeats;
        let tries = if is_steady {
            1
        } else {
            (3 * samples / shown.max(1)).min(12)
        };
        shrink(best, &mut |script| {
            Retry::times(tries)
                .until(deadline)
                .until_shown(|_| self.shows(script))
        })?;
        (!is_steady)
            .then(|| self.rate(best, 2 * SAMPLES))
            .transpose()
    }

    /// The tick at which the script shows the fault, in one try.
    fn shows(&self, script: &Script) -> Result<Option<u64>> {
        let case = Case::unsaved(String::new(), script.clone());
        let most = if self.fault.is_hang() {
            SHORT_TIMEOUT
        } else {
            Duration::MAX
        };
        let hurried = |side: &Side| side.clone().with_timeout(|it| it.min(most));
        let played = digests::pair(
            &hurried(self.baseline),
            self.side.as_ref().map(hurried).as_slice(),
            &case,
        )?;
        if self.needs_traces && !leaves_traces(&played) {
            return Ok(None);
        }
        let ended = &played.record.ended;
        let own = Divergence {
            tick: ended.tick,
            how: How::Ending(ended.end.clone()),
        };
        let (side, divergence) = match (&self.side, played.divergences().next()) {
            (None, _) if ended.end.is_failure() => (self.baseline, &own),
            (Some(_), Some(diverged)) if !ended.end.is_failure() => diverged,
            _ => return Ok(None),
        };
        let found = faults::locate(self.baseline, side, divergence, &played)?;
        let same = found
            .signature()
            .symptom
            .resembles(&self.fault.signature().symptom);
        Ok(same.then_some(found.tick))
    }

    fn rate(&self, script: &Script, samples: u64) -> Result<u64> {
        let ticks = Retry::times(samples).all(|| self.shows(script))?;
        Ok(ticks.iter().flatten().count() as u64)
    }
}

fn leaves_traces(Played { uses, written, .. }: &Played) -> bool {
    written.get().is_some() || uses.float_control.is_some()
}
