//! Making up values of a type with nothing but its `Deserialize`.
//!
//! A value starts as one *hole*, which is a string that no type wants. Each error of deserializing
//! it says what belongs in a hole, which variants there are, or which field is missing, and the
//! value is repaired until it fits. Going by errors also reaches into tagged enums and `flatten`,
//! which serde buffers before it looks at their types.

use serde::de::DeserializeOwned;
use serde::Serialize;

use super::leaves::{self, Dice};
use super::misfit::{Details, Misfit, Wanted};
use super::{sort_by_key, strict, Json, Step};

const HOLE: char = '\0';
/// Starts a key that is there to be refused, along with the names of the real fields.
const PROBE: char = '\u{1}';
const MAX_REPAIRS: usize = 600;
/// How often a value may be refused for a reason that does not say what would do.
const MAX_GUESSES: usize = 24;
/// Below this depth options are absent and lists empty, so that a recursive type ends.
const MAX_DEPTH: usize = 6;

type Path = Vec<Step>;

/// Reads a value as the type, and returns it as the type writes it.
type Echo<'a> = &'a dyn Fn(&Json) -> Result<Json, Misfit>;

pub(crate) struct Invented {
    pub(crate) values: Vec<Json>,
    /// Whether some part of the type did not say what it wants, as an untagged enum does not.
    pub(crate) is_partial: bool,
}

/// Up to `count` values that a scenario could give for a `T`.
pub(crate) fn invent<T: Serialize + DeserializeOwned>(seed: u64, count: u32) -> Invented {
    invent_with(&strict::capture::<T>, seed, count)
}

/// Not generic, so that it is compiled once for all types.
fn invent_with(capture: strict::Capture<'_>, seed: u64, count: u32) -> Invented {
    let echo = &|json: &Json| strict::echo(json, capture);
    let is_strict = |json: &Json| {
        capture(json).is_ok_and(|state| strict::require_known_keys(json, state, capture).is_ok())
    };
    let mut dice = Dice::new(seed);
    let (mut values, mut is_partial) = (Vec::new(), false);
    for _ in 0..count {
        let mut draft = Draft::new(&mut dice);
        let mut value = draft.finish(echo);
        // Writing a value shows the optional fields that no error has named.
        if let (Some(written), true) = (
            value.as_ref().and_then(|it| echo(it).ok()),
            draft.dice.one_in(2),
        ) {
            draft.reopen(written);
            value = draft.finish(echo).or(value);
        }
        is_partial |= draft.has_guessed;
        values.extend(value.filter(is_strict));
    }
    Invented {
        is_partial: is_partial || values.is_empty(),
        values,
    }
}

struct Draft<'a> {
    value: Json,
    dice: &'a mut Dice,
    holes: usize,
    /// The latest change, and what the type said it expects there.
    last: (Path, Option<String>),
    /// The objects that may still lack a field, the innermost last.
    open: Vec<Path>,
    has_guessed: bool,
}

impl<'a> Draft<'a> {
    fn new(dice: &'a mut Dice) -> Self {
        Self {
            value: Json::Null,
            dice,
            holes: 0,
            last: (Vec::new(), None),
            open: Vec::new(),
            has_guessed: false,
        }
    }

    fn finish(&mut self, echo: Echo<'_>) -> Option<Json> {
        if self.holes == 0 {
            self.value = self.hole();
        }
        let mut guesses = 0;
        for _ in 0..MAX_REPAIRS {
            let Err(misfit) = echo(&self.value) else {
                self.has_guessed |= self.takes_more_than_text(echo);
                let value = settled(&self.value, self.dice);
                return echo(&value).is_ok().then_some(value);
            };
            guesses += usize::from(misfit.0.wanted.is_none());
            if guesses > MAX_GUESSES {
                return None;
            }
            self.repair(*misfit.0)?;
        }
        None
    }

    /// Whether the latest hole that was not refused is in a type that hides what else it takes,
    /// like an untagged enum with a string among its variants. A string says that it wants one.
    fn takes_more_than_text(&self, echo: Echo<'_>) -> bool {
        let place = (1..=self.holes)
            .rev()
            .find_map(|number| find(&self.value, &format!("{HOLE}{number}")));
        let mut value = self.value.clone();
        let Some(hole) = place
            .filter(|(_, is_key)| !is_key)
            .and_then(|(path, _)| at_mut(&mut value, &path))
        else {
            return false;
        };
        *hole = Json::List(Vec::new());
        echo(&value).is_err_and(|misfit| misfit.0.wanted.is_none())
    }

