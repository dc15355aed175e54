//! The user's line for a panic that happened inside std or a dependency.

use driftless::protocol::{Callee, Capability};
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::finding::{Role, TrailEntry};
use driftless_core::model::run::Failure;
use driftless_core::run::Watch;

use super::backtrace::UserCode;
use super::experiments::{Experiments, MAX_TICK};

impl Experiments<'_> {
    /// The user's call, and then where it panicked. Empty if the panic's own line will have to do.
    pub(super) fn panic_trail(&self, failure: &Failure) -> Result<Vec<TrailEntry>> {
        let (side, tick) = (&self.fault.sides[0], self.fault.tick);
        let (Some(site), Some(adapter)) = (&failure.site, side.adapter()) else {
            return Ok(Vec::new());
        };
        let is_wanted =
            side.limits.diagnoses && tick <= MAX_TICK && adapter.has(Capability::Addresses);
        let code = is_wanted.then(|| UserCode::of(adapter)).transpose()?;
        // std names its files from its own root.
        let is_own =
            |code: &UserCode| code.owns(site.file.as_ref()) && code.root.join(&site.file).is_file();
        let Some(code) = code.filter(|it| !is_own(it)) else {
            return Ok(Vec::new());
        };
        let kind = BuildKind::Traced { optimized: false };
        let ticks = if side.mode().row().needs_later_ticks {
            u64::MAX
        } else {
            tick
        };
        let traced = self.play(kind, side, Watch::default(), ticks)?;
        let mut calls = traced.sites(|frames| code.caller(frames)).into_iter();
        let call = calls.rfind(|it| *it.0 == Callee::Panic).and_then(|it| it.1);
        let entries = call.map(|call| {
            [
                TrailEntry::new(call, Role::Call),
                TrailEntry::new(site.clone(), Role::Panic),
            ]
        });
        Ok(entries.into_iter().flatten().collect())
    }
}
