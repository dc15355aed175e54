//! Recognising a renamed field of the state by its values.

use std::collections::BTreeMap;

use driftless::state::State;

use super::{Path, Renames, Segment, layout_differences};

/// The renames, beyond those `declared`, under which a lost field has its old value in all these
/// pairs of an old and a new state.
pub fn guess_renames(pairs: &[(State, State)], declared: &Renames) -> Renames {
    let mut renames = declared.clone();
    guess(
        &Path::default(),
        pairs.iter().map(|(old, new)| (old, new)).collect(),
        &mut renames,
    );
    renames.retain(|path, _| !declared.contains_key(path));
    renames
}

type Pairs<'a> = Vec<(&'a State, &'a State)>;

fn guess(path: &Path, mut pairs: Pairs<'_>, renames: &mut Renames) {
    let inner = |segment| Path([&path.0[..], &[segment]].concat());
    let (mut structs, mut parts) = (Vec::new(), BTreeMap::<String, (Path, Pairs<'_>)>::new());
    while let Some(pair) = pairs.pop() {
        let mut add = |segment, pair| {
            let path = inner(segment);
            parts
                .entry(path.general())
                .or_insert((path, Vec::new()))
                .1
                .push(pair);
        };
        match pair {
            (old, new) if old == new => {}
            (State::Some(old), State::Some(new)) => pairs.push((old, new)),
            (State::Newtype(old), new) => pairs.push((old, new)),
            (old, State::Newtype(new)) => pairs.push((old, new)),
            (State::Struct(old), State::Struct(new)) => structs.push((old, new)),
            (State::Variant(name, old), State::Variant(other, new)) if name == other => {
                add(Segment::Name(name.to_string()), (&**old, &**new));
            }
            (
                State::Seq(_, old) | State::Tuple(old) | State::TupleStruct(old),
                State::Seq(_, new) | State::Tuple(new) | State::TupleStruct(new),
            ) => old
                .iter()
                .zip(new)
                .for_each(|pair| add(Segment::Index(0), pair)),
            (State::Map(_, old), State::Map(_, new)) => {
                old.iter()
                    .zip(new)
                    .for_each(|(old, new)| add(Segment::Key(old.0.clone()), (&old.1, &new.1)));
            }
            _ => {}
        }
    }
    parts
        .into_values()
        .for_each(|(path, pairs)| guess(&path, pairs, renames));

    let Some(&(old_fields, new_fields)) = structs.first() else {
        return;
    };
    let mut unclaimed = Vec::from_iter(
        new_fields
            .iter()
            .map(|it| &*it.0)
            .filter(|name| old_fields.iter().all(|it| it.0 != **name)),
    );
    for (name, _) in old_fields {
        let path = inner(Segment::Name(name.to_string()));
        let values = |now: &str| -> Pairs<'_> {
            let both = structs.iter().map(|(old, new)| {
                (
                    old.iter().find(|it| it.0 == *name),
                    new.iter().find(|it| it.0 == now),
                )
            });
            both.filter_map(|(old, new)| Some((&old?.1, &new?.1)))
                .collect()
        };
        let known = renames
            .get(&path.general())
            .map_or(name.to_string(), String::clone);
        if new_fields.iter().any(|it| it.0 == known) {
            unclaimed.retain(|it| *it != known);
            guess(&path, values(&known), renames);
            continue;
        }
        let is_alike = |now: &&str| {
            let mut within = Renames::new();
            guess(&Path::default(), values(now), &mut within);
            values(now)
                .iter()
                .all(|(old, new)| layout_differences(old, new, &within).is_empty())
        };
        if let Some(now) = unclaimed
            .iter()
            .position(is_alike)
            .map(|at| unclaimed.remove(at))
        {
            renames.insert(path.general(), now.to_owned());
            guess(&path, values(now), renames);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde::Serialize;

    use super::*;

    #[derive(Serialize)]
    struct Old {
        units: Vec<Unit>,
        gold: u8,
    }

    #[derive(Serialize)]
    struct Unit {
        hp: u8,
    }

    #[derive(Serialize)]
    struct New {
        luck: u8,
        coins: u8,
        army: Vec<Soldier>,
    }

    #[derive(Serialize)]
    struct Soldier {
        health: u8,
    }

    fn guessed(coins: [u8; 2]) -> Vec<String> {
        let pair = |(gold, coins): (u8, u8)| {
            let old = Old {
                units: vec![Unit { hp: 5 }],
                gold,
            };
            let new = New {
                luck: 0,
                coins,
                army: vec![Soldier { health: 5 }],
            };
            (State::capture(&old).unwrap(), State::capture(&new).unwrap())
        };
        let renames = guess_renames(&[(0, coins[0]), (7, coins[1])].map(pair), &Renames::new());
        renames
            .iter()
            .map(|(path, name)| format!("{path} {name}"))
            .collect()
    }

    #[test]
    fn a_field_is_renamed_only_if_all_its_values_are_there() {
        assert_eq!(
            guessed([0, 7]),
            ["gold coins", "units army", "units.hp health"]
        );
        assert_eq!(guessed([0, 8]), ["units army", "units.hp health"]);
    }
}