    /// Starts again from a whole value, with a hole in place of one of its parts.
    fn reopen(&mut self, mut value: Json) {
        let mut path = Vec::new();
        let mut part = &mut value;
        while let Some(step) = self.dice.pick(&steps(part)).cloned() {
            part = part.get_mut(&step).expect("it was just listed");
            path.push(step);
        }
        *part = self.hole();
        (self.value, self.last, self.open) = (value, (path, None), Vec::new());
    }

    fn repair(&mut self, misfit: Details) -> Option<()> {
        let is_last = self.last.0.starts_with(&misfit.path);
        let blamed = if is_last {
            self.last.0.clone()
        } else {
            misfit.path
        };
        let hole = |draft: &Self, found: &str| {
            find(&draft.value, found).filter(|_| found.starts_with([HOLE, PROBE]))
        };
        match misfit.wanted {
            Some(Wanted::Fields { found, names }) => {
                let (mut path, _) = hole(self, &found)?;
                path.pop();
                self.entries(&path)?.retain(|entry| entry.0 != found);
                let absent = 1 + self.dice.below(4);
                for name in names {
                    if !self.dice.one_in(absent) {
                        self.add_field(&path, name);
                    }
                }
            }
            Some(Wanted::Field(name)) => self.add_missing(&blamed, name)?,
            Some(Wanted::Element { after }) => {
                let is_short = |length: &usize| matches!(at(&self.value, &blamed[..*length]), Some(Json::List(items)) if items.len() == after);
                let path = blamed[..(0..=blamed.len()).rev().find(is_short)?].to_vec();
                let hole = self.hole();
                let Json::List(items) = at_mut(&mut self.value, &path)? else {
                    return None;
                };
                items.push(hole);
            }
            Some(Wanted::Variant { found, names }) => {
                let name = Json::Text((*self.dice.pick(names)?).to_owned());
                self.put(hole(self, &found).unwrap_or((blamed, false)), name, None)?;
            }
            Some(Wanted::Type { found, expected }) => {
                let place = found.and_then(|found| hole(self, &found));
                let value = match (at(&self.value, &blamed).cloned(), &place) {
                    // The variant that was chosen last has a payload.
                    (Some(Json::Text(name)), None) if expected.ends_with(" variant") => {
                        Json::Object(vec![(name, self.hole())])
                    }
                    (_, Some((path, false))) if self.dice.one_in(6) || path.len() > MAX_DEPTH => {
                        Json::Null
                    }
                    (_, place) => {
                        self.filling(&expected, place.as_ref().map_or(&blamed, |it| &it.0))
                    }
                };
                self.put(place.unwrap_or((blamed, false)), value, Some(expected))?;
            }
            None => {
                let expected = self.last.1.clone().filter(|_| is_last);
                let value = self.filling(expected.as_deref().unwrap_or_default(), &blamed);
                self.put((blamed, false), value, expected)?;
            }
        }
        Some(())
    }

