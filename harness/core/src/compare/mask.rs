//! Taking a field out of a state, wherever it is in lists and maps.

use driftless::state::{Order, State};

/// Puts a unit in place of each value at `field`, a path without indexes, and returns the values.
pub fn take_field(state: &mut State, field: &str) -> Vec<State> {
    let mut taken = Vec::new();
    take(state, &Vec::from_iter(field.split('.')), &mut taken);
    taken
}

fn take(state: &mut State, names: &[&str], taken: &mut Vec<State>) {
    let [name, rest @ ..] = names else {
        return taken.push(std::mem::replace(state, State::Unit));
    };
    match state {
        State::Some(inner) | State::Newtype(inner) => take(inner, names, taken),
        State::Variant(own, payload) if own == name => take(payload, rest, taken),
        State::Struct(fields) => fields
            .iter_mut()
            .filter(|it| it.0 == *name)
            .for_each(|it| take(&mut it.1, rest, taken)),
        // `flatten` shows a struct's fields as keys.
        State::Map(_, entries) => match entries
            .iter()
            .position(|it| matches!(&it.0, State::Text(key) if key == name))
        {
            Some(index) => take(&mut entries[index].1, rest, taken),
            None => entries
                .iter_mut()
                .for_each(|it| take(&mut it.1, names, taken)),
        },
        State::Seq(_, items) | State::Tuple(items) | State::TupleStruct(items) => {
            items.iter_mut().for_each(|it| take(it, names, taken))
        }
        _ => {}
    }
    if let State::Seq(Order::Ignored, members) = state {
        members.sort();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[derive(serde::Serialize, PartialEq, Eq, Hash)]
    struct Unit {
        heat: u8,
        id: u8,
    }

    #[derive(serde::Serialize)]
    struct World {
        units: HashSet<Unit>,
        heat: u8,
    }

    #[test]
    fn only_the_named_field_of_each_element_is_taken() {
        let without_heat = |heats: [u8; 2], heat| {
            let units = (0..)
                .zip(heats)
                .map(|(id, heat)| Unit { heat, id })
                .collect();
            let mut state = State::capture(&World { units, heat }).unwrap();
            assert_eq!(take_field(&mut state, "units.heat").len(), 2);
            state
        };
        assert_eq!(without_heat([1, 2], 0), without_heat([9, 3], 0));
        assert_ne!(without_heat([1, 2], 0), without_heat([1, 2], 1));
    }
}
