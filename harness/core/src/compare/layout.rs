//! Comparing an old revision's state with a new one's, where a change of layout alone is no
//! difference: every old field must still be there, with an equal value.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use driftless::state::{Name, Order, State};

use super::fields::Walk;
use super::{Difference, Segment};

/// From a field's old path, without indexes, to its new name.
pub type Renames = BTreeMap<String, String>;

pub fn layout_differences(old: &State, new: &State, renames: &Renames) -> Vec<Difference> {
    let mut walk = Walk::default();
    Layout(renames).compare(&mut walk, old, new);
    walk.found
}

#[derive(Clone, Copy)]
struct Layout<'a>(&'a Renames);

impl Layout<'_> {
    fn compare(self, walk: &mut Walk, old: &State, new: &State) {
        let compare = |walk: &mut Walk, old: &State, new: &State| self.compare(walk, old, new);
        match (old, new) {
            _ if old == new => {}
            (State::Newtype(old), new) => compare(walk, old, new),
            (old, State::Newtype(new)) => compare(walk, old, new),
            (State::Some(old), State::Some(new)) => compare(walk, old, new),
            (State::Unsigned(_, a), State::Unsigned(_, b)) if a == b => {}
            (State::Signed(_, a), State::Signed(_, b)) if a == b => {}
            (State::Unsigned(_, a), State::Signed(_, b))
            | (State::Signed(_, b), State::Unsigned(_, a))
                if i128::try_from(*a) == Ok(*b) => {}
            (State::Struct(old), State::Struct(new)) => self.fields(walk, old, new),
            (State::Variant(name, old), State::Variant(other, new)) if name == other => {
                walk.part(
                    || Segment::Name(name.to_string()),
                    (Some(old), Some(new)),
                    compare,
                );
            }
            (State::Seq(Order::Ignored, a), State::Seq(_, b)) => self.members(walk, a, b),
            (
                State::Seq(Order::Counts, a) | State::Tuple(a) | State::TupleStruct(a),
                State::Seq(Order::Counts, b) | State::Tuple(b) | State::TupleStruct(b),
            ) => walk.items(a, b, compare),
            // The new map may show an order that the old one ignored, but may not hide one.
            (State::Map(order, a), State::Map(new_order, b)) if order >= new_order => {
                let mut b: Vec<_> = b.iter().collect();
                if *order == Order::Ignored {
                    b.sort();
                }
                self.entries(walk, a, &b);
            }
            _ => walk.report(Some(old), Some(new)),
        }
    }

    fn fields(self, walk: &mut Walk, old: &[(Name, State)], new: &[(Name, State)]) {
        fn find<'a>(fields: &'a [(Name, State)], name: &str) -> Option<&'a State> {
            fields
                .iter()
                .find(|field| field.0 == name)
                .map(|field| &field.1)
        }
        for (name, value) in old {
            let segment = || Segment::Name(name.to_string());
            let renamed = || {
                let mut path = walk.path.clone();
                path.0.push(segment());
                find(new, self.0.get(&path.general())?)
            };
            let sides = (Some(value), find(new, name).or_else(renamed));
            walk.part(segment, sides, |walk, old, new| {
                self.compare(walk, old, new)
            });
        }
    }

    fn matches(self, walk: &Walk, old: &State, new: &State) -> bool {
        let mut trial = Walk {
            path: walk.path.clone(),
            ..Walk::default()
        };
        self.compare(&mut trial, old, new);
        trial.found.is_empty()
    }

    /// New fields can change how a set's members sort, so each old member is searched for.
    fn members(self, walk: &mut Walk, old: &[State], new: &[State]) {
        let mut names = BTreeSet::from_iter(self.0.values().map(String::as_str));
        old.iter()
            .for_each(|member| field_names(member, &mut names));
        let mut alike = HashMap::<u64, Vec<usize>>::new();
        for (at, member) in new.iter().enumerate().rev() {
            alike.entry(sketch(member, &names)).or_default().push(at);
        }
        let mut rest = BTreeSet::from_iter(0..new.len());
        let compare = |walk: &mut Walk, old: &State, new: &State| self.compare(walk, old, new);
        for (index, member) in old.iter().enumerate() {
            let likely = alike.entry(sketch(member, &names)).or_default();
            while likely.pop_if(|at| !rest.contains(at)).is_some() {}
            let mut all = likely
                .iter()
                .rev()
                .filter(|at| rest.contains(at))
                .chain(&rest)
                .copied();
            match all.find(|&at| self.matches(walk, member, &new[at])) {
                Some(at) => drop(rest.remove(&at)),
                None => {
                    return walk.part(
                        || Segment::Index(index),
                        (Some(member), rest.first().map(|&at| &new[at])),
                        compare,
                    );
                }
            }
        }
        walk.part(
            || Segment::Index(old.len()),
            (None, rest.first().map(|&at| &new[at])),
            compare,
        );
    }

    /// Unlike a new field of a struct, a new entry of a map is a difference.
    fn entries(self, walk: &mut Walk, old: &[(State, State)], new: &[&(State, State)]) {
        let compare = |walk: &mut Walk, old: &State, new: &State| self.compare(walk, old, new);
        for index in 0..old.len().max(new.len()) {
            match (old.get(index), new.get(index)) {
                (Some(a), Some(b)) if self.matches(walk, &a.0, &b.0) => {
                    walk.part(
                        || Segment::Key(a.0.clone()),
                        (Some(&a.1), Some(&b.1)),
                        compare,
                    );
                }
                (_, Some(b)) if new.len() > old.len() => {
                    return walk.part(|| Segment::Key(b.0.clone()), (None, Some(&b.1)), compare);
                }
                (Some(a), _) => {
                    return walk.part(|| Segment::Key(a.0.clone()), (Some(&a.1), None), compare);
                }
                (None, _) => unreachable!("the new map is longer"),
            }
        }
    }
}

