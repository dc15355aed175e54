//! The search of one simulation. Each round takes what the explorer has found, and sends it through
//! the `stages`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use driftless::protocol::Brief;
use driftless_core::check::Batch;
use driftless_core::error::Result;
use driftless_core::model::run::Ended;
use driftless_core::plan::comparison::Comparison;
use driftless_core::verdict::results::{Depth, GeneratedCases, Results};

use super::brief::Briefing;
use super::budget::Budget;
use super::crashes::Crashes;
use super::explored::Explored;
use super::feed::{Feed, Surplus};
use super::pace::{Pace, Room};
use super::queue::Queue;
use super::{corpus, depth};

/// Without a time limit, a round takes so many finds: at first, and at most.
const FINDS: (u64, u64) = (16, 1024);
const POLL: Duration = Duration::from_millis(20);
/// The revisions have the start of a search to themselves, since most changes of rules show at once.
const HEAD_START: Duration = Duration::from_millis(300);

pub(super) struct Rounds<'a> {
    pub(super) briefing: Briefing<'a>,
    pub(super) planned: &'a [Comparison],
    pub(super) with_revisions: Vec<Comparison>,
    pub(super) budget: Budget,
    pub(super) began: Instant,
    brief: Brief,
    /// The second, if there is one, keeps to what the old revision can play.
    pub(super) feeds: Vec<Feed>,
    pub(super) is_blind: bool,
    pub(super) for_revisions: Stage,
    pub(super) for_every_side: Stage,
    /// Those that are tried on `host` alone first, since they may fail.
    pub(super) doubtful: Queue,
    pub(super) screening: Duration,
    /// A release has hung in a game with each of these, which costs the whole time limit every time.
    pub(super) hanging_seeds: BTreeSet<u64>,
    pub(super) crashes: Crashes<'a>,
    pub(super) generated: GeneratedCases,
    pub(super) depth: Depth,
    /// The tallies of all rounds, and the suspects of the last.
    pub(super) batch: Batch,
    pub(super) first_rejection: Option<Ended>,
    pub(super) explored: Explored,
    /// How many finds have come, how many the revisions have played, and how many they had at the last news.
    pub(super) received: u64,
    pub(super) played: u64,
    pub(super) last_news: u64,
}

#[derive(Default)]
pub(super) struct Stage {
    pub(super) queue: Queue,
    pub(super) pace: Pace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// It found drift, or did all that it owed.
    Done,
    OutOfTime,
}

impl<'a> Rounds<'a> {
    pub(super) fn start(
        briefing: Briefing<'a>,
        planned: &'a [Comparison],
        budget: Budget,
    ) -> Result<Self> {
        let (brief, strategies) = briefing.whole()?;
        let is_gate = matches!(budget, Budget::Compare { .. });
        let mut rounds = Self {
            with_revisions: planned
                .iter()
                .filter(|it| it.is_pending() && it.other.revision.is_some())
                .cloned()
                .collect(),
            generated: GeneratedCases {
                seed: Some(briefing.seeding.seed.to_string()),
                strategies,
                ..GeneratedCases::new(&planned[0].subject)
            },
            crashes: Crashes::new(briefing.checker, briefing.old, is_gate),
            is_blind: briefing.guidance.explorer().is_none(),
            began: Instant::now(),
            briefing,
            planned,
            budget,
            brief,
            feeds: Vec::new(),
            for_revisions: Stage::default(),
            for_every_side: Stage::default(),
            doubtful: Queue::default(),
            screening: Duration::ZERO,
            hanging_seeds: BTreeSet::new(),
            depth: Depth::default(),
            batch: Batch::default(),
            first_rejection: None,
            explored: Explored::default(),
            received: 0,
            played: 0,
            last_news: 0,
        };
        rounds.add_feed(rounds.brief.clone())?;
        Ok(rounds)
    }

    pub(super) fn add_feed(&mut self, brief: Brief) -> Result<()> {
        let surplus = match self.budget.time() {
            Some(_) => Surplus::IsDropped,
            None => Surplus::Waits,
        };
        let feed = match self.briefing.guidance.explorer().filter(|_| !self.is_blind) {
            Some(adapter) => Feed::start(Some(Arc::clone(adapter)), brief, surplus),
            None => Feed::start(None, self.briefing.blind(brief)?, surplus),
        };
        self.feeds.push(feed);
        Ok(())
    }

