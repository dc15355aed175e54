//! The entries of `accept` that no run has needed.

use super::{Checker, Options};
use crate::error::Result;
use crate::model::accept::Accept;
use crate::model::mode::Mode;
use crate::plan::comparison::{Comparison, GapKind, Reason};
use crate::verdict::results::Results;

impl Checker<'_> {
    /// Adds a gap for each entry that matched nothing, although all that it could match was played.
    pub fn with_unused_accepts(&self, results: Results, options: &Options) -> Result<Results> {
        let platforms = self.workspace.language.platforms()?;
        let is_unused = |accept: &&Accept| {
            // Another machine may lack a file that this one has, and another search may meet the crash.
            accept.folder.is_none()
                && accept.crash.is_none()
                && results
                    .comparisons
                    .iter()
                    .all(|it| !it.accepted().contains(accept))
                && self.was_played_in_full(&accept.simulation, &results)
                && accept
                    .mode
                    .is_none_or(|it| was_mode_tried(it, options, &results))
                && accept
                    .platform
                    .as_ref()
                    .is_none_or(|it| was_platform_tried(it, &platforms, &results))
        };
        let gap = |accept: &Accept| {
            let message = format!(
                "{} accepts what no run shows ({accept}); correct that entry, or remove it",
                self.workspace.manifest
            );
            Comparison::absent(Reason::gap(GapKind::UnusedAccept, message))
        };
        let gaps = Vec::from_iter(self.limits.accepted.iter().filter(is_unused).map(gap));
        let is_unused = |mode: &&Mode| {
            let mut own = results
                .comparisons
                .iter()
                .filter(|it| it.other.mode == **mode);
            mode.is_self_check() && own.all(|it| it.reason() == Some(&Reason::Unused))
        };
        let unmade = options.modes.iter().filter(is_unused).map(|mode| {
            Results::note(format!(
                "--mode {mode} was not made, since no run was seen to use what it varies"
            ))
        });
        let notes = Results::from_iter(unmade);
        Ok(results.and(gaps).and(notes))
    }

    /// Whether every scenario of the simulation was played, with no finding to cut one short.
    fn was_played_in_full(&self, simulation: &str, results: &Results) -> bool {
        let was_played = |name| results.scenarios.iter().any(|it| it.scenario.name == name);
        let mut own = self
            .neighbours
            .iter()
            .filter(|it| it.simulation() == simulation);
        own.all(|it| was_played(it.name.as_str()))
            && results
                .findings
                .iter()
                .all(|it| it.simulation != simulation)
    }
}

fn was_mode_tried(mode: Mode, options: &Options, results: &Results) -> bool {
    let is_unsupported =
        |it: &Comparison| it.other.mode == mode && it.reason() == Some(&Reason::Unsupported);
    (options.modes.is_empty() || options.modes.contains(&mode))
        && !results.comparisons.iter().any(is_unsupported)
}

/// A name that no platform has counts as tried, so that a misspelling is reported.
fn was_platform_tried(name: &str, platforms: &[String], results: &Results) -> bool {
    let has_run = |it: &Comparison| it.other.platform == name && it.has_run();
    results.comparisons.iter().any(has_run) || platforms.iter().all(|it| it != name)
}
