//! An adapter that makes up cases and plays them itself, for as long as it is read.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use driftless::protocol::{Brief, Find, Headway, Reply, Request};

use super::guest::{Awaited, Guest, Launch};
use crate::error::Result;
use crate::run::{Adapter, Limits};

/// An explorer that is silent for this many times its own patience has hung.
const PATIENCES: u32 = 5;

pub struct Exploration(Guest);

impl Exploration {
    /// It ends soon after `is_stopped` is set, even if its engine hangs.
    pub fn start(adapter: &Adapter, brief: Brief, is_stopped: &Arc<AtomicBool>) -> Result<Self> {
        let limits = Limits {
            timeout: Duration::from_millis(brief.patience_ms) * PATIENCES,
            ..Limits::clone(&adapter.limits)
        };
        let request = adapter.version.encode(&Request::Explore(brief));
        let launch = Launch::plain(&adapter.engine, vec![request]);
        let (mut guest, _) = Guest::start(&adapter.engine, launch, &limits)?;
        guest.is_dismissed = Arc::clone(is_stopped);
        Ok(Self(guest))
    }

    /// Its next find, or a sign of life, which comes many times a second. None once it has ended.
    pub fn report(&mut self) -> Result<Option<(Option<Find>, Headway)>> {
        match self.0.reply(Awaited::Progress)? {
            Ok(Reply::Found(find, headway)) => Ok(Some((find, headway))),
            Ok(_) => Err(self.0.unable("the adapter answered out of turn")),
            Err(failure) => {
                tracing::debug!(failure.message, "an explorer ended");
                Ok(None)
            }
        }
    }
}