    /// Stops after the first round that shows drift.
    pub(super) fn play(&mut self, earlier: &[Explored]) -> Result<Stop> {
        let (progress, mut shown, mut shown_at) =
            (self.briefing.checker.progress, 0, Duration::ZERO);
        progress.begin(self.done_and_total().1);
        while self.batch.suspects.is_empty() && !self.is_done(earlier) {
            if self.is_out_of_time() {
                // The explorer has gone on during the last round, and may have met a crash.
                if !self.is_blind {
                    self.receive()?;
                    self.screen()?;
                }
                return Ok(Stop::OutOfTime);
            }
            self.round()?;
            let (cases, explored) = (self.generated.cases, self.explored());
            tracing::debug!(cases, explored, self.played, self.last_news, "round");
            // Each is a line in a log, so they come ever more rarely.
            let (done, elapsed) = (self.done_and_total().0.max(shown), self.began.elapsed());
            if elapsed
                > shown_at + (shown_at / 2).clamp(Duration::from_secs(3), Duration::from_secs(60))
            {
                let simulation = &self.generated.simulation;
                progress.advance(
                    done - shown,
                    &format!("{simulation}: {cases} cases of {explored} explored"),
                );
                (shown, shown_at) = (done, elapsed);
            }
        }
        Ok(Stop::Done)
    }

    fn explored(&self) -> u64 {
        match self.is_blind {
            true => self.received,
            false => self.feeds.iter().map(|it| it.headway().cases).sum(),
        }
    }

    /// Ends the explorers, and saves the corpus.
    pub(super) fn stop_exploring(&mut self) -> Result<()> {
        self.generated.explored = self.explored();
        self.explored.took = self.began.elapsed();
        if !self.is_blind {
            let headways = || self.feeds.iter().map(Feed::headway);
            self.depth.accepted = headways().map(|it| it.accepted).sum();
            self.depth.refused = headways().map(|it| it.refused).sum();
            let has_others = self.briefing.checker.offers().len() > 1;
            (self.depth.lines, self.depth.lines_reached) =
                (self.briefing.guidance).lines(&self.explored.regions, has_others);
        }
        self.generated.depth = Some(self.depth);
        let kept = Vec::from_iter(self.feeds.iter_mut().flat_map(Feed::stop));
        let file = self.briefing.file().filter(|_| !kept.is_empty());
        file.map_or(Ok(()), |file| corpus::save(&file, corpus::bounded(&kept)))
    }

    /// `is_whole` says that no finding cut the search short.
    pub(super) fn finish(self, is_whole: bool) -> (Results, Explored) {
        let mut notes = self.briefing.notes();
        notes.extend(self.crashes.notes);
        notes.extend(depth::note(&self.generated).filter(|_| is_whole));
        let results = Results {
            generated: vec![self.generated],
            notes,
            ..Results::default()
        };
        (results, self.explored)
    }

    fn round(&mut self) -> Result<()> {
        self.receive()?;
        self.screen()?;
        let is_timed = self.budget.time().is_some();
        if !self.is_exploring() {
            // Only the number of cases is left to make up.
            let rest = self.for_revisions.queue.take(Room::UNLIMITED, usize::MAX);
            rest.into_iter().for_each(|find| self.send_everywhere(find));
        }
        self.compare_with_revisions()?;
        let head_start = self
            .budget
            .time()
            .map_or(Duration::ZERO, |it| HEAD_START.min(it / 8));
        let has_had_its_share =
            self.for_every_side.pace.spent + head_start > self.began.elapsed() / 2;
        let waits = is_timed && self.has_first_stage() && has_had_its_share;
        if self.batch.suspects.is_empty() && !waits {
            self.play_everywhere()?;
        }
        Ok(())
    }

    /// Takes what has come, or without a time limit a fixed number of finds.
    fn receive(&mut self) -> Result<()> {
        let is_timed = self.budget.time().is_some();
        let is_idle = self.for_revisions.queue.is_empty() && self.for_every_side.queue.is_empty();
        let most = match is_timed && !self.is_blind {
            true => 16 * FINDS.1,
            false if !is_idle || !self.doubtful.is_empty() => 0,
            false => self.received.clamp(FINDS.0, FINDS.1),
        };
        for index in 0..self.feeds.len() {
            let mut count = 0;
            while count < most && !self.feeds[index].has_ended {
                let may_wait =
                    self.for_revisions.queue.is_empty() && count == 0 || self.is_blind || !is_timed;
                match self.feeds[index].next(if may_wait { POLL } else { Duration::ZERO })? {
                    Some(find) => {
                        count += 1;
                        self.sort(find);
                    }
                    None if is_timed => break,
                    None => {}
                }
            }
        }
        if !self.is_blind && self.feeds.iter().all(|it| it.has_ended) {
            self.crashes.notes.insert(format!(
                "{}: the search went on blind, since the engine could not be explored in its own process",
                self.generated.simulation
            ));
            self.is_blind = true;
            self.add_feed(self.brief.clone())?;
        }
        Ok(())
    }
}
