use super::*;
use crate::model::finding::Cause::{Float, Portability};

fn traits(architecture: &str) -> Traits {
    Traits {
        target: format!("{architecture}-unknown-linux-gnu"),
        compiler: String::new(),
        profile: "release".into(),
        debug_assertions: false,
        pointer_bits: if architecture.ends_with("86") { 32 } else { 64 },
        big_endian: architecture == "s390x",
        target_features: Vec::new(),
        rustflags: Vec::new(),
        features: Vec::new(),
        env: Default::default(),
        runner: Vec::new(),
    }
}

fn causes(
    differing: &[&str],
    agreeing: &[&str],
    clue: Clue,
    change: fn(&mut Evidence<'_>),
) -> Vec<Cause> {
    let all = |names: &[&str]| names.iter().map(|name| traits(name)).collect::<Vec<_>>();
    let (host, differing, agreeing) = (traits("x86_64"), all(differing), all(agreeing));
    let run = Run {
        platform: String::new(),
        revision: None,
        mode: Mode::Plain,
        saved_on: None,
    };
    let clues = [clue];
    let mut evidence = Evidence {
        differing: differing
            .iter()
            .map(|traits| (run.clone(), traits))
            .collect(),
        agreeing: agreeing.iter().collect(),
        clues: &clues,
        ..Evidence::new(&host)
    };
    change(&mut evidence);
    judge(&evidence).causes
}

#[test]
fn a_platform_that_agrees_rules_a_cause_out() {
    let opaque = |differing, agreeing| causes(differing, agreeing, Clue::None, |_| {});
    assert_eq!(opaque(&["s390x"], &[]), [Float, Portability]);
    assert_eq!(opaque(&["s390x"], &["aarch64"]), [Portability]);
    assert_eq!(opaque(&["i586"], &[]), [Float, Portability]);
    assert_eq!(opaque(&["i586"], &["i686"]), [Float]);
    assert_eq!(opaque(&["i586", "i686"], &[]), [Portability]);
}

#[test]
fn the_values_tell_a_nan_from_a_char() {
    let on_arm = |clue| causes(&["aarch64"], &[], clue, |_| {});
    assert_eq!(on_arm(Clue::None), [Float, Portability]);
    assert_eq!(on_arm(Clue::NanBits), [Float]);
    assert_eq!(on_arm(Clue::ByteSign), [Portability]);
}

#[test]
fn a_second_explanation_keeps_the_cause_open() {
    let on_i686 = |change| causes(&["i686"], &[], Clue::None, change);
    assert_eq!(
        on_i686(|evidence| evidence.follows_maths = true),
        [Float, Portability]
    );
    assert_eq!(
        on_i686(|evidence| evidence.draws_by_width = true),
        [Rng, Portability]
    );
    assert_eq!(on_i686(|evidence| evidence.side_repeats = false), []);
}

#[test]
fn a_baseline_that_does_not_repeat_is_never_blamed_on_a_platform() {
    let unsteady = |clue, change| causes(&["i686"], &[], clue, change);
    assert_eq!(
        unsteady(Clue::Wrapped, |evidence| evidence.baseline_repeats = false),
        [Ordering, Environment]
    );
    let by_hash_keys = |evidence: &mut Evidence<'_>| {
        (evidence.baseline_repeats, evidence.unsteady) =
            (false, Some(Unsteady(Ambient::HashKeys, None)));
    };
    assert_eq!(unsteady(Clue::Ulps(1), by_hash_keys), [Ordering]);
    assert_eq!(
        unsteady(Clue::Scrambled, by_hash_keys),
        [Ordering, Environment]
    );
}

#[test]
fn system_maths_is_blamed_only_if_the_unmoved_run_agrees() {
    let unmoved_differs = |evidence: &mut Evidence<'_>| evidence.differing[0].0.mode = Mode::Maths;
    let follows = |evidence: &mut Evidence<'_>| {
        (evidence.differing[0].0.mode, evidence.follows_maths) = (Mode::Maths, true)
    };
    assert_eq!(causes(&["x86_64"], &[], Clue::None, unmoved_differs), []);
    assert_eq!(causes(&["x86_64"], &[], Clue::None, follows), [Float]);
}
