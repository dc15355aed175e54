//! The cases that are worth growing from: each was the first to do something, or came closest.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use driftless::protocol::{Compare, Hits, Script};
use driftless_core::error::Result;
use driftless_core::model::run::End;
use driftless_core::model::scenario::{self, Scenario, truncated};
use driftless_core::os::files;
use driftless_languages::cargo::coverage::Measured;
use driftless_languages::cargo::coverage::map::Count;

const MAX_SAVED: usize = 2048;

/// The build, and the kind of case, that a feature was counted in. Each has its own counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CountedIn {
    /// In the working tree, in a case that every release played too.
    Current,
    /// In the working tree, in a case that the releases cannot play.
    NewCase,
    /// In the release that the changes are measured from.
    Base,
}

impl CountedIn {
    /// The instrumented build whose counts these are.
    pub(super) fn build(self) -> Self {
        match self {
            Self::Current | Self::NewCase => Self::Current,
            Self::Base => Self::Base,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    /// A region ran about so many times.
    Ran { count: Count, magnitude: u32 },
    /// One outcome of a comparison. Each comparison has three slots in a row, and the middle one
    /// is for equal operands.
    Compared { slot: u32 },
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) script: Arc<Script>,
    /// The tick at which the engine rejected it, if it did.
    pub(super) rejected_at: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Corpus {
    /// An entry lives for as long as it holds a feature.
    holders: BTreeMap<(CountedIn, Feature), Holder>,
}

/// The best case so far that has a feature.
struct Holder {
    entry: Arc<Entry>,
    /// Its operands, if the feature is a comparison.
    compare: Option<Compare>,
}

/// What a case added to the corpus.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gain {
    Nothing,
    /// Two operands came closer than before. It is not news, since random ones always will.
    Closer,
    New,
}

impl Corpus {
    pub(super) fn offer(&mut self, counted_in: CountedIn, measured: &Measured) -> Gain {
        let Measured { case, ended, hits } = measured;
        let rejected_at = matches!(ended.end, End::Rejected(..)).then_some(ended.tick);
        let entry = Arc::new(Entry {
            script: Arc::clone(&case.script),
            rejected_at,
        });
        let mut gain = Gain::Nothing;
        for (feature, compare) in features(hits) {
            let this = match self.holders.get(&(counted_in, feature)) {
                None => Gain::New,
                Some(old) => match distance(compare).cmp(&distance(old.compare)) {
                    Ordering::Less => Gain::Closer,
                    // A smaller case is a better parent.
                    Ordering::Equal if entry.rank() < old.entry.rank() => Gain::Nothing,
                    _ => continue,
                },
            };
            let entry = Arc::clone(&entry);
            self.holders
                .insert((counted_in, feature), Holder { entry, compare });
            gain = gain.max(this);
        }
        gain
    }

    /// Whether a case with these hits would add to what compared cases have done.
    pub(super) fn lacks(&self, hits: &Hits) -> bool {
        features(hits).any(|(feature, compare)| {
            let holder = self.holders.get(&(CountedIn::Current, feature));
            holder.is_none_or(|old| distance(compare) < distance(old.compare))
        })
    }

    pub(super) fn has_run(&self, counted_in: CountedIn, count: Count) -> bool {
        let at = |magnitude| (counted_in, Feature::Ran { count, magnitude });
        self.holders.range(at(0)..=at(u32::MAX)).next().is_some()
    }

    /// Each region that has run, with a case that runs it.
    pub(super) fn ran(&self, counted_in: CountedIn) -> impl Iterator<Item = (Count, &Arc<Entry>)> {
        let all = self.holders.iter();
        all.filter_map(move |(key, holder)| match key {
            (own, Feature::Ran { count, .. }) if *own == counted_in => {
                Some((*count, &holder.entry))
            }
            _ => None,
        })
    }

    /// Each entry once, however many features it holds.
    pub(super) fn entries(&self) -> Vec<&Arc<Entry>> {
        let mut known = BTreeSet::new();
        let all = self.holders.values().map(|holder| &holder.entry);
        all.filter(|it| known.insert(Arc::as_ptr(it))).collect()
    }

    /// The comparisons that have not yet come out in each of the three ways, at their closest.
    pub(super) fn frontier(&self) -> Vec<(&Arc<Entry>, Compare)> {
        let has = |counted_in, slot| {
            self.holders
                .contains_key(&(counted_in, Feature::Compared { slot }))
        };
        let open = self
            .holders
            .iter()
            .filter_map(|(&(counted_in, _), holder)| {
                let compare = holder.compare?;
                let equal = compare.slot / 3 * 3 + 1;
                let is_open = !has(counted_in, equal)
                    || compare.slot == equal
                        && !(has(counted_in, equal - 1) && has(counted_in, equal + 1));
                is_open.then_some((&holder.entry, compare))
            });
        open.collect()
    }

    /// Writes one scenario a line. `untried` are from earlier searches, and got no turn in this one.
    pub(super) fn save(&self, path: &Path, untried: &[Arc<Script>]) -> Result<()> {
        let line = |script| {
            let json = Scenario::unsaved(String::new(), Arc::clone(script)).to_json();
            json.replace('\n', "") + "\n"
        };
        let own = self.entries().into_iter().map(|entry| &entry.script);
        let scripts = own.chain(untried);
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
        let last = self.rejected_at.map(|tick| tick.saturating_sub(1));
        truncated(&self.script, last.unwrap_or(u64::MAX))
    }
}

/// Roughly what playing it takes, in ticks.
pub(super) fn cost(script: &Script) -> u64 {
    1 + script.ticks + 4 * script.inputs.len() as u64
}

fn features(hits: &Hits) -> impl Iterator<Item = (Feature, Option<Compare>)> {
    let ran = hits.sums.iter().map(|&(count, times)| {
        let magnitude = Hits::magnitude(times);
        (Feature::Ran { count, magnitude }, None)
    });
    let compared = |it: &Compare| (Feature::Compared { slot: it.slot }, Some(*it));
    ran.chain(hits.compares.iter().map(compared))
}

fn distance(compare: Option<Compare>) -> u64 {
    compare.map_or(0, |it| {
        Compare::difference(it.left, it.right, it.bits).unsigned_abs()
    })
}
