//! Which scenarios a command plays, and what is missing beside them.

use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use driftless::json::Step;
use driftless::protocol::Offer;

use super::goldens;
use super::scenarios::Loaded;
use crate::error::{Error, Result};
use crate::model::golden::Golden;
use crate::model::scenario::{self, Scenario};
use crate::plan::comparison::{Comparison, GapKind, Reason};
use crate::program::PROGRAM;
use crate::verdict::results::Results;

/// The `index`th of `count` parts, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

#[derive(Clone, Debug)]
pub struct Selection {
    /// The scenarios under the workspace's folder.
    pub pinned: Vec<Arc<Scenario>>,
    /// Those of the command line, which are played in their place.
    pub named: Vec<Arc<Scenario>>,
    /// An error for each pinned scenario that is too long to read. The rest are still played.
    pub too_long: Vec<Error>,
    /// Whether the scenarios that are marked `long` are played too.
    pub long: bool,
    pub shard: Option<Shard>,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        };
        (parse().filter(|shard| (1..=shard.count).contains(&shard.index)))
            .ok_or("a shard is I/N, with I from 1 to N")
    }
}

impl Shard {
    pub fn of<T>(shard: Option<Self>, items: Vec<T>) -> Vec<T> {
        let Self { index, count } = shard.unwrap_or(Self { index: 1, count: 1 });
        items.into_iter().skip(index - 1).step_by(count).collect()
    }
}

impl Selection {
    /// Reads the files, so that a bad one is refused before anything is built.
    pub fn load(root: &Path, arguments: &[String]) -> Result<Self> {
        let mut named: Vec<Arc<Scenario>> = Vec::new();
        for argument in arguments {
            for scenario in Scenario::resolve(root, argument)? {
                if !named.iter().any(|other| **other == scenario) {
                    named.push(Arc::new(scenario));
                }
            }
        }
        Self::with(root, named)
    }

    pub fn with(root: &Path, named: Vec<Arc<Scenario>>) -> Result<Self> {
        let (mut pinned, mut too_long) = (Vec::new(), Vec::new());
        for path in Scenario::paths(root)? {
            if named.is_empty() {
                match Scenario::load_unless_too_long(root, &path)? {
                    Loaded::Scenario(scenario) => pinned.push(Arc::new(scenario)),
                    Loaded::TooLong(error) => too_long.push(error),
                }
            } else {
                // A bad file that was not asked for is no error.
                let known = named.iter().find(|it| it.path() == Some(&path)).cloned();
                pinned.extend(known.or_else(|| Scenario::load(root, &path).ok().map(Arc::new)));
            }
        }
        Ok(Self {
            pinned,
            named,
            too_long,
            long: false,
            shard: None,
        })
    }

    /// For a command that takes one scenario.
    pub fn only(&self) -> Result<&Arc<Scenario>> {
        match &self.named[..] {
            [only] => Ok(only),
            _ => Err(Error::Input(
                "name one scenario, not a folder of them".to_owned(),
            )),
        }
    }

    pub fn is_everything(&self) -> bool {
        self.named.is_empty()
    }

    /// Those that were named, or else all.
    pub fn requested(&self) -> &[Arc<Scenario>] {
        if self.is_everything() {
            &self.pinned
        } else {
            &self.named
        }
    }

    /// The scenarios to play on the current rules, and the notes, gaps and errors about the rest.
    pub fn playable(&self, root: &Path, offers: &[Offer]) -> (Vec<Arc<Scenario>>, Results) {
        let (mut playable, mut left_out) = self.on_current_rules(root, offers);
        if self.is_everything() {
            let long = playable.extract_if(.., |scenario| scenario.long && !self.long);
            let titles = Vec::from_iter(long.map(|scenario| scenario.title())).join(", ");
            if !titles.is_empty() {
                let note = format!("left out without --long: {titles}");
                left_out.notes.push(note);
            }
            left_out
                .comparisons
                .extend(self.scenario_gaps(&playable, offers));
        }
        (Shard::of(self.shard, playable), left_out)
    }

