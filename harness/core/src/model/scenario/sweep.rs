//! A family of scenarios: every combination of some seeds and setup values.

use std::sync::Arc;

use driftless::json::{Json, Step};
use driftless::protocol::Script;

pub(super) const MAX_MEMBERS: usize = 65_536;
const MAX_KEYS: usize = 16;

/// With no axes it has one member, the scenario itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sweep(Vec<Axis>);

/// One combination of a sweep's values.
#[derive(Debug)]
pub struct Member {
    /// Such as `seed=5`. A scenario that is not a family has none.
    pub label: Option<String>,
    pub script: Arc<Script>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Axis {
    /// `seed`, or a dotted path that starts with `setup`.
    pub(super) key: String,
    pub(super) values: Vec<Json>,
}

impl Sweep {
    pub(super) fn new(axes: Vec<Axis>, setup: Option<&Json>) -> Result<Self, String> {
        let sizes = axes.iter().map(|axis| axis.values.len());
        let members = sizes.fold(1, usize::saturating_mul);
        if members > MAX_MEMBERS || axes.len() > MAX_KEYS {
            return Err(format!(
                "a sweep has at most {MAX_MEMBERS} members and {MAX_KEYS} keys"
            ));
        }
        for axis in axes.iter().filter(|axis| axis.key != "seed") {
            let inside = |other: &Axis| other.key.starts_with(&format!("{}.", axis.key));
            if axes.iter().any(inside) || place(&mut setup.cloned(), &axis.key).is_none() {
                return Err(format!(
                    "`{}` clashes with another value of the setup",
                    axis.key
                ));
            }
        }
        Ok(Self(axes))
    }

    /// The first key of these peers that `sweep` varies too, or leaves no place for.
    pub(super) fn clash(&self, sweep: &Self) -> Option<&str> {
        let is_within =
            |inner: &str, outer: &str| format!("{inner}.").starts_with(&format!("{outer}."));
        let clashes = |key: &str, swept: &Axis| {
            let has_no_place =
                |value: &Json| place(&mut Some(value.clone()), &key[swept.key.len()..]).is_none();
            is_within(&swept.key, key)
                || is_within(key, &swept.key) && swept.values.iter().any(has_no_place)
        };
        self.0
            .iter()
            .map(|axis| axis.key.as_str())
            .find(|key| sweep.0.iter().any(|swept| clashes(key, swept)))
    }

    pub fn of_setups(values: Vec<Json>) -> Self {
        Self(vec![Axis {
            key: "setup".to_owned(),
            values,
        }])
    }

    pub fn is_family(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn members(&self) -> usize {
        self.0.iter().map(|axis| axis.values.len()).product()
    }

    pub(super) fn varies_seed(&self) -> bool {
        self.0.iter().any(|axis| axis.key == "seed")
    }

    /// The last key varies fastest.
    pub fn member(&self, index: usize, family: &Arc<Script>) -> Member {
        let mut shared = Arc::clone(family);
        let mut labels = Vec::new();
        let mut stride = self.members();
        for Axis { key, values } in &self.0 {
            let script = Arc::make_mut(&mut shared);
            stride /= values.len();
            let value = &values[index / stride % values.len()];
            match value {
                Json::Unsigned(seed) if key == "seed" => script.seed = *seed as u64,
                // Shrinking may have put another value in the way.
                _ => {
                    if let Some(part) = place(&mut script.setup, key) {
                        *part = value.clone();
                    }
                }
            }
            labels.push(format!("{}={value}", key.trim_start_matches("setup.")));
        }
        Member {
            label: self.is_family().then(|| labels.join(" ")),
            script: shared,
        }
    }

    pub(super) fn to_value(&self) -> Json {
        let axis = |axis: &Axis| (axis.key.clone(), Json::List(axis.values.clone()));
        Json::Object(self.0.iter().map(axis).collect())
    }
}

/// The part of the setup at a dotted key, made if it is not there. None if a value is in the way.
fn place<'a>(setup: &'a mut Option<Json>, key: &str) -> Option<&'a mut Json> {
    let empty = || Json::Object(Vec::new());
    (key.split('.').skip(1)).try_fold(setup.get_or_insert_with(empty), |json, name| {
        let Json::Object(entries) = json else {
            return None;
        };
        if let Err(index) = entries.binary_search_by(|entry| entry.0.as_str().cmp(name)) {
            entries.insert(index, (name.to_owned(), empty()));
        }
        json.get_mut(&Step::Key(name.to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::model::scenario::parse;

    #[test]
    fn the_members_are_every_combination() {
        let text = r#"{ "simulation": "game", "ticks": 1, "setup": { "b": 0 },
            "sweep": { "setup.a.x": ["p", "q"], "seed": { "from": 5, "count": 2 } } }"#;
        let cases = Arc::new(parse(text).unwrap()).cases();
        let members: Vec<_> = cases
            .map(|case| {
                format!(
                    "{} {}",
                    case.script.seed,
                    case.script.setup.clone().unwrap()
                )
            })
            .collect();
        let member = |seed, x| format!(r#"{seed} {{ "a": {{ "x": "{x}" }}, "b": 0 }}"#);
        assert_eq!(
            members,
            [
                member(5, "p"),
                member(5, "q"),
                member(6, "p"),
                member(6, "q")
            ]
        );
    }
}