/// What a state is made of, each part with its name if it is a field.
fn parts(state: &State) -> Vec<(Option<&str>, &State)> {
    match state {
        State::Some(part) | State::Newtype(part) | State::Variant(_, part) => vec![(None, part)],
        State::Seq(_, all) | State::Tuple(all) | State::TupleStruct(all) => {
            all.iter().map(|part| (None, part)).collect()
        }
        State::Map(_, entries) => entries
            .iter()
            .flat_map(|(key, value)| [(None, key), (None, value)])
            .collect(),
        State::Struct(fields) => fields
            .iter()
            .map(|(name, part)| (Some(&**name), part))
            .collect(),
        _ => Vec::new(),
    }
}

fn field_names<'a>(state: &'a State, names: &mut BTreeSet<&'a str>) {
    for (name, part) in parts(state) {
        names.extend(name);
        field_names(part, names);
    }
}

/// A hash of the values under these names, which a change of layout mostly leaves alone. It only
/// says where to look first.
fn sketch(state: &State, names: &BTreeSet<&str>) -> u64 {
    let (hasher, parts) = (BuildHasherDefault::<DefaultHasher>::default(), parts(state));
    let known = parts
        .iter()
        .filter(|(name, _)| name.is_none_or(|name| names.contains(name)));
    match state {
        State::Unsigned(_, number) => hasher.hash_one(number),
        State::Signed(_, number) => hasher.hash_one(*number as u128),
        _ if parts.is_empty() => hasher.hash_one(state),
        _ => known
            .map(|(_, part)| sketch(part, names))
            .fold(0, u64::wrapping_add),
    }
}

#[cfg(test)]
mod tests {
    use driftless::{Ordered, Unordered};
    use serde::Serialize;

    use super::*;

    #[derive(Serialize)]
    struct Old {
        hp: u8,
        x: i8,
    }

    #[derive(Serialize)]
    struct New {
        added: u8,
        x: Wide,
        health: u64,
    }

    #[derive(Serialize)]
    struct Wide(i64);

    fn new(added: u8, x: i64, health: u64) -> New {
        New {
            added,
            x: Wide(x),
            health,
        }
    }

