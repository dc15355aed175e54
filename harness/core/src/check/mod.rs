//! The check stage: carrying a plan out, so that each comparison gets its conclusion.

mod against;
mod batch;
mod bisect;
mod environment;
pub mod follow;
mod golden;
mod options;
mod overlays;
mod platforms;
mod record;
mod sides;
mod subject;
#[cfg(test)]
mod tests;
mod unused_accepts;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use driftless::protocol::Offer;
use rayon::prelude::*;

pub use self::batch::{Batch, batches};
pub use self::bisect::Bisection;
pub use self::options::Options;
pub use self::options::named;
pub use self::platforms::Platforms;
pub use self::record::Recorder;
pub use self::subject::{MAX_TRIES_PER_CASE, too_few_accepted};
use crate::error::{Error, Result};
use crate::faults::{Context, Diagnose};
use crate::language::Workspace;
use crate::model::golden::Golden;
use crate::model::mode::Mode;
use crate::model::scenario::Scenario;
use crate::passes::tries::Effort;
pub use crate::passes::untracked::{file_list, lacking_files};
use crate::plan::comparison::Comparison;
use crate::plan::{blocked, by_subject};
use crate::progress::Progress;
use crate::project::git::Revision;
use crate::project::history::History;
use crate::run::revisions::Revisions;
use crate::run::{Limits, Side};
use crate::verdict::results::Results;

/// Everything that can play in one command. It turns the names in a plan into sides.
pub struct Checker<'a> {
    pub workspace: Arc<Workspace>,
    pub history: &'a History,
    pub platforms: Platforms,
    pub bases: Vec<Base>,
    /// The workspace's scenarios. `reused` plays one first, and a search learns from them.
    pub neighbours: Vec<Arc<Scenario>>,
    pub revisions: Revisions<'a>,
    pub limits: Arc<Limits>,
    pub progress: &'a dyn Progress,
    diagnose: Diagnose,
    environment: environment::Known,
    overlays: overlays::Overlays,
}

/// An old revision that a plan may name.
#[derive(Clone)]
pub struct Base {
    pub revision: Revision,
    /// There is none if it was not built.
    pub side: Option<Side>,
    pub goldens: Vec<Golden>,
}

impl<'a> Checker<'a> {
    pub fn new(
        workspace: &Arc<Workspace>,
        history: &'a History,
        platforms: Platforms,
        limits: Arc<Limits>,
        progress: &'a dyn Progress,
        diagnose: Diagnose,
    ) -> Self {
        Self {
            workspace: Arc::clone(workspace),
            history,
            platforms,
            bases: Vec::new(),
            neighbours: Vec::new(),
            revisions: Revisions::new(workspace, history, limits.clone(), progress),
            limits,
            progress,
            diagnose,
            environment: Default::default(),
            overlays: Default::default(),
        }
    }

    /// Plays the subjects on all cores. An error in one blocks its comparisons, and the rest go on.
    pub fn carry_out<'p>(&self, plan: &'p [Comparison]) -> Result<Results> {
        self.prepare(plan);
        let subjects: Vec<_> = by_subject(plan).collect();
        self.progress.begin(subjects.len() as u64);
        let effort = efforts(&subjects);
        let one = |planned: &&'p [Comparison]| {
            if !planned.iter().any(Comparison::is_pending) {
                return Ok(None);
            }
            let began = Instant::now();
            let played = self.play(planned, effort(planned));
            let title = planned[0].subject.title();
            self.progress.advance(1, &format!("played {title}"));
            // Fields and causes come only when all is played.
            for fault in played
                .iter()
                .flat_map(Batch::faults)
                .filter(|_| subjects.len() > 1)
            {
                let runs = Vec::from_iter(fault.runs().iter().map(ToString::to_string)).join(", ");
                let line = format!("{title} has a finding on {runs} at tick {}", fault.tick);
                self.progress.relay(&line);
            }
            let took = began.elapsed();
            Ok(Some(Batch { took, ..played? }))
        };
        let played: Vec<_> = subjects.par_iter().with_max_len(1).map(one).collect();
        // Explaining may start builds, so it is done for one subject at a time.
        let explain = |(planned, batch): (&[Comparison], Result<Option<Batch>>)| {
            let explained = batch.and_then(|batch| match batch {
                Some(batch) => self.explain(planned, &batch),
                None => Ok(planned.to_vec().into()),
            });
            match explained {
                Err(Error::Interrupted) => Err(Error::Interrupted),
                Err(error) => Ok(blocked(planned, &error).into()),
                results => results,
            }
        };
        let results: Result<Results> = subjects.into_iter().zip(played).map(explain).collect();
        Ok(self.platforms.results().and(results?))
    }

    /// Makes the builds that self-checks need now, so that no worker waits for one. An error shows
    /// again when its side is played.
    pub fn prepare(&self, plan: &[Comparison]) {
        for Comparison { other, .. } in plan.iter().filter(|it| it.is_pending()) {
            if let (Mode::LineEndings, Ok(adapter)) = (other.mode, self.adapter(other)) {
                self.with_embedded_texts(adapter).ok();
            }
        }
    }

    /// The simulations of the working tree.
    pub fn offers(&self) -> &[Offer] {
        &self.platforms.offers
    }

    pub fn context<'b>(&'b self, baseline: &'b Side, simulation: &str) -> Context<'b> {
        let offers = baseline
            .adapter()
            .map_or(self.offers(), |adapter| &adapter.offers);
        let offer = offers.iter().find(|offer| offer.name == simulation);
        Context {
            baseline,
            workspace: &self.workspace,
            rules: offer.expect("checked when scenarios were chosen").rules,
            progress: self.progress,
        }
    }
}

/// How much each of these subjects gets of its simulation's spare time.
fn efforts<'a>(subjects: &[&'a [Comparison]]) -> impl Fn(&'a [Comparison]) -> Effort + use<'a> {
    let mut counts = HashMap::new();
    for planned in subjects {
        *counts.entry(planned[0].subject.simulation()).or_default() += 1;
    }
    move |planned| Effort::among(counts[&planned[0].subject.simulation()])
}
