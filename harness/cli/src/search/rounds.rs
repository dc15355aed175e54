//! The search of one simulation. Every explored case is compared with the old revisions, which is
//! cheap. The new ones and a share of the rest are then played on every side.

use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless_core::check::{self, Batch};
use driftless_core::error::Result;
use driftless_core::model::run::{End, Ended};
use driftless_core::model::scenario::Case;
use driftless_core::passes::tries::Effort;
use driftless_core::plan::comparison::Comparison;
use driftless_core::program::PROGRAM;
use driftless_core::run::Adapter;
use driftless_core::verdict::results::{GeneratedCases, Results};
use driftless_languages::cargo::coverage::Measured;
use rayon::prelude::*;

use super::budget::Budget;
use super::corpus::{Corpus, CountedIn};
use super::guide::Guide;
use super::hunt::Search;
use super::pace::Pace;

/// How often cases grow from each other before some are played on every side.
const GENERATIONS: usize = 4;
/// One explored case in so many is played on every side, although it did nothing new.
const SHARE: usize = 4;
/// Of a generation, so many new failures are looked into.
const MAX_FAILURES: usize = 4;

pub(super) struct Rounds<'a> {
    pub(super) search: &'a Search<'a>,
    planned: &'a [Comparison],
    with_revisions: Vec<Comparison>,
    pub(super) budget: Budget,
    pub(super) guide: Guide<'a>,
    old: Option<&'a Arc<Adapter>>,
    pub(super) pace: Pace,
    pub(super) generated: GeneratedCases,
    /// The tallies of all rounds, and the suspects of the last.
    pub(super) batch: Batch,
    pub(super) first_rejection: Option<Ended>,
    news: Vec<Case>,
    latest: Vec<Case>,
}

/// What a search leaves behind.
pub(crate) struct Explored {
    pub(crate) corpus: Corpus,
    /// The cases that did something new, and were played to their end on every side.
    pub(crate) news: Vec<Case>,
    /// Others that were, from the last round.
    pub(crate) latest: Vec<Case>,
    pub(super) took: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// It found a fault, or did all that it owed.
    Done,
    OutOfTime,
}

/// The cases of a round that are to be played on every side, the most promising first.
#[derive(Default)]
struct Picks {
    was_guided: bool,
    failed: Vec<Case>,
    news: Vec<Case>,
    accepted: Vec<Case>,
    rejected: Vec<Case>,
}

impl Picks {
    fn add(&mut self, Measured { case, ended, .. }: Measured) {
        match ended.end {
            End::Complete => self.accepted.push(case),
            _ => self.rejected.push(case),
        }
    }
}

impl<'a> Rounds<'a> {
    pub(super) fn new(
        search: &'a Search<'a>,
        planned: &'a [Comparison],
        budget: Budget,
        guide: Guide<'a>,
        old: Option<&'a Arc<Adapter>>,
    ) -> Self {
        let mut pace = Pace::new(Instant::now(), budget.time());
        if let Budget::Compare { exploring, .. } = budget {
            pace.scale = Some(exploring);
        }
        Self {
            with_revisions: planned
                .iter()
                .filter(|it| it.is_pending() && it.other.revision.is_some())
                .cloned()
                .collect(),
            generated: GeneratedCases {
                seed: Some(search.seeding.seed.to_string()),
                strategies: guide.has_strategies,
                ..GeneratedCases::new(&planned[0].subject)
            },
            pace,
            search,
            planned,
            budget,
            guide,
            old,
            batch: Batch::default(),
            first_rejection: None,
            news: Vec::new(),
            latest: Vec::new(),
        }
    }

    /// Stops after the first round that shows a fault.
    pub(super) fn play(&mut self, earlier: &[Explored]) -> Result<Stop> {
        let (progress, mut shown) = (self.search.checker.progress, 0);
        progress.begin(self.done_and_total().1);
        while self.batch.suspects.is_empty() && !self.is_done(earlier) {
            let Some(work) = self.pace.next_round() else {
                return Ok(Stop::OutOfTime);
            };
            self.round(work)?;

            let (simulation, cases) = (&self.generated.simulation, self.generated.cases);
            let (explored, last_news) = (self.guide.explored, self.guide.last_news);
            let done = self.done_and_total().0.max(shown);
            let message = format!("{simulation}: {cases} cases of {explored} explored");
            progress.advance(done - shown, &message);
            tracing::debug!(work, cases, explored, last_news, "round");
            shown = done;
        }
        Ok(Stop::Done)
    }