    fn paths(old: impl Serialize, new: impl Serialize) -> Vec<String> {
        let renames = Renames::from([("hp".into(), "health".into())]);
        let states = (State::capture(&old).unwrap(), State::capture(&new).unwrap());
        let found = layout_differences(&states.0, &states.1, &renames);
        found.iter().map(|each| each.path.to_string()).collect()
    }

    const NONE: [&str; 0] = [];

    #[test]
    fn added_reordered_widened_and_declared_renamed_fields_are_no_difference() {
        assert_eq!(
            paths([Some(Old { hp: 5, x: -1 })], vec![Some(new(9, -1, 5))]),
            NONE
        );
        assert_eq!(
            paths(Ok::<_, ()>((Wide(3), 4_u8)), Ok::<_, ()>((3_u8, 4_i16))),
            NONE
        );
    }

    #[test]
    fn a_changed_value_or_a_lost_field_is_one() {
        assert_eq!(paths(Old { hp: 5, x: -1 }, new(9, -2, 6)), ["hp", "x"]);
        assert_eq!(
            paths(new(9, 0, 5), Old { hp: 5, x: 0 }),
            ["added", "health"]
        );
        assert_eq!(paths((1_u8, u128::MAX), (2_i8, -1_i8)), ["[0]", "[1]"]);
        assert_eq!(paths(Ok::<u8, u8>(1), Err::<u8, u8>(1)), ["state"]);
    }

    #[test]
    fn members_of_a_set_are_matched_whatever_their_new_order() {
        let old = || Unordered(vec![Old { hp: 1, x: 0 }, Old { hp: 2, x: 0 }]);
        assert_eq!(
            paths(old(), Unordered(vec![new(9, 0, 1), new(0, 0, 2)])),
            NONE
        );
        assert_eq!(paths(old(), vec![new(0, 0, 1), new(0, 0, 3)]), ["[1].hp"]);
        assert_eq!(
            paths(old(), vec![new(0, 0, 1), new(0, 0, 2), new(0, 0, 3)]),
            ["[2]"]
        );
    }

    #[test]
    fn a_new_element_or_entry_is_no_new_field() {
        let map = |keys: &[u8]| keys.iter().map(|&key| (key, 0)).collect::<HashMap<_, _>>();
        assert_eq!(paths(vec![1], vec![1, 2]), ["[1]"]);
        assert_eq!(paths(map(&[1]), map(&[1, 2])), ["[2]"]);
        assert_eq!(paths(map(&[1, 2]), map(&[2])), ["[1]"]);
        assert_eq!(paths(map(&[1]), map(&[2])), ["[1]"]);
        assert_eq!(
            paths(map(&[1, 2, 3, 4, 5, 6]), Ordered(map(&[1, 2, 3, 4, 5, 6]))),
            NONE
        );
    }

    #[test]
    fn an_order_that_is_no_longer_shown_is_not_proven() {
        assert_eq!(paths(vec![1, 2], BTreeSet::from([1, 2])), ["state"]);
        assert_eq!(
            paths(Ordered(HashMap::from([(1, 2)])), HashMap::from([(1, 2)])),
            ["state"]
        );
    }

    #[test]
    fn a_skipped_field_that_appears_is_no_new_field() {
        #[derive(Serialize)]
        struct Hero {
            #[serde(skip_serializing_if = "Option::is_none")]
            curse: Option<u8>,
        }
        assert_eq!(
            paths(Hero { curse: None }, Hero { curse: Some(1) }),
            ["curse"]
        );
    }

    #[test]
    fn a_widened_integer_must_keep_its_value() {
        assert_eq!(paths((1_u8, 1_i8), (1_u16, 1_i16)), NONE);
        assert_eq!(paths((1_u8, 1_i8), (2_u16, 2_i16)), ["[0]", "[1]"]);
    }

    #[test]
    fn any_value_may_be_put_in_a_newtype() {
        #[derive(Serialize)]
        struct Label(&'static str);
        assert_eq!(paths("a", Label("a")), NONE);
        assert_eq!(paths("a", Label("b")), ["state"]);
    }
}
