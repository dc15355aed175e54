//! A game's memory at one moment, the fields in which two differ, and since when. Pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use driftless::protocol::shim::{UNSEEN, weight};
use driftless::protocol::{Form, Leaf, Sum};

use super::layout::{Key, Label, Layout};

pub(crate) struct Snapshot<'a> {
    layout: &'a Layout,
    /// The leaves of each part.
    columns: BTreeMap<Key, Vec<Leaf>>,
}

/// A value of the game's, with all that lies inside it, in which two runs differ.
#[derive(Clone, Debug, Default)]
pub(crate) struct Field {
    /// As in `rides[].mode`.
    pub(crate) path: String,
    pub(crate) is_static: bool,
    /// Whether it differs only in numbers, all of which one run can be given.
    pub(crate) is_plain: bool,
    pub(crate) keys: BTreeSet<Key>,
    /// In each run, those that the other lacks or has another value for, by address.
    pub(crate) leaves: [Vec<Leaf>; 2],
    /// What each run would need, to have the other's value.
    pub(crate) gifts: [Vec<Gift>; 2],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gift {
    pub(crate) key: Key,
    pub(crate) index: u64,
    pub(crate) value: u64,
}

impl<'a> Snapshot<'a> {
    /// None if the run was not looked at then.
    pub(crate) fn at(moment: u64, leaves: &[Leaf], layout: &'a Layout) -> Option<Self> {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for leaf in leaves.iter().filter(|it| it.moment == moment) {
            let label = layout.labels.get(leaf.part as usize)?;
            columns.entry(label.key).or_default().push(*leaf);
        }
        (!columns.is_empty()).then_some(Self { layout, columns })
    }

    fn column(&self, key: Key) -> &[Leaf] {
        self.columns.get(&key).map_or(&[], Vec::as_slice)
    }

    fn sum(&self, key: Key) -> u64 {
        let weights = self.column(key).iter().map(|leaf| match leaf.address {
            0 => leaf.value,
            _ => weight(leaf.index, leaf.value),
        });
        weights.fold(0, u64::wrapping_add)
    }

    /// Gifts that change each leaf of a part, where that can be done.
    pub(crate) fn other_values(&self, key: Key) -> Vec<Gift> {
        let listed = self.column(key).iter().filter(|it| it.address != 0);
        let gift = |leaf: &Leaf| {
            let (index, value) = (leaf.index, self.layout.other_value(leaf)?);
            Some(Gift { key, index, value })
        };
        listed.filter_map(gift).collect()
    }

    /// The leaves that `other` does not have with the same value.
    fn unlike(&self, other: &Self, key: Key) -> Vec<Leaf> {
        let theirs = other.column(key);
        let is_whole = theirs.iter().all(|it| it.address != 0);
        let theirs: HashMap<_, _> = theirs.iter().map(|it| (it.index, it.value)).collect();
        let differs = |leaf: &&Leaf| {
            leaf.address != 0
                && theirs
                    .get(&leaf.index)
                    .map_or(is_whole, |it| *it != leaf.value)
        };
        self.column(key).iter().filter(differs).copied().collect()
    }

    /// The outermost fields that differ. Only what both builds have is compared.
    pub(crate) fn differences(both: [&Self; 2]) -> Vec<Field> {
        let mut differing = BTreeMap::<(&str, Key), &Label>::new();
        for (ours, theirs) in [(both[0], both[1]), (both[1], both[0])] {
            for (&key, leaves) in &ours.columns {
                if theirs.layout.keys.contains(&key) && ours.sum(key) != theirs.sum(key) {
                    let label = &ours.layout.labels[leaves[0].part as usize];
                    differing.insert((label.path.trim_end_matches("[]"), key), label);
                }
            }
        }
        let mut fields = Vec::<Field>::new();
        for ((path, key), label) in differing {
            let at = fields
                .iter()
                .position(|it| holds(&it.path, path))
                .unwrap_or_else(|| {
                    let (path, is_static) = (path.to_owned(), label.is_static);
                    fields.push(Field {
                        path,
                        is_static,
                        is_plain: true,
                        ..Field::default()
                    });
                    fields.len() - 1
                });
            let field = &mut fields[at];
            field.keys.insert(key);
            let unlike = [0, 1].map(|side| both[side].unlike(both[1 - side], key));
            // An entry of a map that one run lacks cannot be given to it.
            let places = |side: usize| BTreeSet::from_iter(unlike[side].iter().map(|it| it.index));
            field.is_plain &= places(0) == places(1);
            for ((side, other), leaves) in [(0, 1), (1, 0)].into_iter().zip(unlike) {
                let fits = |it: &&Leaf| both[side].layout.can_take(it.part as usize, it.value);
                let gift = |&Leaf { index, value, .. }: &Leaf| Gift { key, index, value };
                field.gifts[other].extend(leaves.iter().filter(fits).map(gift));
                let is_number = |it: &Leaf| {
                    matches!(
                        both[side].layout.parts[it.part as usize].form,
                        Form::Number(..)
                    )
                };
                field.is_plain &= leaves.iter().all(is_number);
                field.leaves[side].extend(leaves);
            }
        }
        for leaves in fields.iter_mut().flat_map(|it| &mut it.leaves) {
            leaves.sort_by_key(|it| it.address);
        }
        fields
    }
}

fn holds(outer: &str, path: &str) -> bool {
    let rest = path.strip_prefix(outer);
    rest.is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
}

