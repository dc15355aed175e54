//! Experiments on a traced build: draws, system maths, and what varies between processes.

use std::collections::BTreeSet;

use driftless::protocol::{Ambient, Call, Callee, Probe};

use super::Context;
use super::backtrace::UserCode;
use super::draws::{self, Draw, Trace};
use super::experiments::{Experiments, TRIES};
use super::judge::Unsteady;
use crate::build::BuildKind;
use crate::check::digests;
use crate::error::{Error, Result};
use crate::model::finding::Site;
use crate::model::scenario::truncated;
use crate::os::files;
use crate::run::{Adapter, Event, ModeSpec, Side, Stream, Watch};

/// A run of a traced build.
#[derive(Default)]
struct Traced {
    digests: Vec<u64>,
    calls: Vec<Call>,
}

impl Experiments<'_> {
    /// Plays a side's traced build to the end, so that it reports its calls.
    fn traced(&self, side: &Side, probe: Option<Probe>, ticks: u64) -> Result<Traced> {
        self.play(BuildKind::Traced, side, probe, ticks)
    }

    fn play(
        &self,
        kind: BuildKind,
        side: &Side,
        probe: Option<Probe>,
        ticks: u64,
    ) -> Result<Traced> {
        let Context {
            limits, progress, ..
        } = self.context;
        let adapter = side
            .adapter()
            .ok_or(Error::Unable("a bundle cannot be traced".into()))?;
        let side = Side::live(
            &adapter.built_as(kind, limits, progress)?,
            side.spec.clone(),
        );
        let watch = Watch {
            calls: Some(self.fault.tick),
            probe,
            ..Watch::default()
        };
        let case = self
            .played
            .case
            .with(truncated(&self.played.case.script, ticks));
        let mut stream = Stream::open(&side, &[&case], watch, limits)?;
        let mut traced = Traced::default();
        loop {
            match stream.event()? {
                Event::Digests(_, digests) => traced.digests.extend(digests),
                Event::Calls(calls) => traced.calls = calls,
                Event::End(_) => return Ok(traced),
                _ => {}
            }
        }
    }

    /// The first call that a side makes to each source.
    pub(super) fn sources(
        &self,
        side: &Side,
        host: &Adapter,
    ) -> Result<Vec<(Ambient, Option<Site>)>> {
        let calls = self
            .traced(side, Some(Probe::PinAll), self.fault.tick)?
            .calls;
        let sources = sources(host)?;
        let source = |call: &Call| match call.callee {
            Callee::Ambient(source) => Some((source, sources.caller(&call.backtrace))),
            _ => None,
        };
        let mut found: Vec<_> = calls.iter().filter_map(source).collect();
        found.sort_by_key(|(_, site)| site.is_none());
        Ok(found)
    }

    /// Which source of variation, pinned or not, decides whether the baseline repeats.
    pub(super) fn pin(&self, host: &Adapter) -> Result<Option<Unsteady>> {
        if !host.can_probe() {
            return Ok(None);
        }
        let baseline = self.context.baseline;
        let varies = |probe| {
            let run = || {
                Ok(self
                    .traced(baseline, Some(probe), 2 * self.fault.tick + 100)?
                    .digests)
            };
            let runs = (0..TRIES).map(|_| run()).collect::<Result<BTreeSet<_>>>()?;
            Ok::<_, Error>(runs.len() > 1)
        };
        let calls = self.sources(baseline, host)?;
        let call = |source| calls.iter().find(|call| call.0 == source).cloned();
        let pinned = varies(Probe::PinAll)?;
        let mut culprits = Vec::new();
        for source in [Ambient::Clock, Ambient::HashKeys, Ambient::Entropy] {
            if !pinned && varies(Probe::PinAllBut(source))? {
                culprits.push(source);
            }
        }
        Ok(match (&culprits[..], call(Ambient::Threads)) {
            ([source], _) => Some(Unsteady(*source, call(*source).and_then(|call| call.1))),
            // Where threads are started says little about where their results are taken.
            ([], Some((source, _))) if pinned => Some(Unsteady(source, None)),
            _ => None,
        })
    }

    /// The call of system maths that first moves the state: the last of the fewest that must move.
    pub(super) fn maths_call(
        &self,
        side: &Side,
        host: &Adapter,
    ) -> Result<Option<(String, Option<Site>)>> {
        let ModeSpec::Maths { up } = side.spec else {
            return Ok(None);
        };
        let divergence = self.played.divergences().find(
            |(other, _)| matches!(other.spec, ModeSpec::Maths { up: theirs } if theirs == up),
        );
        let tick = divergence.map_or(self.fault.tick, |(_, divergence)| divergence.tick);
        let run = |calls| self.traced(side, Some(Probe::Nudge(up, calls)), tick);
        let parts = |calls| {
            let watch = Watch {
                probe: Some(Probe::Nudge(up, calls)),
                ..Watch::default()
            };
            Ok::<_, Error>(
                digests::again(side, self.played, watch, tick, self.context.limits)?.is_some(),
            )
        };
        let (mut harmless, mut enough) = (0, 1);
        while !parts(enough)? {
            (harmless, enough) = (enough, enough * 4);
            if enough > 1 << 40 {
                return Ok(None);
            }
        }
        while harmless + 1 < enough {
            let middle = harmless.midpoint(enough);
            *(if parts(middle)? {
                &mut enough
            } else {
                &mut harmless
            }) = middle;
        }
        let moved = run(enough)?;
        if moved.digests == run(harmless)?.digests {
            return Ok(None);
        }
        let sources = sources(host)?;
        Ok(moved.calls.into_iter().find_map(|call| match call.callee {
            Callee::Maths(function) => Some((function, sources.caller(&call.backtrace))),
            _ => None,
        }))
    }

    pub(super) fn trace(&self, side: &Side) -> Result<Option<Trace>> {
        let (baseline, tick) = (self.context.baseline, self.fault.tick);
        let (Some(ours), Some(theirs)) = (baseline.adapter(), side.adapter()) else {
            return Ok(None);
        };
        let both = (sources(ours)?, sources(theirs)?);
        if !traces_draws(&both.0)? || !traces_draws(&both.1)? {
            return Ok(None);
        }
        let agreed = ..tick as usize;
        let draws = |kind| {
            let runs = (
                self.play(kind, baseline, None, tick)?,
                self.play(kind, side, None, tick)?,
            );
            let recurs = runs.0.digests != runs.1.digests
                && (self.fault.is_revision()
                    || runs.0.digests.get(agreed) == runs.1.digests.get(agreed));
            Ok::<_, Error>(
                recurs.then(|| (self.draws(&runs.0, &both.0), self.draws(&runs.1, &both.1))),
            )
        };
        let mut found = draws(BuildKind::Traced)?;
        // wasm has no backtraces at all.
        let lacks_lines = |draws: &[Draw], side: &Side| {
            !side.traits().target.starts_with("wasm")
                && draws.iter().any(|draw| draw.site.is_none())
        };
        if found
            .as_ref()
            .is_some_and(|(ours, theirs)| lacks_lines(ours, baseline) || lacks_lines(theirs, side))
        {
            found = draws(BuildKind::Unoptimized)?.or(found);
        }
        Ok(found.map(|(ours, theirs)| match self.fault.is_revision() {
            true => draws::compare(&theirs, &ours),
            false => draws::compare(&ours, &theirs),
        }))
    }

    fn draws(&self, traced: &Traced, sources: &UserCode) -> Vec<Draw> {
        let place = |site: &Site| match self.fault.is_revision() {
            false => Some(format!("{}:{}", site.file, site.line)),
            true => {
                let text = std::fs::read_to_string(sources.root.join(&site.file)).ok()?;
                Some(text.lines().nth(site.line as usize - 1)?.trim().to_owned())
            }
        };
        let draw = |call: &Call| {
            let Callee::Draw(bits, value) = call.callee else {
                return None;
            };
            let site = sources.drawer(&call.backtrace);
            Some(Draw {
                bits,
                value,
                place: site.as_ref().and_then(place),
                site,
            })
        };
        traced.calls.iter().filter_map(draw).collect()
    }
}

fn sources(adapter: &Adapter) -> Result<UserCode> {
    let workspace = &adapter.workspace;
    Ok(UserCode {
        root: workspace.root.clone(),
        folders: workspace.local_sources()?,
    })
}

/// Spares an engine that traces nothing a build with debug information.
fn traces_draws(sources: &UserCode) -> Result<bool> {
    for folder in &sources.folders {
        for file in files::under(&folder.join("src"), "rs")? {
            let text = std::fs::read_to_string(file).unwrap_or_default();
            if text.contains("drawn") || text.contains("traced_rng") {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
