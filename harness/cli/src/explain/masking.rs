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

/// Whether drift in this mode means that the state follows addresses or timing, which any other
/// run may change too.
pub(super) fn is_arbitrary(mode: Mode) -> bool {
    [Mode::Heap, Mode::Memory, Mode::Scheduling].contains(&mode)
}

/// The drift that `onset` follows from, if any. `all` has the likeliest origin first.
pub(super) fn masker<'a>(
    onset: &Onset,
    all: &'a [Onset],
    baseline_repeats: bool,
) -> Option<&'a Onset> {
    let Onset { run, tick, .. } = onset;
    // If the baseline itself is arbitrary, every other run may differ from it anywhere.
    let is_by_chance = |it: &&Onset| !baseline_repeats || is_arbitrary(it.run.mode);
    if let Some(by) = all.iter().find(is_by_chance) {
        let stands = *tick == by.tick && run.revision == by.run.revision;
        return (!stands).then_some(by);
    }
    let masks = |by: &&Onset| match (run.mode, by.run.mode) {
        (Mode::Session, Mode::Session) => false,
        (Mode::Session, _) => (onset.earliest..*tick).contains(&by.tick),
        (Mode::Resumed, Mode::Restored) => true,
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
    all.iter().find(masks)
}