/// Those of these sorted paths that lie inside no other.
pub(crate) fn outermost<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut kept = Vec::<String>::new();
    for path in paths {
        if !kept.iter().any(|it| holds(it, path)) {
            kept.push(path.to_owned());
        }
    }
    kept
}

impl Field {
    /// As source code spells it.
    pub(crate) fn name(&self) -> &str {
        let mut parts = self.path.rsplit(['.', '[', ']']);
        parts
            .find(|it| it.starts_with(|c: char| !c.is_ascii_digit()))
            .unwrap_or_default()
    }

    /// That of the innermost collection that it is in, or else its own.
    pub(crate) fn collection(&self) -> &str {
        let outer = self
            .path
            .rsplit_once('[')
            .map(|it| it.0.trim_end_matches(['[', ']']));
        outer
            .and_then(|it| it.rsplit('.').next())
            .unwrap_or(self.name())
    }

    /// Whether one of its differing leaves in this run overlaps these bytes.
    pub(crate) fn is_at(&self, side: usize, address: u64, bytes: u8) -> bool {
        let leaves = &self.leaves[side];
        let below = leaves.partition_point(|it| it.address < address.saturating_add(bytes.into()));
        (leaves[..below].last())
            .is_some_and(|it| address < it.address.saturating_add(it.bytes.into()))
    }
}

impl Layout {
    /// Gifts as this build's shim takes them.
    pub(crate) fn addressed(&self, gifts: &[Gift], moment: u64) -> Vec<Leaf> {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        gifts
            .iter()
            .for_each(|it| by_key.entry(it.key).or_default().push(it));
        let mut leaves = Vec::new();
        for (part, label) in (0..).zip(&self.labels) {
            let leaf = |&&Gift { index, value, .. }: &&Gift| Leaf {
                moment,
                part,
                index,
                value,
                ..Leaf::default()
            };
            leaves.extend(by_key.get(&label.key).into_iter().flatten().map(leaf));
        }
        leaves.sort_by_key(|it| (it.part, it.index));
        leaves
    }
}

/// The moment since which two runs' sums have differed without a break, if they differ at `until`.
pub(crate) fn onset(both: [&[Sum]; 2], until: u64) -> Option<u64> {
    let [mut ours, mut theirs] =
        both.map(|it| it.iter().take_while(|it| it.moment <= until).peekable());
    let (mut sums, mut since) = ([UNSEEN; 2], None);
    while let Some(moment) = [ours.peek(), theirs.peek()]
        .into_iter()
        .flatten()
        .map(|it| it.moment)
        .min()
    {
        let now = [
            ours.next_if(|it| it.moment == moment),
            theirs.next_if(|it| it.moment == moment),
        ];
        sums = [0, 1].map(|side| now[side].map_or(sums[side], |it| it.sum));
        if !sums.contains(&UNSEEN) {
            since = since.or(Some(moment)).filter(|_| sums[0] != sums[1]);
        }
    }
    since
}

#[cfg(test)]
mod tests {
    use driftless::protocol::Part;

    use super::*;

    fn since(ours: &[(u64, u64)], theirs: &[(u64, u64)], until: u64) -> Option<u64> {
        let sums = |all: &[(u64, u64)]| {
            Vec::from_iter(all.iter().map(|&(moment, sum)| Sum { moment, sum }))
        };
        onset([&sums(ours), &sums(theirs)], until)
    }

    #[test]
    fn a_difference_that_healed_is_not_the_onset() {
        let (ours, theirs) = ([(0, 1), (9, 2), (15, 3)], [(0, 1), (4, 7), (6, 1), (20, 3)]);
        let onsets = [3, 5, 8, 19, 20].map(|until| since(&ours, &theirs, until));
        assert_eq!(onsets, [None, Some(4), None, Some(9), None]);
    }

    #[test]
    fn moments_that_one_run_skips_are_not_compared() {
        let (ours, theirs) = ([(0, 1), (3, 2), (5, 3)], [(0, 1), (1, UNSEEN), (8, 4)]);
        assert_eq!(since(&ours, &theirs, 10), Some(8));
    }

    #[test]
    fn a_list_of_another_length_is_one_field_whatever_the_addresses() {
        let paths = ["gold", "free", "free[].id", "freedom"];
        let label = |(key, path): (u64, &str)| Label {
            key,
            path: path.into(),
            is_static: false,
        };
        let part = Part {
            form: Form::Number(8, false),
            offset: 0,
            stride: 0,
            first: 0,
            count: 0,
        };
        let layout = Layout {
            parts: vec![part; paths.len()],
            labels: (0..).zip(paths).map(label).collect(),
            keys: (0..4).collect(),
        };
        let snapshot = |address, values: &[(u32, u64)]| {
            let leaf = |&(part, value)| Leaf {
                part,
                value,
                address,
                bytes: 8,
                ..Leaf::default()
            };
            Snapshot::at(0, &Vec::from_iter(values.iter().map(leaf)), &layout).unwrap()
        };
        let ours = snapshot(64, &[(0, 5), (1, 1), (2, 9), (3, 0)]);
        let fields = Snapshot::differences([&ours, &snapshot(128, &[(0, 5), (1, 0), (3, 1)])]);
        let summary = Vec::from_iter(fields.iter().map(|it| (it.path.as_str(), it.keys.len())));
        assert_eq!(summary, [("free", 2), ("freedom", 1)]);
        assert_eq!(
            Vec::from_iter(fields[0].gifts[0].iter().map(|it| it.value)),
            [0]
        );
    }
}
