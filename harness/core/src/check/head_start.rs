//! Playing on the platforms that are built, while others still build.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rayon::prelude::*;

use super::{Batch, Checker, Options, Platforms, by_subject, efforts};
use crate::error::Result;
use crate::faults::Fault;
use crate::language::Engine;
use crate::model::mode::Mode;
use crate::model::run::HOST;
use crate::passes::tries::Effort;
use crate::plan::comparison::{Comparison, Conclusion, Reason, Subject, SubjectId};
use crate::project::selection::Selection;
use crate::run::Adapter;

/// How long to wait for further builds before playing, since each round plays the baseline again.
const GATHERING: Duration = Duration::from_secs(1);

/// For each subject, the tallies of the runs that have agreed, and the faults that were seen.
#[derive(Default)]
pub(super) struct HeadStart(Mutex<HashMap<SubjectId, Batch>>);

impl HeadStart {
    fn take(&self, subject: &Subject) -> Batch {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.remove(&subject.id()).unwrap_or_default()
    }

    fn put(&self, subject: &Subject, batch: Batch) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(subject.id(), batch);
    }
}

impl Checker<'_> {
    /// Builds `host` and the platforms that were asked for, and plays the selection on each that is ready.
    pub fn build_and_play_ahead(&mut self, options: &Options, selection: &Selection) -> Result<()> {
        let (workspace, progress) = (&Arc::clone(&self.workspace), self.progress);
        let wanted = options.with_host(workspace)?;
        let (sender, ready) = mpsc::channel();
        let platforms = thread::scope(|scope| {
            let builds = scope.spawn(move || {
                let ready = |engine: &Engine| drop(sender.send(engine.clone()));
                Platforms::build_announcing(workspace, &wanted, options, progress, &ready)
            });
            let mut waiting = Vec::new();
            loop {
                match ready.recv_timeout(GATHERING) {
                    Ok(engine) => waiting.push(engine),
                    Err(RecvTimeoutError::Disconnected) => break,
                    Err(RecvTimeoutError::Timeout) if waiting.is_empty() => {}
                    Err(RecvTimeoutError::Timeout) => {
                        // One that fails here fails again at the end of the builds, and is reported then.
                        let adapters = waiting
                            .drain(..)
                            .flat_map(|it| Adapter::greet(workspace, it, None, &self.limits));
                        self.platforms.built.extend(adapters);
                        self.play_ahead(options, selection, &|| !builds.is_finished());
                    }
                }
            }
            builds
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        // If a source file was saved meanwhile, what was played ahead was played on stale binaries.
        let is_final = |early: &Arc<Adapter>| {
            platforms
                .built
                .iter()
                .any(|it| it.engine.binary == early.engine.binary)
        };
        if !self.platforms.built.iter().all(is_final) {
            self.head_start = HeadStart::default();
        }
        self.platforms = platforms;
        Ok(())
    }

    fn play_ahead(
        &mut self,
        options: &Options,
        selection: &Selection,
        has_time: &(dyn Fn() -> bool + Sync),
    ) {
        let built = &self.platforms.built;
        let Some(host) = built.iter().position(|it| it.engine.platform == HOST) else {
            return;
        };
        self.platforms.built.swap(0, host);
        self.platforms.offers = self.platforms.built[0].offers.clone();
        let (scenarios, _) = selection.playable(&self.workspace.root, self.offers());
        let mut plan = self
            .platforms
            .planner(options.self_checks())
            .plan(&Subject::scenarios(&scenarios));
        // These need builds of their own.
        plan.retain(|it| ![Mode::Maths, Mode::LineEndings].contains(&it.other.mode));
        let subjects = Vec::from_iter(by_subject(&plan));
        let effort = efforts(&subjects);
        subjects
            .par_iter()
            .with_max_len(1)
            .filter(|_| has_time())
            .for_each(|planned| self.play_subject_ahead(planned, effort(planned)));
    }

    fn play_subject_ahead(&self, planned: &[Comparison], effort: Effort) {
        let subject = &planned[0].subject;
        let mut early = self.head_start.take(subject);
        if early.suspects.is_empty()
            && let Ok(batch) = self.play(&without(planned, &early), effort)
            // Beside the compilers, a run may seem to hang.
            && !batch.faults().any(Fault::is_hang)
        {
            self.announce(planned, &batch);
            let runs = batch.tallies.len();
            tracing::debug!(subject = subject.title(), runs, "played ahead");
            let sound = batch.tallies.into_iter().filter(|it| it.error.is_none());
            early.tallies.extend(sound);
            early.suspects = batch.suspects;
        }
        self.head_start.put(subject, early);
    }

    /// Tells of each fault at once. Its fields and its cause come when all is played.
    fn announce(&self, planned: &[Comparison], batch: &Batch) {
        for fault in batch.faults() {
            let runs = Vec::from_iter(fault.runs().iter().map(ToString::to_string)).join(", ");
            let title = planned[0].subject.title();
            self.progress.relay(&format!(
                "{title} has a finding on {runs} at tick {}",
                fault.tick
            ));
        }
    }

    /// Plays what was not played ahead. A diagnosis needs all sides together, so a fault is played again.
    pub(super) fn play_the_rest(
        &self,
        planned: &[Comparison],
        effort: Effort,
        is_alone: bool,
    ) -> Result<Batch> {
        let mut early = self.head_start.take(&planned[0].subject);
        if early.suspects.is_empty() {
            let mut rest = self.play(&without(planned, &early), effort)?;
            if !is_alone {
                self.announce(planned, &rest);
            }
            if rest.suspects.is_empty() || early.tallies.is_empty() {
                rest.tallies.append(&mut early.tallies);
                return Ok(rest);
            }
            early = rest;
        }
        let mut whole = self.play(planned, effort)?;
        // A race that has shown once stands.
        if whole.suspects.is_empty() {
            whole.suspects = early.suspects;
        }
        Ok(whole)
    }
}

/// The comparisons, with those that have been made no longer pending.
fn without(planned: &[Comparison], made: &Batch) -> Vec<Comparison> {
    let end = |comparison: &Comparison| match made.tally(&comparison.other) {
        Some(_) => comparison.clone().ended(Conclusion::NotRun(Reason::Unused)),
        None => comparison.clone(),
    };
    planned.iter().map(end).collect()
}
