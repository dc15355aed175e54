//! Counting how one side's cases compared, and concluding from the count.

use std::collections::BTreeSet;

use crate::compare::{Agreement, Match};
use crate::error::Error;
use crate::model::accept::Accept;
use crate::model::finding::Cause;
use crate::model::mode::Mode;
use crate::model::run::{End, Run};
use crate::plan::comparison::{Conclusion, Reason};

/// How the cases of one run have compared so far.
#[derive(Clone, Debug)]
pub struct Tally {
    pub run: Run,
    /// Of the cases that both sides played to the last tick, alike.
    pub agreed: Option<Agreement>,
    /// Cases that it should have played and did not reach.
    pub unreached: u64,
    pub changed_layout: bool,
    /// The entries that have excused a difference.
    accepted: Vec<Accept>,
    /// Whether no case used what the mode varies.
    is_unused: bool,
    /// The earliest tick at which a case diverged.
    pub diverged: Option<u64>,
    /// How each case ended that the baseline can play, and a release or a racing clock cannot.
    pub unplayable: Vec<End>,
    /// The changes that were left out, since the engine will not play with them.
    pub refused: BTreeSet<String>,
    /// The files in a player's folders that could not be varied, since this machine lacks them.
    pub missing: BTreeSet<String>,
    pub error: Option<Error>,
}

impl Tally {
    /// Before any of the `due` cases has been played.
    pub fn new(run: Run, due: usize) -> Self {
        Self {
            run,
            agreed: None,
            unreached: due as u64,
            changed_layout: false,
            accepted: Vec::new(),
            is_unused: false,
            diverged: None,
            unplayable: Vec::new(),
            refused: BTreeSet::new(),
            missing: BTreeSet::new(),
            error: None,
        }
    }

    pub fn failed(run: Run, error: Error) -> Self {
        Self {
            error: Some(error),
            ..Self::new(run, 0)
        }
    }

    pub fn unused(run: Run) -> Self {
        Self {
            is_unused: true,
            ..Self::new(run, 0)
        }
    }

    pub fn count(&mut self, found: &Match) {
        match found {
            Match::Unfinished => return,
            Match::Rejected => {}
            Match::Same(agreement) | Match::Layout(agreement) => {
                self.agree(Some(*agreement));
                self.changed_layout |= matches!(found, Match::Layout(_));
            }
            Match::Accepted(entries) => self.accept(entries),
            Match::Unplayable(end) => self.unplayable.push(end.clone()),
            Match::Diverged(divergence) => self.diverge(Some(divergence.tick)),
        }
        self.unreached -= 1;
    }

    /// How many cases both sides played to the last tick, alike.
    pub fn same(&self) -> u64 {
        self.agreed.map_or(0, Agreement::cases)
    }

    /// Adds the tally of other cases.
    pub fn add(&mut self, other: Self) {
        self.agree(other.agreed);
        self.unreached += other.unreached;
        self.changed_layout |= other.changed_layout;
        self.accept(&other.accepted);
        self.is_unused &= other.is_unused;
        self.diverge(other.diverged);
        self.unplayable.extend(other.unplayable);
        self.refused.extend(other.refused);
        self.missing.extend(other.missing);
        self.error = self.error.take().or(other.error);
    }

    /// Adds the tally of another try of the same cases, which count only once.
    pub fn add_try(&mut self, other: Self) {
        let widest = self.agreed.max(other.agreed);
        self.add(other);
        self.agreed = widest;
    }

    fn agree(&mut self, more: Option<Agreement>) {
        self.agreed = self.agreed.into_iter().chain(more).reduce(Agreement::and);
    }

    fn accept(&mut self, entries: &[Accept]) {
        for entry in entries {
            if !self.accepted.contains(entry) {
                self.accepted.push(entry.clone());
            }
        }
    }

    fn diverge(&mut self, tick: Option<u64>) {
        self.diverged = self.diverged.into_iter().chain(tick).min();
    }

    /// A run is the same only if it reached every case, and finished at least one. `title` names
    /// the cases.
    pub fn conclusion(&self, title: &str) -> Conclusion {
        if let Some(tick) = self.diverged {
            return Conclusion::Diverged { tick };
        }
        Conclusion::NotRun(match (&self.error, self.agreed) {
            (Some(error), _) => Reason::Failed(error.clone()),
            _ if self.unreached > 0 => Reason::Unfinished,
            _ if !self.accepted.is_empty() => return Conclusion::Accepted(self.accepted.clone()),
            (_, Some(agreement)) => return Conclusion::Same(agreement),
            _ if self.is_unused => Reason::Unused,
            _ => (self.excuse(title)).map_or(Reason::Unfinished, Reason::Excused),
        })
    }

    /// Why it is no fault that no case was compared.
    fn excuse(&self, title: &str) -> Option<String> {
        let run = &self.run;
        Some(match (&run.saved_by, self.unplayable.is_empty()) {
            (Some(label), true) => format!(
                "{title} is not continued from a save of {label}, which does not play it alike"
            ),
            (Some(label), false) => {
                format!("saves of {label} are refused, under a raised SAVE_VERSION")
            }
            (None, true) => return None,
            (None, false) if run.mode == Mode::Session => format!(
                "the state's layout has changed since {run} was played, so its digests were not compared"
            ),
            (None, false) => {
                let label = run.revision.as_deref().unwrap_or_default();
                format!("{title} is not compared with {label}, which cannot play it")
            }
        })
    }

    pub fn refusal_note(&self, simulation: &str) -> Option<String> {
        const MAX_NAMED: usize = 4;
        let mut named = Vec::from_iter(self.refused.iter().take(MAX_NAMED).cloned());
        let more = self.refused.len() - named.len();
        named.extend((more > 0).then(|| format!("with {more} more such changes")));
        let list = named.join(", or ");
        (!list.is_empty())
            .then(|| format!("{simulation} does not play {list}, so that was not compared"))
    }

    /// What a release did with the cases that only the baseline can play.
    pub fn unplayable_notes(&self, title: &str) -> Vec<String> {
        if [Mode::Clock, Mode::Environment].contains(&self.run.mode) && !self.unplayable.is_empty()
        {
            return vec![format!(
                "{title} stops or waits for ever in some tries of `{}`, so those were not compared",
                self.run.mode
            )];
        }
        let verb = |end: &End| match end {
            End::Rejected(..) => "rejects",
            End::Failed(failure) if failure.cause == Cause::Timeout => "hangs on",
            _ => "fails on",
        };
        let note = |wanted: &str| {
            let mut ends = self.unplayable.iter().filter(|end| verb(end) == wanted);
            let first = match ends.next()? {
                End::Rejected(_, message) => message,
                end => &end.failure()?.message,
            };
            let (label, count) = (self.run.revision.as_ref()?, ends.count() + 1);
            Some(format!(
                "{title}: {label} {wanted} {count} that this revision plays, so those were not compared (the first: {})",
                first.lines().next().unwrap_or_default()
            ))
        };
        ["rejects", "hangs on", "fails on"]
            .into_iter()
            .filter_map(note)
            .collect()
    }
}
