//! Which drifts of a case only follow from another, and so get no finding of their own.

use crate::model::mode::Mode;
use crate::model::run::Run;

/// Where one run's drift begins.
pub(super) struct Onset {
    pub(super) run: Run,
    pub(super) tick: u64,
    /// Before `tick` for a session with gaps, which shows a difference only at its next digest.
    pub(super) earliest: u64,
}

/// The drift that `onset` follows from, if any. `all` has the likeliest origin first.
pub(super) fn masker<'a>(
    onset: &Onset,
    all: &'a [Onset],
    baseline_repeats: bool,
) -> Option<&'a Onset> {
    let Onset { run, tick, .. } = onset;
    // If the baseline itself is arbitrary, every other run may differ from it anywhere.
    let is_by_chance = |it: &&Onset| !baseline_repeats || it.run.mode.row().is_arbitrary;
    if let Some(by) = all.iter().find(is_by_chance) {
        let stands = *tick == by.tick && run.revision == by.run.revision;
        return (!stands).then_some(by);
    }
    let masks = |by: &&Onset| match (run.mode, by.run.mode) {
        (Mode::Session, Mode::Session) => false,
        (Mode::Session, _) => (onset.earliest..*tick).contains(&by.tick),
        (Mode::Resumed, Mode::Restored) => true,
        // They save too, and what that changes shows in `autosaved` only after the next step.
        (Mode::Restored, Mode::Autosaved) => by.tick <= tick + 1,
        (Mode::Resumed, Mode::Plain) => {
            let platform = &by.run.platform;
            by.run.revision.is_none()
                && (run.platform == *platform || run.saved_on.as_ref() == Some(platform))
        }
        (Mode::Resumed, _) => false,
        // A static may show in both of these modes.
        (Mode::Interleaved, Mode::Reused) | (Mode::Reused, Mode::Interleaved) => by.tick < *tick,
        // The tries of one mode make one finding.
        (own, other) => own == other && own.is_self_check() && by.tick < *tick,
    };
    let by = all.iter().find(masks)?;
    // What lies in a session's gap may itself follow from another drift.
    masker(by, all, baseline_repeats).or(Some(by))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn onset(mode: Mode, earliest: u64, tick: u64) -> Onset {
        let run = Run::plain("host").in_mode(mode);
        Onset {
            run,
            tick,
            earliest,
        }
    }

    #[test]
    fn a_session_is_masked_by_a_drift_that_is_not_masked_itself() {
        let all = [
            onset(Mode::Reused, 3, 3),
            onset(Mode::Interleaved, 10, 10),
            onset(Mode::Session, 8, 12),
        ];
        let maskers = all
            .each_ref()
            .map(|it| Some(masker(it, &all, true)?.run.mode));
        assert_eq!(maskers, [None, Some(Mode::Reused), Some(Mode::Reused)]);
    }
}