    pub(super) fn finish(mut self) -> Result<(Results, Explored)> {
        self.guide.save()?;
        self.generated.explored = self.guide.explored;
        let results = Results {
            generated: vec![self.generated],
            notes: self.guide.notes.into_iter().collect(),
            ..Results::default()
        };
        let explored = Explored {
            corpus: self.guide.corpus,
            news: self.news,
            latest: self.latest,
            took: self.pace.elapsed(),
        };
        Ok((results, explored))
    }

    fn round(&mut self, work: u64) -> Result<()> {
        let mut picks = Picks {
            was_guided: self.is_guided(),
            ..Picks::default()
        };
        let began = Instant::now();
        for _ in 0..GENERATIONS {
            self.generation(work, &mut picks)?;
            if !self.batch.suspects.is_empty() {
                return Ok(());
            }
            if !picks.failed.is_empty() || !self.is_guided() || self.pace.is_round_long() {
                break;
            }
        }
        if picks.failed.is_empty() && picks.was_guided {
            self.heavy_generation(began.elapsed())?;
        }
        if self.batch.suspects.is_empty() {
            self.play_everywhere(picks)?;
        }
        Ok(())
    }

    fn generation(&mut self, work: u64, picks: &mut Picks) -> Result<()> {
        let is_guided = self.is_guided();
        self.guide.makes_long_cases = is_guided || matches!(self.budget, Budget::Spend { .. });
        let explored = self.guide.explore(work, self.pace.deadline())?;
        let mut sound = self.without_failures(explored, picks)?;
        if !is_guided {
            sound.into_iter().for_each(|measured| picks.add(measured));
            return Ok(());
        }
        // Proving a change of layout streams every state, which is too slow to do for all.
        if self.batch.tallies.iter().any(|tally| tally.changed_layout) {
            let is_kept = |(index, it): &(usize, Measured)| {
                index.is_multiple_of(SHARE * SHARE) || self.guide.corpus.lacks(&it.hits)
            };
            let kept = sound.into_iter().enumerate().filter(is_kept);
            sound = kept.map(|(_, measured)| measured).collect();
        }
        let cases = Vec::from_iter(sound.iter().map(|it| it.case.clone()));
        let counted_in = self.compare_with_revisions(&cases)?;
        if !self.batch.suspects.is_empty() {
            return Ok(());
        }
        let shared = cases
            .into_iter()
            .zip(&counted_in)
            .filter_map(|(case, counted_in)| (*counted_in == CountedIn::Current).then_some(case));
        self.guide.explore_base(&Vec::from_iter(shared))?;
        for (index, (measured, counted_in)) in sound.into_iter().zip(counted_in).enumerate() {
            if self.guide.keep(counted_in, &measured) {
                picks.news.push(measured.case);
            } else if index.is_multiple_of(SHARE) {
                picks.add(measured);
            }
        }
        Ok(())
    }

    /// Compares heavy cases with the revisions on the plain builds, for about as long as the other
    /// cases `took`. With no time limit there are none, as their number would depend on the machine.
    fn heavy_generation(&mut self, took: Duration) -> Result<()> {
        if let (Some(old), Some(_)) = (self.old, self.budget.time()) {
            // Comparing plays each of them twice more.
            let cases = self.guide.explore_heavy(old, Instant::now() + took / 3)?;
            self.compare_with_revisions(&cases)?;
        }
        Ok(())
    }

    /// Picks the failures that are this revision's own.
    fn without_failures(
        &mut self,
        explored: Vec<Measured>,
        picks: &mut Picks,
    ) -> Result<Vec<Measured>> {
        let (failed, sound): (Vec<_>, _) = explored
            .into_iter()
            .partition(|it| it.ended.end.is_failure());
        for measured in failed {
            if picks.failed.len() < MAX_FAILURES && !self.release_fails_too(&measured)? {
                picks.failed.push(measured.case);
            }
        }
        Ok(sound)
    }

