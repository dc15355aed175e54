//! The fields in which two states differ. There are none exactly when the states have one digest.

use std::collections::BTreeMap;

use driftless::state::{Order, State};

use super::{Path, Segment};

/// Past this many differences in one collection, the rest are only counted.
const MAX_LISTED: usize = 10_000;
/// So many parts are listed in any case, so that a long collection does not hide the fields beside it.
const ALWAYS_LISTED: usize = 256;
/// Longer bytes and texts are reported from the offset where they first differ, and only so much.
const EXCERPT_BYTES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub path: Path,
    /// None where the field is absent.
    pub expected: Option<State>,
    pub actual: Option<State>,
}

impl Difference {
    /// Whether both sides hold the same elements, in another order.
    pub fn is_reordering(&self) -> bool {
        matches!((&self.expected, &self.actual), (Some(a), Some(b)) if is_reordering(a, b))
    }
}

fn is_reordering(expected: &State, actual: &State) -> bool {
    fn shuffled<T: Ord>(a: &[T], b: &[T]) -> bool {
        fn sorted<T: Ord>(items: &[T]) -> Vec<&T> {
            let mut items: Vec<_> = items.iter().collect();
            items.sort();
            items
        }
        let (a, b) = without_shared_ends(a, b);
        a.len() == b.len() && !a.is_empty() && b.contains(&a[0]) && sorted(a) == sorted(b)
    }
    match (expected, actual) {
        (State::Seq(_, a), State::Seq(_, b)) | (State::Tuple(a), State::Tuple(b)) => shuffled(a, b),
        (State::Map(_, a), State::Map(_, b)) => shuffled(a, b),
        _ => false,
    }
}

