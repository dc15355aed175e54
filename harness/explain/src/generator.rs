//! Counts the draws of a PCG generator in the state, by stepping it from one tick's value until it
//! reaches the next tick's. The engine needs no change for this.

use driftless::state::{State, Width};
use driftless_core::compare::Path;
use driftless_core::model::finding::Field;

const MAX_DRAWS: u64 = 200_000;
const MULTIPLIER_64: u128 = 6364136223846793005;
/// Those of `Pcg64` and `Pcg64Mcg`, and of `Pcg64Dxsm`.
const MULTIPLIERS_128: [u128; 2] = [
    0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645,
    0xda94_2042_e4dd_58b5,
];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Pcg {
    width: Width,
    state: u128,
    increment: u128,
}

/// A generator that differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Draws {
    pub(super) path: String,
    /// The draws of each side in this tick. None if one does not follow from the tick before.
    pub(super) counts: Option<(u64, u64)>,
}

impl Pcg {
    fn of(state: &State) -> Option<Self> {
        let State::Struct(fields) = state else {
            return None;
        };
        let fields: Vec<_> = fields
            .iter()
            .map(|(name, value)| (name.as_ref(), value))
            .collect();
        match fields[..] {
            [
                ("state", &State::Unsigned(width @ (Width::W64 | Width::W128), state)),
                ("increment", &State::Unsigned(_, increment)),
            ] => Some(Self {
                width,
                state,
                increment,
            }),
            [("state", &State::Unsigned(width @ Width::W128, state))] => Some(Self {
                width,
                state,
                increment: 0,
            }),
            _ => None,
        }
    }

    fn draws_to(self, later: Self) -> Option<u64> {
        let (multipliers, mask) = match self.width {
            Width::W64 => (&[MULTIPLIER_64][..], u64::MAX.into()),
            _ => (&MULTIPLIERS_128[..], u128::MAX),
        };
        let search = |multiplier: &u128| {
            let step = |state: &u128| {
                Some(state.wrapping_mul(*multiplier).wrapping_add(self.increment) & mask)
            };
            let mut states = (0..=MAX_DRAWS).zip(std::iter::successors(Some(self.state), step));
            states
                .find(|&(_, state)| state == later.state)
                .map(|(draws, _)| draws)
        };
        multipliers
            .iter()
            .filter(|_| self.increment == later.increment)
            .find_map(search)
    }
}

/// The draws of the generator that holds `field`. None if no generator holds it.
pub(super) fn draws(
    field: &Path,
    before: Option<&State>,
    expected: &State,
    actual: &State,
) -> Option<Draws> {
    let path = Path(field.0.split_last()?.1.to_vec());
    let pcg = |state| Pcg::of(path.find(state)?);
    let (expected, actual) = (pcg(expected)?, pcg(actual)?);
    let counts = match before.and_then(pcg) {
        Some(before) => before.draws_to(expected).zip(before.draws_to(actual)),
        // At tick 0, only the distance between the two is known.
        None => (expected.draws_to(actual).map(|more| (0, more)))
            .or_else(|| actual.draws_to(expected).map(|more| (more, 0))),
    };
    Some(Draws {
        path: path.to_string(),
        counts,
    })
}

/// Whether any generator in the state has moved. None if the state shows no generator.
pub(super) fn any_moved(before: Option<&State>, now: &State) -> Option<bool> {
    fn all(state: &State) -> Vec<Pcg> {
        match (Pcg::of(state), state) {
            (Some(pcg), _) => vec![pcg],
            (_, State::Some(inner) | State::Newtype(inner) | State::Variant(_, inner)) => {
                all(inner)
            }
            (_, State::Struct(fields)) => fields.iter().flat_map(|field| all(&field.1)).collect(),
            (_, State::Map(_, entries)) => entries.iter().flat_map(|entry| all(&entry.1)).collect(),
            (_, State::Seq(_, items) | State::Tuple(items) | State::TupleStruct(items)) => {
                items.iter().flat_map(all).collect()
            }
            _ => Vec::new(),
        }
    }
    let now = all(now);
    (!now.is_empty()).then(|| before.is_none_or(|before| all(before) != now))
}

pub(super) fn count(draws: u64) -> String {
    format!("{draws} draw{}", if draws == 1 { "" } else { "s" })
}

impl Draws {
    pub(super) fn field(&self) -> Field {
        let (expected, actual) = match self.counts {
            Some((expected, actual)) => (count(expected), count(actual)),
            None => ("one sequence".into(), "another".into()),
        };
        Field {
            path: self.path.clone(),
            expected,
            actual,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use driftless_core::compare::Segment;

    fn after(draws: u32) -> State {
        let state = (0..draws).fold(42_u64, |state, _| {
            state.wrapping_mul(MULTIPLIER_64 as u64).wrapping_add(55)
        });
        let number = |value: u64| State::Unsigned(Width::W64, value.into());
        let pcg = State::Struct(vec![
            ("state".into(), number(state)),
            ("increment".into(), number(55)),
        ]);
        State::Struct(vec![("loot".into(), State::Newtype(Box::new(pcg)))])
    }

    #[test]
    fn each_sides_draws_are_counted_from_the_tick_before() {
        let path = Path(
            ["loot", "state"]
                .map(|name| Segment::Name(name.into()))
                .into(),
        );
        let counts = |before| draws(&path, before, &after(13), &after(14)).unwrap().counts;
        let (earlier, later) = (after(10), after(20));
        assert_eq!(counts(Some(&earlier)), Some((3, 4)));
        assert_eq!(counts(None), Some((0, 1)));
        assert_eq!(counts(Some(&later)), None);
        assert_eq!(any_moved(Some(&earlier), &earlier), Some(false));
        assert_eq!(any_moved(Some(&earlier), &later), Some(true));
    }
}