    /// Whether the gate's release fails on the case too. That is a fault, but none of this revision.
    fn release_fails_too(&mut self, Measured { case, ended, .. }: &Measured) -> Result<bool> {
        let (Budget::Compare { .. }, Some(old), Some(failure)) =
            (self.budget, self.old, ended.end.failure())
        else {
            return Ok(false);
        };
        let fails_too = self.guide.fails_on(old, case)?;
        if fails_too {
            self.guide.notes.insert(format!(
                "{}: some generated cases end in a {}, and fail in {} too; \
         `{PROGRAM} fuzz` shows one",
                case.script.simulation,
                failure.cause,
                old.revision.as_deref().unwrap_or_default()
            ));
        }
        Ok(fails_too)
    }

    /// Says of each case whether the releases played it, or it is a [`CountedIn::NewCase`].
    fn compare_with_revisions(&mut self, cases: &[Case]) -> Result<Vec<CountedIn>> {
        if self.with_revisions.is_empty() {
            return Ok(vec![CountedIn::Current; cases.len()]);
        }
        let mut counted_in = Vec::new();
        for (cases, mut batch) in self.play_on(&self.with_revisions, cases.to_vec())? {
            counted_in.extend(batch.cases.iter().map(|case| match case.is_new {
                true => CountedIn::NewCase,
                false => CountedIn::Current,
            }));
            if !batch.suspects.is_empty() {
                batch.count(cases, &mut self.generated);
            }
            // Only what every side has played counts as compared.
            batch
                .tallies
                .iter_mut()
                .for_each(|tally| tally.agreed = None);
            batch.cases.clear();
            self.batch.absorb(batch);
        }
        Ok(counted_in)
    }

    fn play_everywhere(&mut self, picks: Picks) -> Result<()> {
        let owed = usize::try_from(self.owed()).unwrap_or(usize::MAX);
        let news = picks.failed.len() + picks.news.len();
        let rest = if picks.accepted.is_empty() {
            picks.rejected
        } else {
            picks.accepted
        };
        let mut cases = [picks.failed, picks.news, rest].concat();
        cases.truncate(match self.budget {
            Budget::Compare { .. } => owed.max(news),
            Budget::Spend { .. } => owed,
        });
        // For each case in order, the case if it was played to its end.
        let mut complete = Vec::new();
        for (cases, mut batch) in self.play_on(self.planned, cases)? {
            for (case, result) in cases.iter().zip(&batch.cases) {
                complete.push((result.ended.end == End::Complete).then(|| case.clone()));
            }
            batch.count(cases, &mut self.generated);
            if self.first_rejection.is_none() {
                self.first_rejection = batch.first_rejection().map(|it| it.1.clone());
            }
            for tally in &mut batch.tallies {
                // They were counted when only the revisions played them.
                if picks.was_guided && tally.run.revision.is_some() {
                    tally.unplayable.clear();
                }
            }
            batch.cases.clear();
            self.batch.absorb(batch);
        }
        let latest = complete.split_off(news.min(complete.len()));
        self.news.extend(complete.into_iter().flatten());
        if !latest.is_empty() {
            self.latest = latest.into_iter().flatten().collect();
        }
        Ok(())
    }

    /// In two batches at least, so that one's baseline does not leave a core idle.
    fn play_on(
        &self,
        planned: &[Comparison],
        mut cases: Vec<Case>,
    ) -> Result<Vec<(Vec<Case>, Batch)>> {
        let (checker, second) = (self.search.checker, cases.split_off(cases.len() / 2));
        let batches: Vec<_> = check::batches(cases)
            .chain(check::batches(second))
            .collect();
        let play = |cases: Vec<Case>| {
            checker
                .play_batch(planned, &cases, Effort::Search)
                .map(|batch| (cases, batch))
        };
        batches.into_par_iter().with_max_len(1).map(play).collect()
    }
}
