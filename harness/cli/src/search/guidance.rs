//! What steers a search: instrumented builds, the source's literals, and the regions to aim for.

use std::collections::BTreeSet;

use driftless_core::check::Checker;
use driftless_core::error::{Error, Result};
use driftless_core::verdict::results::Results;
use driftless_languages::cargo::coverage::Instrumented;
use driftless_languages::cargo::coverage::map::Count;
use driftless_languages::cargo::coverage::source::Source;

use super::corpus::CountedIn;
use super::literals::Literals;

/// The default has no instrumented build, so a search with it is *blind*: it only makes fresh cases
/// and varies the scenarios.
#[derive(Default)]
pub(crate) struct Guidance {
    pub(crate) current: Option<Instrumented>,
    /// The release, if it has branches that the working tree has lost.
    pub(crate) base: Option<Instrumented>,
    pub(crate) literals: Literals,
    pub(crate) changed_literals: Literals,
    /// The regions of the functions that have changed. Cases that run them are preferred.
    pub(crate) near: BTreeSet<(CountedIn, Count)>,
    /// Changed regions that no case has run yet.
    pub(crate) wanted: BTreeSet<(CountedIn, Count)>,
    /// Why the search is blind, if that was not by choice.
    failure: Option<Error>,
}

impl Guidance {
    /// Makes the instrumented build of `host`, whose source this is.
    pub(crate) fn new(checker: &Checker<'_>, source: &Source) -> Result<Self> {
        let host = &checker.platforms.built[0];
        let (current, failure) = match Instrumented::build(host, checker.progress) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => (None, Some(error)),
            Ok(instrumented) => (Some(instrumented), None),
        };
        Ok(Self {
            current,
            failure,
            literals: Literals::of(&source.items),
            ..Self::default()
        })
    }

    pub(crate) fn results(&self) -> Results {
        let note = |error| {
            Results::note(format!(
                "the search was blind, since there is no instrumented build: {error}"
            ))
        };
        self.failure.iter().map(note).collect()
    }
}
