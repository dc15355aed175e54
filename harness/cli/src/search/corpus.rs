//! The cases that are worth growing from: each was the first to do something, or came closest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use driftless::protocol::{Compare, Hits, Script};

use crate::coverage::Measured;
use crate::coverage::map::Count;
use crate::error::Result;
use crate::model::run::End;
use crate::model::scenario::{self, Scenario, truncated};
use crate::os::files;

const MAX_SAVED: usize = 2048;

/// Where a feature was seen. Each has its own counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Seen {
    /// In the working tree, in a case that every release played too.
    Current,
    /// In the working tree, in a case that the releases cannot play.
    NewCase,
    /// In the release that the changes are measured from.
    Base,
}

impl Seen {
    /// Stands for the build whose counts these are.
    pub(super) fn build(self) -> Self {
        if self == Self::Base {
            self
        } else {
            Self::Current
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Ran {
        count: Count,
        magnitude: u32,
    },
    /// One outcome of a comparison. The three of a place are neighbours, with "equal" in the middle.
    Compared {
        slot: u32,
    },
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) script: Arc<Script>,
    /// The tick at which the engine rejected it, if it did.
    pub(crate) rejected_at: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Corpus {
    /// An entry lives for as long as it holds a feature.
    holders: BTreeMap<(Seen, Feature), (Arc<Entry>, Option<Compare>)>,
}

/// What a case added to the corpus.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gain {
    Nothing,
    /// Two numbers came closer than before. Random ones keep doing that for ever.
    Closer,
    New,
}

impl Corpus {
    pub(super) fn offer(&mut self, seen: Seen, measured: &Measured) -> Gain {
        let Measured { case, ended, hits } = measured;
        let rejected_at = matches!(ended.end, End::Rejected(..)).then_some(ended.tick);
        let entry = Arc::new(Entry {
            script: Arc::clone(&case.script),
            rejected_at,
        });
        let mut gain = Gain::Nothing;
        for (feature, compare) in features(hits) {
            let this = match self.holders.get(&(seen, feature)) {
                None => Gain::New,
                Some((_, held)) if distance(compare) < distance(*held) => Gain::Closer,
                // Otherwise a smaller case is a better parent, and no news.
                Some((old, held))
                    if distance(compare) == distance(*held) && entry.rank() < old.rank() =>
                {
                    Gain::Nothing
                }
                Some(_) => continue,
            };
            self.holders
                .insert((seen, feature), (Arc::clone(&entry), compare));
            gain = gain.max(this);
        }
        gain
    }

    /// Whether a case with these hits would add to what compared cases have done.
    pub(super) fn lacks(&self, hits: &Hits) -> bool {
        features(hits).any(|(feature, compare)| {
            self.holders
                .get(&(Seen::Current, feature))
                .is_none_or(|(_, held)| distance(compare) < distance(*held))
        })
    }

    /// The regions that some case has run.
    pub(crate) fn reached(&self, seen: Seen) -> BTreeSet<Count> {
        self.ran(seen).map(|(count, _)| count).collect()
    }

    pub(super) fn has_run(&self, seen: Seen, count: Count) -> bool {
        let at = |magnitude| (seen, Feature::Ran { count, magnitude });
        self.holders.range(at(0)..=at(u32::MAX)).next().is_some()
    }

    /// Each region that has run, with a case that runs it.
    pub(super) fn ran(&self, seen: Seen) -> impl Iterator<Item = (Count, &Arc<Entry>)> {
        self.holders
            .iter()
            .filter_map(move |(key, (entry, _))| match key {
                (own, Feature::Ran { count, .. }) if *own == seen => Some((*count, entry)),
                _ => None,
            })
    }

    /// Each once. With `seen`, only those that hold a feature from there.
    pub(crate) fn entries(&self, seen: Option<Seen>) -> Vec<&Arc<Entry>> {
        let mut known = BTreeSet::new();
        let own = self
            .holders
            .iter()
            .filter(|((own, _), _)| seen.is_none_or(|seen| seen == *own));
        own.map(|(_, (entry, _))| entry)
            .filter(|entry| known.insert(Arc::as_ptr(entry)))
            .collect()
    }

    /// The comparisons that have not yet come out in each of the three ways, at their closest.
    pub(super) fn frontier(&self) -> Vec<(&Arc<Entry>, Compare)> {
        let has = |seen, slot| {
            self.holders
                .contains_key(&(seen, Feature::Compared { slot }))
        };
        let open = self
            .holders
            .iter()
            .filter_map(|(&(seen, _), (entry, compare))| {
                let compare = (*compare)?;
                let equal = compare.slot / 3 * 3 + 1;
                let is_open = !has(seen, equal)
                    || compare.slot == equal && !(has(seen, equal - 1) && has(seen, equal + 1));
                is_open.then_some((entry, compare))
            });
        open.collect()
    }

    /// Writes one scenario a line. `untried` are those of earlier searches that this one had no time for.
    pub(super) fn save(&self, path: &Path, untried: &[Arc<Script>]) -> Result<()> {
        let line = |script| {
            Scenario::unsaved(String::new(), Arc::clone(script))
                .to_json()
                .replace('\n', "")
                + "\n"
        };
        let scripts = self
            .entries(None)
            .into_iter()
            .map(|entry| &entry.script)
            .chain(untried);
        files::write(path, scripts.take(MAX_SAVED).map(line).collect::<String>())
    }

    /// The cases of an earlier search. It is only a cache, so what cannot be read is passed over.
    pub(super) fn load(path: &Path) -> Vec<Arc<Script>> {
        let text = files::read_text(path, scenario::MAX_BYTES).unwrap_or_default();
        text.lines()
            .filter_map(|line| Some(scenario::parse(line).ok()?.script))
            .collect()
    }
}

impl Entry {
    /// The lower, the better as a parent.
    pub(super) fn rank(&self) -> (bool, u64) {
        (self.rejected_at.is_some(), cost(&self.script))
    }

    /// The script without the tick that was rejected, so that what is added to it is played.
    pub(super) fn accepted_part(&self) -> Script {
        truncated(
            &self.script,
            self.rejected_at
                .map_or(u64::MAX, |tick| tick.saturating_sub(1)),
        )
    }
}

/// Roughly what playing it takes, in ticks.
pub(super) fn cost(script: &Script) -> u64 {
    1 + script.ticks + 4 * script.inputs.len() as u64
}

fn features(hits: &Hits) -> impl Iterator<Item = (Feature, Option<Compare>)> {
    let ran = hits.sums.iter().map(|&(count, times)| {
        (
            Feature::Ran {
                count,
                magnitude: Hits::magnitude(times),
            },
            None,
        )
    });
    ran.chain(
        hits.compares
            .iter()
            .map(|compare| (Feature::Compared { slot: compare.slot }, Some(*compare))),
    )
}

fn distance(compare: Option<Compare>) -> u64 {
    compare.map_or(0, |it| {
        Compare::difference(it.left, it.right, it.bits).unsigned_abs()
    })
}
