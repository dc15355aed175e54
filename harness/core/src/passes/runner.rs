//! Playing one side's cases in turn, in as few processes as their faults allow.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::error::Result;
use crate::model::finding::Cause;
use crate::model::run::Failure;
use crate::model::scenario::Case;
use crate::run::{Player, Side, Stream, Watch};

/// A side stops after so many faults in a batch. There is a finding by then.
const MAX_FAULTS: usize = 8;

/// What following one run yields.
pub trait Followed {
    fn failure(&self) -> Option<&Failure>;
    fn is_fault(&self) -> bool;
    /// Whether the stream has reached the next case.
    fn goes_on(&self) -> bool;

    fn is_hang(&self) -> bool {
        self.failure().is_some_and(|it| it.cause == Cause::Timeout)
    }
}

/// Plays cases on one side.
pub(super) struct Runner<'a> {
    pub(super) side: &'a Side,
    pub(super) watch: Watch<'a>,
    /// The time limit of a release that has hung before. A case that it gives up on is only left uncompared, and
    /// the full limit for each would add up to hours.
    pub(super) patience: Duration,
}

impl Runner<'_> {
    /// Gives `follow` each case's index and the stream, which it reads to the end of that run or
    /// to a fault. There are fewer results than cases if the side is at fault.
    pub(super) fn each_case<T: Followed>(
        &self,
        cases: &[&Case],
        follow: impl Fn(usize, &mut Stream) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut all, mut faults, mut restarts) = (Vec::new(), 0, 0);
        // The stream, and the index of the first case that it was not sent.
        let mut open: Option<(Stream, usize)> = None;
        for index in 0..cases.len() {
            let (mut stream, end) = match open.take().filter(|(_, end)| index < *end) {
                Some(open) => open,
                None => {
                    // A side that stops often is not sent the whole batch each time.
                    let count = (cases.len() >> restarts.min(16)).max(8);
                    let count = if self.side.spec.is_first_start() {
                        1
                    } else {
                        count
                    };
                    let end = cases.len().min(index + count);
                    (self.open(&cases[index..end])?, end)
                }
            };
            let followed = follow(index, &mut stream)?;
            open = followed.goes_on().then_some((stream, end));
            restarts += usize::from(open.is_none());

            let followed =
                self.made_exact(followed, cases[index], |stream| follow(index, stream))?;
            let (is_fault, hung) = (followed.is_fault(), followed.is_hang());
            if let (Player::Release { has_hung, .. }, true) = (&self.side.player, hung) {
                has_hung.store(true, Relaxed);
            }
            all.push(followed);
            faults += usize::from(is_fault);
            if (is_fault && hung) || faults >= MAX_FAULTS {
                break;
            }
        }
        Ok(all)
    }

    fn open(&self, cases: &[&Case]) -> Result<Stream> {
        let patience = |full: Duration| {
            if self.has_hung() {
                full.min(self.patience)
            } else {
                full
            }
        };
        Stream::open(&self.side.clone().with_timeout(patience), cases, self.watch)
    }

    /// Digests wait in a buffer, so a crash or a hang is played again, flushing every tick.
    fn made_exact<T: Followed>(
        &self,
        first: T,
        case: &Case,
        follow: impl Fn(&mut Stream) -> Result<T>,
    ) -> Result<T> {
        let is_inexact = first.failure().is_some_and(|failure| !failure.exact);
        if !is_inexact || self.side.adapter().is_none() || (first.is_hang() && self.has_hung()) {
            return Ok(first);
        }
        let watch = Watch {
            flush_every_tick: true,
            ..self.watch
        };
        let mut alone = Stream::open(self.side, &[case], watch)?;
        let again = follow(&mut alone)?;
        let was_only_slow = first.is_hang() && alone.slowest_batch() > self.side.limits.timeout / 2;
        let recurred = again.is_fault() || again.failure().is_some();
        Ok(if recurred || was_only_slow {
            again
        } else {
            first
        })
    }

    fn has_hung(&self) -> bool {
        matches!(&self.side.player, Player::Release { has_hung, .. } if has_hung.load(Relaxed))
    }
}
