//! Finding the goldens that `bless` would change, and writing them.

use std::path::Path;

use driftless_core::compare;
use driftless_core::error::Result;
use driftless_core::model::golden::Golden;
use driftless_core::os::files;
use driftless_core::plan::comparison::Subject;
use driftless_core::project::goldens;
use driftless_core::verdict::results::{FileChange, PlayedScenario, Results};

/// A golden that is not what its file holds.
pub(crate) struct NewGolden {
    pub subject: Subject,
    pub golden: Golden,
    name: String,
    old: Option<Golden>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    Golden,
    /// A `.snap.new` file, for `cargo insta review`.
    Review,
}

impl NewGolden {
    pub(crate) fn all(root: &Path, played: &[PlayedScenario]) -> Vec<Self> {
        let new = |played: &PlayedScenario| {
            let (scenario, golden) = (&played.scenario, played.golden.clone()?);
            // One that cannot be read is replaced.
            let old = Golden::read(root, &goldens::file(&scenario.name, golden.rules))
                .ok()
                .flatten();
            (old.as_ref() != Some(&golden)).then(|| Self {
                subject: Subject::Scenario(scenario.clone()),
                name: scenario.name.clone(),
                golden,
                old,
            })
        };
        played.iter().filter_map(new).collect()
    }

    pub(crate) fn write_all(
        all: &[Self],
        root: &Path,
        destination: Destination,
    ) -> Result<Results> {
        let mut results = match (all.is_empty(), destination) {
            (true, _) => Results::note("every golden is up to date"),
            (false, Destination::Review) => {
                Results::note("run `cargo insta review` to accept or reject the changes")
            }
            (false, Destination::Golden) => Results::default(),
        };
        for Self {
            golden, name, old, ..
        } in all
        {
            let file = goldens::file(name, golden.rules);
            let pending = format!("{file}.new");
            // One that is left over would undo this when it is accepted.
            std::fs::remove_file(root.join(&pending)).ok();
            let file = if destination == Destination::Review {
                pending
            } else {
                file
            };
            files::write(&root.join(&file), golden.snapshot(name))?;
            results.changes.push(FileChange {
                file,
                what: describe(old.as_ref(), golden),
            });
        }
        Ok(results)
    }

    /// Whether it replaces a golden of the same scenario that played otherwise.
    pub(crate) fn changes_play(&self) -> bool {
        self.old
            .as_ref()
            .is_some_and(|old| old.contradicts(&self.golden))
    }
}

fn describe(old: Option<&Golden>, new: &Golden) -> String {
    let short = |it: &Golden| String::from_iter(it.summary.fingerprint.chars().take(12));
    let Some(old) = old else {
        return format!("new, {}", short(new));
    };
    let why = match compare::checkpoints(&old.summary, &new.summary) {
        _ if !old.is_comparable(new) => "the scenario was edited".to_owned(),
        _ if !new.members.is_empty() => {
            format!("{} members differ", compare::members(old, new).len())
        }
        Some((first, last)) => format!("it first differs in ticks {first} to {last}"),
        None => "rewritten".to_owned(),
    };
    format!("{} -> {}, {why}", short(old), short(new))
}
