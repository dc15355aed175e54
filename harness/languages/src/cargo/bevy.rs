//! Which of Bevy's features a game's rules must be checked with.
//!
//! A game's binary has the renderer, and that switches on some hundred features of crates that the rules
//! link too. Only a few can change play.

use std::collections::BTreeSet;

use cargo_metadata::{DependencyKind, Package};

/// Bevy's features that can change play, each with the groups that have it. `std` and `libm` choose the
/// maths, `multi_threaded` the order of `par_iter`, and the last what the state holds.
const OWN: [(&str, &[&str]); 4] = [
    ("std", &["default", "2d", "3d", "ui", "default_platform"]),
    ("libm", &["default_no_std"]),
    (
        "multi_threaded",
        &["default", "2d", "3d", "ui", "default_platform"],
    ),
    (
        "reflect_auto_register",
        &["default", "2d", "3d", "ui", "default_app"],
    ),
];

/// What those come to in the crates that Bevy links, and what else there changes a result.
const BELOW: [(&str, &[&str]); 6] = [
    ("bevy_math", &["std", "libm"]),
    ("bevy_reflect", &["auto_register"]),
    ("bevy_tasks", &["multi_threaded"]),
    (
        "glam",
        &["std", "libm", "core-simd", "fast-math", "scalar-math"],
    ),
    ("num-traits", &["std"]),
    (
        "serde_json",
        &["arbitrary_precision", "float_roundtrip", "preserve_order"],
    ),
];

/// What Bevy brings into a workspace.
#[derive(Default)]
pub(super) struct Brought {
    /// Bevy, and all that it links.
    pub(super) crates: BTreeSet<String>,
    /// Each crate and feature that a manifest of the user's names, outside Bevy's own crates.
    pub(super) asked: BTreeSet<(String, String)>,
}

impl Brought {
    /// Whether the rules may be checked without a feature that the game has.
    pub(super) fn excuses(&self, package: &str, feature: &str) -> bool {
        let can_change_play = match package {
            "bevy" => OWN.iter().any(|it| it.0 == feature),
            _ => BELOW
                .iter()
                .any(|it| it.0 == package && it.1.contains(&feature)),
        };
        let is_asked = self.asked.contains(&(package.into(), feature.into()));
        self.crates.contains(package) && !can_change_play && !is_asked
    }
}

/// Bevy's features that can change play, of those that these packages ask for.
pub(super) fn features_of(packages: &[&Package]) -> Vec<&'static str> {
    let all = packages.iter().flat_map(|it| &it.dependencies);
    let mut asked = Vec::new();
    for bevy in all.filter(|it| it.kind == DependencyKind::Normal && it.name == "bevy") {
        asked.extend(bevy.features.iter().map(String::as_str));
        asked.extend(bevy.uses_default_features.then_some("default"));
    }
    let is_on = |(name, groups): &&(&str, &[&str])| {
        asked.iter().any(|it| it == name || groups.contains(it))
    };
    OWN.iter().filter(is_on).map(|it| it.0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_renderer_brings_and_cannot_change_play_is_excused() {
        let brought = Brought {
            crates: ["bevy", "glam", "smallvec"].map(String::from).into(),
            asked: [("smallvec".into(), "union".into())].into(),
        };
        let excuses = |it: &str| {
            let (package, feature) = it.split_once('/').unwrap();
            brought.excuses(package, feature)
        };
        for harmless in ["bevy/bevy_render", "glam/encase", "smallvec/const_new"] {
            assert!(excuses(harmless), "{harmless}");
        }
        for held in [
            "bevy/multi_threaded",
            "glam/libm",
            "smallvec/union",
            "avian2d/simd",
        ] {
            assert!(!excuses(held), "{held}");
        }
    }
}