/// How many items both start with.
pub fn shared_start<T: PartialEq>(a: &[T], b: &[T]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

pub fn without_shared_ends<'a, T: PartialEq>(a: &'a [T], b: &'a [T]) -> (&'a [T], &'a [T]) {
    let start = shared_start(a, b);
    let (a, b) = (&a[start..], &b[start..]);
    let end = a
        .iter()
        .rev()
        .zip(b.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    (&a[..a.len() - end], &b[..b.len() - end])
}

/// Where two long blobs or texts first differ, and a little of each from there.
fn excerpts(expected: &State, actual: &State) -> Option<(usize, [State; 2])> {
    let offset =
        |a: &[u8], b: &[u8]| (a.len().max(b.len()) > 2 * EXCERPT_BYTES).then(|| shared_start(a, b));
    match (expected, actual) {
        (State::Bytes(a), State::Bytes(b)) => {
            let at = offset(a, b)?;
            let excerpt = |it: &[u8]| it[at..].iter().copied().take(EXCERPT_BYTES / 2).collect();
            Some((at, [a, b].map(|it| State::Bytes(excerpt(it)))))
        }
        (State::Text(a), State::Text(b)) => {
            let offset = offset(a.as_bytes(), b.as_bytes())?;
            let at = (0..=offset).rfind(|&at| a.is_char_boundary(at))?;
            let excerpt = |it: &str| it[at..].chars().take(EXCERPT_BYTES).collect();
            Some((at, [a, b].map(|it| State::Text(excerpt(it)))))
        }
        _ => None,
    }
}

/// Collects differences on the way down two states.
#[derive(Default)]
pub(super) struct Walk {
    pub(super) path: Path,
    pub(super) found: Vec<Difference>,
    /// Elements that differ, beyond those in `found`.
    pub(super) unlisted: usize,
}

impl Walk {
    pub(super) fn report(&mut self, expected: Option<&State>, actual: Option<&State>) {
        let mut path = self.path.clone();
        let [expected, actual] = match expected.zip(actual).and_then(|(a, b)| excerpts(a, b)) {
            Some((offset, excerpts)) => {
                path.0.push(Segment::Index(offset));
                excerpts.map(Some)
            }
            None => [expected.cloned(), actual.cloned()],
        };
        self.found.push(Difference {
            path,
            expected,
            actual,
        });
    }

    /// Compares one part with `compare`, or reports that one side lacks it.
    pub(super) fn part(
        &mut self,
        segment: impl FnOnce() -> Segment,
        sides: (Option<&State>, Option<&State>),
        compare: impl FnOnce(&mut Self, &State, &State),
    ) {
        if sides.0 == sides.1 {
            return;
        }
        self.path.0.push(segment());
        match sides {
            (Some(expected), Some(actual)) => compare(self, expected, actual),
            (expected, actual) => self.report(expected, actual),
        }
        self.path.0.pop();
    }

    pub(super) fn items(
        &mut self,
        a: &[State],
        b: &[State],
        compare: impl Fn(&mut Self, &State, &State),
    ) {
        let full = self.found.len() + MAX_LISTED;
        for index in 0..a.len().max(b.len()) {
            if self.found.len() >= full && index >= ALWAYS_LISTED {
                self.unlisted += usize::from(a.get(index) != b.get(index));
                continue;
            }
            self.part(
                || Segment::Index(index),
                (a.get(index), b.get(index)),
                &compare,
            );
        }
    }

    fn keyed<K: Ord>(
        &mut self,
        a: &[(K, State)],
        b: &[(K, State)],
        segment: impl Fn(&K) -> Segment,
    ) {
        let full = self.found.len() + MAX_LISTED;
        let mut entry = |key, sides: (Option<&State>, Option<&State>)| {
            if self.found.len() < full || a.len() <= ALWAYS_LISTED {
                self.part(|| segment(key), sides, Self::exact);
            } else {
                self.unlisted += usize::from(sides.0 != sides.1);
            }
        };
        // Most maps have the same keys, and need no index.
        let aligned = a.iter().zip(b).take_while(|(a, b)| a.0 == b.0).count();
        for (ours, theirs) in a.iter().zip(b).take(aligned) {
            entry(&ours.0, (Some(&ours.1), Some(&theirs.1)));
        }
        let (a, b) = without_shared_ends(&a[aligned..], &b[aligned..]);
        let mut rest: BTreeMap<_, _> = b.iter().map(|(key, value)| (key, value)).collect();
        for (key, value) in a {
            entry(key, (Some(value), rest.remove(key)));
        }
        for (key, value) in rest {
            entry(key, (None, Some(value)));
        }
    }

    /// Both are sorted. Members that only one side has are paired off in that order.
    fn members(&mut self, a: &[State], b: &[State]) {
        let only_in = |own: &'_ [State], other: &[State]| -> Vec<usize> {
            (0..own.len())
                .filter(|&index| other.binary_search(&own[index]).is_err())
                .collect()
        };
        let (gone, new) = (only_in(a, b), only_in(b, a));
        for nth in 0..gone.len().max(new.len()) {
            let (gone, new) = (gone.get(nth), new.get(nth));
            let segment = || Segment::Index(gone.or(new).copied().unwrap_or(nth));
            self.part(
                segment,
                (gone.map(|&at| &a[at]), new.map(|&at| &b[at])),
                Self::exact,
            );
        }
    }

    /// The two differ, so this always reports something.
    fn exact(&mut self, expected: &State, actual: &State) {
        let before = self.found.len();
        match (expected, actual) {
            _ if is_reordering(expected, actual) => {}
            (State::Some(a), State::Some(b)) | (State::Newtype(a), State::Newtype(b)) => {
                self.exact(a, b)
            }
            (State::Variant(name, a), State::Variant(other, b)) if name == other => {
                self.part(
                    || Segment::Name(name.to_string()),
                    (Some(a), Some(b)),
                    Self::exact,
                );
            }
            (State::Struct(a), State::Struct(b)) => {
                self.keyed(a, b, |name| Segment::Name(name.to_string()))
            }
            (State::Map(_, a), State::Map(_, b)) => {
                self.keyed(a, b, |key| Segment::Key(key.clone()))
            }
            (State::Seq(Order::Ignored, a), State::Seq(Order::Ignored, b)) => self.members(a, b),
            (State::Seq(Order::Counts, a), State::Seq(Order::Counts, b))
            | (State::Tuple(a), State::Tuple(b))
            | (State::TupleStruct(a), State::TupleStruct(b)) => self.items(a, b, Self::exact),
            _ => {}
        }
        if self.found.len() == before {
            self.report(Some(expected), Some(actual));
        }
    }
}

pub fn differences(expected: &State, actual: &State) -> Vec<Difference> {
    listed_differences(expected, actual).0
}

