//! Two states have one digest exactly when comparing their fields finds no difference.

mod derived;
mod node;

use std::collections::{BTreeMap, HashMap};

use driftless::state::State;
use driftless::{Digester, Ordered, Unordered};
use driftless_core::compare::differences;
use fastrand::Rng;
use serde::Serialize;

use node::Node;

#[test]
fn near_misses_have_one_digest_exactly_when_no_field_differs() {
    let (mut rng, mut digester) = (Rng::with_seed(1), Digester::default());
    let (mut alike, mut unlike) = (0, 0);
    for _ in 0..20_000 {
        let a = Node::random(&mut rng, 3);
        let mut b = a.clone();
        for _ in 0..rng.u8(1..3) {
            b.edit(&mut rng);
        }
        let found = differences(&State::capture(&a).unwrap(), &State::capture(&b).unwrap());
        let is_alike = digester.digest(&a).unwrap() == digester.digest(&b).unwrap();
        assert_eq!(is_alike, found.is_empty(), "{a:?}\n{b:?}\n{found:?}");
        alike += u32::from(is_alike && a != b);
        unlike += u32::from(!is_alike);
    }
    assert!(alike > 2000 && unlike > 2000, "{alike} and {unlike}");
}

#[test]
fn among_many_small_states_digests_and_trees_pair_off() {
    let (mut rng, mut digester) = (Rng::with_seed(2), Digester::default());
    let (mut trees, mut digests) = (HashMap::new(), HashMap::new());
    for depth in [1, 2].repeat(15_000) {
        let node = Node::random(&mut rng, depth);
        let digest = digester.digest(&node).unwrap();
        let tree = State::capture(&node).unwrap();
        assert_eq!(*trees.entry(digest).or_insert_with(|| tree.clone()), tree);
        assert_eq!(*digests.entry(tree).or_insert(digest), digest, "{node:?}");
    }
}

#[test]
fn a_digest_is_the_same_wherever_the_buffer_runs_out() {
    #[derive(Serialize)]
    struct Flat<T> {
        #[serde(flatten)]
        rest: T,
    }
    // These are larger than the room that an element is sure to have.
    let long = BTreeMap::from([(1, "x".repeat(1100)), (2, "y".repeat(1100))]);
    let mut rng = Rng::with_seed(3);
    let nodes: Vec<_> = (0..4).map(|_| Node::random(&mut rng, 3)).collect();
    let leaves = (1_u128, "text", c"bytes", std::net::Ipv4Addr::LOCALHOST);
    slide_over_the_end(&leaves);
    slide_over_the_end(&(Unordered(&nodes), &nodes));
    slide_over_the_end(&long);
    slide_over_the_end(&Ordered(&long));
    slide_over_the_end(&Flat { rest: &long });
    slide_over_the_end(&Ordered(Flat { rest: &long }));
}

/// Puts the end of a new digester's 16 KiB at each byte of `tail`, and of the room that it needs.
fn slide_over_the_end(tail: &impl Serialize) {
    let padding = "p".repeat(16 << 10);
    let mut grown = Digester::default();
    grown.digest(&padding.repeat(2)).unwrap();
    for room in 0..2400 {
        let state = (&padding[room..], tail);
        assert_eq!(
            Digester::default().digest(&state),
            grown.digest(&state),
            "{room}"
        );
    }
}
