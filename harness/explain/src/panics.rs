//! The user's line for a panic that happened inside std or a dependency, and for a crash of C or C++.

use driftless::protocol::{Callee, Capability};
use driftless_core::error::Result;
use driftless_core::language::BuildKind;
use driftless_core::model::finding::{Cause, Role, TrailEntry};
use driftless_core::model::run::Failure;
use driftless_core::run::{Side, Watch};

use super::backtrace::UserCode;
use super::experiments::{Experiments, MAX_TICK, optional};
use super::freedoms::{self, Undefined};
use super::traced::Traced;

impl Experiments<'_> {
    /// The user's innermost line at a signal or an exception, and the undefined behaviour that led to it.
    pub(super) fn crash_trail(
        &self,
        failure: &Failure,
    ) -> Result<(Vec<TrailEntry>, Option<Undefined>)> {
        let can_trace = |it: &&Side| {
            it.traits().is_c() && it.adapter().is_some_and(|it| it.has(Capability::Addresses))
        };
        let side = self
            .fault
            .sides
            .iter()
            .filter(can_trace)
            .min_by_key(|it| it.traits().runner.len());
        let is_wanted = failure.cause == Cause::Crash && self.fault.tick <= MAX_TICK;
        let Some(side) = side.filter(|it| is_wanted && it.limits.diagnoses) else {
            return Ok((Vec::new(), None));
        };
        let end = |run: &Traced| {
            let code = UserCode::of(&run.adapter)?;
            let mut calls = run.sites(|frames| code.caller(frames)).into_iter();
            Ok(calls.rfind(|it| *it.0 == Callee::Panic).and_then(|it| it.1))
        };
        let sanitized = self
            .sanitized(side)
            .and_then(|run| Ok((end(&run)?, freedoms::undefined(&run)?)));
        let (mut site, undefined) = optional(sanitized)?;
        if site.is_none() {
            site = optional(
                self.play(
                    BuildKind::TRACED,
                    side,
                    Watch::default(),
                    self.last_tick(side),
                )
                .and_then(|it| end(&it)),
            )?;
        }
        let is_there = |it: &&Undefined| {
            site.as_ref()
                .is_some_and(|at| (&at.file, at.line) == (&it.site.file, it.site.line))
        };
        let cause = undefined
            .iter()
            .find(|it| it.is_of_memory() && it.is_in_tick)
            .or(undefined.iter().rfind(is_there));
        let source = cause
            .filter(|it| !is_there(it))
            .map(|it| TrailEntry::new(it.site.clone(), Role::Source));
        let entries = source
            .into_iter()
            .chain(site.clone().map(|it| TrailEntry::new(it, Role::Panic)));
        Ok((entries.collect(), cause.cloned()))
    }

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
        let traced = self.play(kind, side, Watch::default(), self.last_tick(side))?;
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
