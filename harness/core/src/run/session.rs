//! A player's session as a side.

use std::sync::Arc;

use driftless::protocol::Build;

use super::Event;
use crate::language::Traits;
use crate::model::run::Ended;
use crate::model::scenario::session::Witness;

const DIGESTS_AT_ONCE: usize = 4096;

/// What a live run of so many ticks would yield, with gaps where the player has no digests.
pub(crate) fn events(
    witness: Arc<Witness>,
    ticks: u64,
    states: Option<(u64, u64)>,
) -> impl Iterator<Item = Event> {
    let size = if states.is_some() { 1 } else { DIGESTS_AT_ONCE };
    let stretches = 0..witness.digests.0.len();
    let events = stretches.flat_map(move |stretch| {
        let (first, digests) = &witness.digests.0[stretch];
        let count = digests
            .len()
            .min((ticks + 1).saturating_sub(*first) as usize);
        let witness = Arc::clone(&witness);
        (0..count).step_by(size).flat_map(move |at| {
            let (first, digests) = &witness.digests.0[stretch];
            let tick = first + at as u64;
            let digests = Event::Digests(tick, digests[at..count.min(at + size)].to_vec());
            let is_wanted = states.is_some_and(|(first, last)| (first..=last).contains(&tick));
            std::iter::once(digests).chain(is_wanted.then(|| Event::State(witness.state(tick))))
        })
    });
    events.chain([Event::End(Ended::complete(ticks))])
}

/// As much as a session says of its build.
pub(super) fn traits(build: Option<&Build>) -> Traits {
    build.cloned().map_or_else(Traits::default, |build| Traits {
        target: build.target,
        compiler: build.compiler,
        debug_assertions: build.debug_assertions,
        target_features: build.target_features,
        ..Traits::default()
    })
}
