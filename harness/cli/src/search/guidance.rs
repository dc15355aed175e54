//! What steers a search: the instrumented build, the source's literals, and the regions to aim for.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use driftless::protocol::{Capability, Literals};
use driftless_core::check::Checker;
use driftless_core::coverage::Instrumented;
use driftless_core::error::{Error, Result};
use driftless_core::language::coverage::Count;
use driftless_core::run::Adapter;
use driftless_core::verdict::results::Results;

/// The default has no instrumented build, so a search with it is *blind*: it only makes fresh cases
/// and varies the scenarios.
#[derive(Default)]
pub(crate) struct Guidance {
    pub(crate) current: Option<Instrumented>,
    pub(crate) literals: Literals,
    pub(crate) changed_literals: Literals,
    pub(super) near: BTreeSet<Count>,
    pub(super) wanted: BTreeSet<Count>,
    /// The instrumented build, or else `host` if that can explore by states alone.
    explorer: Option<Arc<Adapter>>,
    /// Why no counters guide the search, if that was not by choice.
    failure: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    /// Cases that run it are varied on their way there, played on, and compared far more often.
    Near,
    /// Besides, the search does not end early until it has run.
    Wanted,
}

impl Guidance {
    /// Makes the instrumented build of `host`.
    pub(crate) fn new(checker: &Checker<'_>) -> Result<Self> {
        let host = &checker.platforms.built[0];
        let (current, failure) = match Instrumented::build(host, checker.progress) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => (None, Some(error)),
            Ok(it) if it.adapter.has(Capability::Explore) => (Some(it), None),
            Ok(it) => {
                let cause = "its driftless library is too old to explore".to_owned();
                (Some(it), Some(Error::Unable(cause)))
            }
        };
        let mut builds = current.iter().map(|it| &it.adapter).chain(Some(host));
        Ok(Self {
            explorer: builds.find(|it| it.has(Capability::Explore)).cloned(),
            current,
            failure,
            literals: host.workspace.language.literals(&host.engine)?,
            ..Self::default()
        })
    }

    /// Aims at the code on these lines of a file of the working tree, whose path is canonical.
    pub(crate) fn aim_at(&mut self, file: &Path, lines: RangeInclusive<u32>, aim: Aim) {
        let regions = self.current.as_ref().and_then(|it| it.map.files.get(file));
        let regions = regions.map_or(&[][..], Vec::as_slice);
        let first = regions.partition_point(|it| it.span.start.line < *lines.start());
        let end = regions.partition_point(|it| it.span.start.line <= *lines.end());
        // Lines on which no region starts run with the one before them.
        let first = if first < end {
            first
        } else {
            end.saturating_sub(1)
        };
        for count in regions[first..end].iter().filter_map(|it| it.count) {
            self.near.insert(count);
            self.wanted.extend((aim == Aim::Wanted).then_some(count));
        }
    }

    /// The build that explores, unless the search is blind.
    pub(super) fn explorer(&self) -> Option<&Arc<Adapter>> {
        self.explorer.as_ref()
    }

    /// How many lines of the user's own code the adapter links, and on how many all regions are among these.
    /// If it `has_others` than this simulation, a file in which nothing was reached may be theirs, and is left out.
    pub(super) fn lines(&self, reached: &BTreeSet<Count>, has_others: bool) -> (u64, u64) {
        let files = self.current.iter().flat_map(|it| {
            let own = it.adapter.engine.files.iter().flat_map(dunce::canonicalize);
            own.filter_map(|file| it.map.files.get(&file))
        });
        let files = files.filter(|regions| {
            let mut counts = regions.iter().filter_map(|region| region.count);
            !has_others || counts.any(|count| reached.contains(&count))
        });
        let lines = files.flat_map(|it| it.chunk_by(|a, b| a.span.start.line == b.span.start.line));
        let (mut all, mut played) = (0, 0);
        for regions in lines.filter(|it| it.iter().any(|region| region.count.is_some())) {
            let mut counts = regions.iter().filter_map(|region| region.count);
            all += 1;
            played += u64::from(counts.all(|count| reached.contains(&count)));
        }
        (all, played)
    }

    pub(crate) fn results(&self) -> Results {
        let how = if self.explorer.is_some() {
            "guided by states alone"
        } else {
            "blind"
        };
        let note = |error| {
            Results::note(format!(
                "the search was {how}, since there is no instrumented build: {error}"
            ))
        };
        self.failure.iter().map(note).collect()
    }
}