/// The differences, and how many further elements of long collections differ.
pub fn listed_differences(expected: &State, actual: &State) -> (Vec<Difference>, usize) {
    let mut walk = Walk::default();
    if expected != actual {
        walk.exact(expected, actual);
    }
    (walk.found, walk.unlisted)
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use serde::Serialize;
    use serde_json::json;

    use super::*;
    use crate::compare::show;

    fn listed(expected: impl Serialize, actual: impl Serialize) -> Vec<String> {
        let found = differences(
            &State::capture(&expected).unwrap(),
            &State::capture(&actual).unwrap(),
        );
        let side = |state: &Option<State>| state.as_ref().map_or("-".into(), show);
        let line = |each: &Difference| {
            format!(
                "{} {} {}",
                each.path,
                side(&each.expected),
                side(&each.actual)
            )
        };
        found.iter().map(line).collect()
    }

    #[derive(Serialize)]
    enum Act {
        Hit { target: Option<u8>, power: Power },
        Rest { target: Option<u8> },
    }

    #[derive(Serialize)]
    struct Power(f32);

    #[test]
    fn paths_lead_through_lists_maps_and_variants() {
        let state =
            |x: u8, drops: &[&str]| json!({ "enemies": [{ "x": 1 }, { "x": x }], "drops": drops });
        let found = listed(state(2, &["axe"]), state(3, &["axe", "cap"]));
        assert_eq!(found, ["drops[1] - \"cap\"", "enemies[1].x 2 3"]);
        let hit = |target, power| Act::Hit {
            target: Some(target),
            power: Power(power),
        };
        assert_eq!(
            listed(hit(1, 0.0), hit(2, -0.0)),
            ["Hit.target 1 2", "Hit.power 0.0 -0.0"]
        );
        let rest = Act::Rest { target: None };
        assert_eq!(
            listed(hit(1, 0.0), rest),
            ["state Hit{target: 1, power: 0.0} Rest{target: None}"]
        );
    }

    #[test]
    fn long_bytes_and_texts_differ_at_an_offset() {
        let blob = |last| State::Bytes([vec![7; 65_535], vec![last]].concat());
        let found = &differences(&blob(1), &blob(2))[0];
        assert_eq!(found.path.to_string(), "[65535]");
        assert_eq!(found.actual, Some(State::Bytes(vec![2])));
        let text = |end| format!("{}{end}", "é".repeat(100));
        assert_eq!(listed(text("è!"), text("ê!")), ["[200] \"è!\" \"ê!\""]);
    }

    #[test]
    fn differences_past_the_limit_of_a_collection_are_counted() {
        let state = |value: u8| State::capture(&(vec![value; MAX_LISTED + 5], value)).unwrap();
        let (found, unlisted) = listed_differences(&state(1), &state(2));
        assert_eq!(
            (
                found.len() + unlisted,
                found.last().unwrap().path.to_string()
            ),
            (MAX_LISTED + 6, "[1]".into())
        );
    }

    #[test]
    fn unordered_collections_differ_by_their_members() {
        let maps = (
            HashMap::from([(1, 5), (2, 6)]),
            HashMap::from([(2, 6), (3, 7)]),
        );
        assert_eq!(listed(maps.0, maps.1), ["[1] 5 -", "[3] - 7"]);
        assert_eq!(
            listed(HashSet::from([1, 2, 9]), HashSet::from([2, 9])),
            ["[0] 1 -"]
        );
    }

    #[test]
    fn the_same_elements_in_another_order_are_one_difference() {
        let capture = |items: &[u8]| State::capture(items).unwrap();
        let found = differences(&capture(&[1, 2, 3]), &capture(&[3, 1, 2]));
        assert!(matches!(&found[..], [only] if only.is_reordering()));
        assert!(!differences(&capture(&[1, 2, 2]), &capture(&[2, 1, 1]))[0].is_reordering());
        assert_eq!(listed([1, 2], [2, 1]), ["state (1, 2) (2, 1)"]);
        let map = |keys: [u8; 2]| {
            State::Map(
                Order::Counts,
                keys.map(|key| (capture(&[key]), State::Unit)).into(),
            )
        };
        assert!(differences(&map([1, 2]), &map([2, 1]))[0].is_reordering());
    }
}
