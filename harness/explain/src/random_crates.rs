//! The crates for random numbers that an engine links, and what their versions imply.

use std::collections::BTreeSet;

use driftless_core::error::Result;
use driftless_core::run::Adapter;

/// The versions of `rand` whose ranges over `usize` depend on the pointer width.
const OLD_RAND: [&str; 2] = ["0.7.", "0.8."];
/// Crates for random numbers that do not have `rand` as a word of their name.
const OTHER_RANDOM_CRATES: [&str; 6] = [
    "fastrand",
    "nanorand",
    "oorandom",
    "tinyrand",
    "turborand",
    "wyrand",
];

/// Names with their versions.
pub(super) type Crates = BTreeSet<(String, String)>;

/// The crates for random numbers that an engine links.
pub(super) fn of(adapter: &Adapter) -> Result<Crates> {
    let all = adapter.workspace.language.linked()?.packages.into_iter();
    Ok(all.filter(|(name, _)| is_random(name)).collect())
}

pub(super) fn has_old_rand(crates: &Crates) -> bool {
    let is_old = |version: &str| OLD_RAND.iter().any(|old| version.starts_with(old));
    crates
        .iter()
        .any(|(name, version)| name == "rand" && is_old(version))
}

fn is_random(name: &str) -> bool {
    name.split(['-', '_']).any(|word| word == "rand") || OTHER_RANDOM_CRATES.contains(&name)
}

/// A crate that moved to an incompatible version, as it was and as it is. Compatible versions
/// promise the same values, and do not count.
pub(super) fn upgraded(old: &Crates, new: &Crates) -> Option<(String, String)> {
    old.iter().find_map(|(name, was)| {
        let compatible = semver::VersionReq::parse(was).ok()?;
        let versions = || {
            new.iter()
                .filter(|each| each.0 == *name)
                .map(|each| &each.1)
        };
        let is_kept = versions().any(|now| now.parse().is_ok_and(|now| compatible.matches(&now)));
        let now = versions().next_back().filter(|_| !is_kept)?;
        Some((format!("{name} {was}"), format!("{name} {now}")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_is_not_for_random_numbers_by_a_few_letters_of_its_name() {
        assert!(
            ["rand", "rand_distr", "bevy_rand", "fastrand"]
                .into_iter()
                .all(is_random)
        );
        assert!(
            !["operand", "strand", "random-names"]
                .into_iter()
                .any(is_random)
        );
    }

    #[test]
    fn only_an_incompatible_version_of_one_crate_is_an_upgrade() {
        let one = |name: &str, version: &str| Crates::from([(name.into(), version.into())]);
        let to = |name, version| upgraded(&one("rand", "0.8.5"), &one(name, version));
        assert_eq!(
            to("rand", "0.9.0"),
            Some(("rand 0.8.5".into(), "rand 0.9.0".into()))
        );
        assert_eq!((to("rand", "0.8.6"), to("fastrand", "2.0.0")), (None, None));
    }
}