    /// A gap for each simulation that none of `played` is of.
    fn scenario_gaps(&self, played: &[Arc<Scenario>], offers: &[Offer]) -> Vec<Comparison> {
        let is_unplayed = |offer: &&Offer| played.iter().all(|it| it.simulation() != offer.name);
        let gap = |Offer { name, .. }: &Offer| {
            let has_long = self
                .pinned
                .iter()
                .any(|it| it.long && it.simulation() == name);
            let which = if has_long && !self.long {
                " but long ones"
            } else {
                ""
            };
            let message = format!(
                "{name} has no scenario{which}; add one under {}",
                scenario::FOLDER
            );
            Comparison::absent(Reason::gap(GapKind::NoScenario, message))
        };
        offers.iter().filter(is_unplayed).map(gap).collect()
    }

    fn on_current_rules(&self, root: &Path, offers: &[Offer]) -> (Vec<Arc<Scenario>>, Results) {
        let mut playable = Vec::new();
        let mut left_out = Results {
            errors: self.too_long.clone(),
            ..Results::default()
        };
        for scenario in self.requested() {
            let title = scenario.title();
            let now = offer(root, scenario, offers).map(|offer| offer.rules);
            match (now, scenario.rules) {
                (Err(error), _) => left_out.errors.push(error),
                (Ok(now), Some(rules)) if rules < now && self.is_everything() => {
                    left_out.notes.push(format!(
                        "{title} is retired: it was recorded on rules {rules}, \
                         `{PROGRAM} replay` plays it, and \
                         `{PROGRAM} migrate` carries its inputs over"
                    ));
                }
                (Ok(now), Some(rules)) if rules != now => {
                    left_out.errors.push(Error::Unable(format!(
                        "{title} was recorded on rules {rules}, but this is rules {now}; \
                         `{PROGRAM} replay` plays it"
                    )));
                }
                _ => {
                    left_out.notes.extend(scenario.shortcomings());
                    playable.push(Arc::clone(scenario));
                }
            }
        }
        (playable, left_out)
    }

    /// The files of goldens that no scenario uses, apart from those of older rules. There are
    /// none unless all scenarios were asked for and could be read.
    pub fn unused_goldens(&self, root: &Path, offers: &[Offer]) -> Result<Vec<String>> {
        if !self.is_everything() || !self.too_long.is_empty() {
            return Ok(Vec::new());
        }
        let is_unused = |file: &String| {
            let (name, rules) = goldens::name_and_rules(file).expect("listed for its name");
            let is_older = |golden: &Golden| {
                let own = offers.iter().find(|offer| offer.name == golden.simulation);
                own.is_some_and(|offer| offer.rules > rules)
            };
            !self.pinned.iter().any(|scenario| scenario.name == name)
                && !matches!(Golden::read(root, file), Ok(Some(golden)) if is_older(&golden))
        };
        Ok(goldens::files(root)?
            .into_iter()
            .filter(is_unused)
            .collect())
    }

    /// A gap for each unused golden, which nothing can be compared with.
    pub fn golden_gaps(&self, root: &Path, offers: &[Offer]) -> Result<Results> {
        let gap = |file| {
            let message =
                format!("{file} has no scenario; restore the scenario, or run `{PROGRAM} bless`");
            Comparison::absent(Reason::gap(GapKind::UnusedGolden, message))
        };
        Ok(Vec::from_iter(self.unused_goldens(root, offers)?.into_iter().map(gap)).into())
    }
}

/// The simulation that a scenario names.
pub fn offer<'a>(root: &Path, scenario: &Scenario, offers: &'a [Offer]) -> Result<&'a Offer> {
    let wanted = scenario.simulation();
    offers.iter().find(|it| it.name == wanted).ok_or_else(|| {
        let names = Vec::from_iter(offers.iter().map(|offer| offer.name.as_str())).join(", ");
        let message = format!("golden/ has no simulation `{wanted}`; it has {names}");
        scenario.blame(root, &[Step::Key("simulation".into())], &message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_cover_every_item_once() {
        let part = |text: &str| Shard::of(text.parse().ok(), vec![0, 1, 2, 3, 4]);
        assert_eq!(
            [part("1/3"), part("2/3"), part("3/3")],
            [vec![0, 3], vec![1, 4], vec![2]]
        );
        assert!(
            ["0/3", "4/3", "3", "a/b"]
                .iter()
                .all(|text| text.parse::<Shard>().is_err())
        );
    }
}