    /// A value for a place where the type expects this, in the words of serde's own visitors.
    fn filling(&mut self, expected: &str, path: &[Step]) -> Json {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| expected.starts_with(prefix));
        let length = if path.len() > MAX_DEPTH {
            0
        } else {
            self.dice.below(4)
        };
        if let Some(leaf) = leaves::of_kind(expected, self.dice) {
            leaf
        } else if starts(&["enum ", "variant "]) {
            self.hole()
        } else if starts(&["struct ", "internally tagged", "adjacently tagged"]) {
            self.open.push(path.to_vec());
            self.holes += 1;
            Json::Object(vec![(format!("{PROBE}{}", self.holes), Json::Null)])
        } else if starts(&["a tuple", "tuple ", "an array", "an empty array"]) {
            Json::List(Vec::new())
        } else if starts(&["a sequence"]) {
            Json::List((0..length).map(|_| self.hole()).collect())
        } else if starts(&["a map"]) {
            Json::object(
                (0..length)
                    .map(|_| (self.hole_text(), self.hole()))
                    .collect(),
            )
        } else {
            self.has_guessed = true;
            leaves::any(self.dice)
        }
    }

    /// Replaces a value, or the key at the end of the path.
    fn put(
        &mut self,
        (mut path, is_key): (Path, bool),
        value: Json,
        expected: Option<String>,
    ) -> Option<()> {
        if !is_key {
            *at_mut(&mut self.value, &path)? = value;
            self.last = (path, expected);
            return Some(());
        }
        let Step::Key(old) = path.pop()? else {
            return None;
        };
        let key = match value {
            Json::Text(text) => text,
            other => other.to_string(),
        };
        let entries = self.entries(&path)?;
        entries.retain(|entry| entry.0 != key);
        entries.iter_mut().find(|entry| entry.0 == old)?.0 = key;
        sort_by_key(entries);
        Some(())
    }

    /// Inside a buffered value the error does not say which object lacks the field. The innermost
    /// gets it first, and passes it outwards if that did not help.
    fn add_missing(&mut self, blamed: &[Step], name: &str) -> Option<()> {
        loop {
            let path = self.open.last()?.clone();
            if blamed.starts_with(&path) && self.add_field(&path, name) {
                return Some(());
            }
            if let Some(entries) = self.entries(&path) {
                entries.retain(|(key, value)| {
                    key != name || !matches!(value, Json::Text(text) if text.starts_with(HOLE))
                });
            }
            self.open.pop();
        }
    }

    /// False if it is there already.
    fn add_field(&mut self, path: &[Step], name: &str) -> bool {
        let hole = self.hole();
        let Some(entries) = self.entries(path) else {
            return false;
        };
        let place = entries.binary_search_by(|entry| entry.0.as_str().cmp(name));
        place
            .map_err(|index| entries.insert(index, (name.to_owned(), hole)))
            .is_err()
    }

    fn entries(&mut self, path: &[Step]) -> Option<&mut Vec<(String, Json)>> {
        match at_mut(&mut self.value, path)? {
            Json::Object(entries) => Some(entries),
            _ => None,
        }
    }

    fn hole_text(&mut self) -> String {
        self.holes += 1;
        format!("{HOLE}{}", self.holes)
    }

    fn hole(&mut self) -> Json {
        Json::Text(self.hole_text())
    }
}

fn steps(json: &Json) -> Vec<Step> {
    match json {
        Json::List(items) => (0..items.len() as u64).map(Step::Index).collect(),
        Json::Object(entries) => entries
            .iter()
            .map(|entry| Step::Key(entry.0.clone()))
            .collect(),
        _ => Vec::new(),
    }
}

fn at<'a>(json: &'a Json, path: &[Step]) -> Option<&'a Json> {
    path.iter().try_fold(json, Json::get)
}

fn at_mut<'a>(json: &'a mut Json, path: &[Step]) -> Option<&'a mut Json> {
    path.iter().try_fold(json, Json::get_mut)
}

/// Where a text is, and whether it is the key at the end of that path.
fn find(json: &Json, text: &str) -> Option<(Path, bool)> {
    if matches!(json, Json::Text(own) if own == text) {
        return Some((Vec::new(), false));
    }
    steps(json).into_iter().find_map(|step| {
        let (rest, is_key) = match &step {
            Step::Key(key) if key == text => (Vec::new(), true),
            _ => find(json.get(&step)?, text)?,
        };
        Some(([vec![step], rest].concat(), is_key))
    })
}

/// A hole that nothing has refused is a string, and a probe that nothing has refused is dropped.
fn settled(json: &Json, dice: &mut Dice) -> Json {
    match json {
        Json::Text(text) if text.starts_with(HOLE) => Json::Text(leaves::word(dice)),
        Json::List(items) => Json::List(items.iter().map(|item| settled(item, dice)).collect()),
        Json::Object(entries) => {
            let real = entries.iter().filter(|entry| !entry.0.starts_with(PROBE));
            let entry = |(key, value): &(String, Json)| {
                let key = if key.starts_with(HOLE) {
                    leaves::word(dice)
                } else {
                    key.clone()
                };
                (key, settled(value, dice))
            };
            // Of two entries that got the same word, the later stays.
            let mut entries = Vec::from_iter(real.map(entry));
            entries.reverse();
            sort_by_key(&mut entries);
            entries.dedup_by(|a, b| a.0 == b.0);
            Json::Object(entries)
        }
        other => other.clone(),
    }
}
