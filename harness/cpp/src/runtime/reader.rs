//! A `driftless_reader`, as `reader.h` describes it.

use std::ffi::c_char;
use std::fmt::Display;

use driftless::json::{self, Dice, Json, Misfit, Step};

use super::{items, text};

const ANY_LENGTH: usize = usize::MAX;
/// Below this depth, made-up lists are empty and options absent, so that a recursive type ends.
const MAX_INVENTED_DEPTH: usize = 6;

pub(super) struct Reader<'a> {
    value: Json,
    /// The values around it, each without the part that was entered.
    outer: Vec<(Json, Part)>,
    /// With these, each value is made up when it is asked for.
    dice: Option<&'a mut Dice>,
    misfit: Option<Misfit>,
}

#[derive(Clone, Copy)]
enum Part {
    Element(usize),
    Key(usize),
    /// Of a case that has no data, or of a value that does not fit.
    Nothing,
}

impl<'a> Reader<'a> {
    pub(super) fn new(value: Json, dice: Option<&'a mut Dice>) -> Self {
        Self {
            value,
            outer: Vec::new(),
            dice,
            misfit: None,
        }
    }

    /// The value that was read or made up.
    pub(super) fn finish(self) -> Result<Json, Misfit> {
        self.misfit.map_or(Ok(self.value), Err)
    }

    pub(super) fn nothing(&mut self) {
        // SAFETY: there are no names.
        unsafe { driftless_read_struct(self, std::ptr::null(), 0) }
    }

    fn invent(&mut self, make: impl FnOnce(&mut Dice, bool) -> Option<Json>) {
        if let Some(dice) = &mut self.dice {
            self.value = make(dice, self.outer.len() < MAX_INVENTED_DEPTH).unwrap_or(Json::Null);
        }
    }

    fn refuse(&mut self, last: Option<Step>, message: String) {
        let step = |(outer, part): &(Json, Part)| match (outer, *part) {
            (Json::List(_), Part::Element(at)) => Some(Step::Index(at as u64)),
            (Json::Object(entries), Part::Element(at) | Part::Key(at)) => {
                Some(Step::Key(entries[at].0.clone()))
            }
            _ => None,
        };
        let path = self.outer.iter().filter_map(step).chain(last).collect();
        self.misfit.get_or_insert(Misfit::at(path, message));
    }

    /// Refuses the value unless it has been found to be what is expected.
    fn expect<T: Default>(&mut self, found: Option<T>, expected: impl Display) -> T {
        if found.is_none() && self.misfit.is_none() {
            let message = match &self.value {
                Json::List(items) => format!("expected {expected}, not a list of {}", items.len()),
                Json::Object(_) => format!("expected {expected}, not an object"),
                other => format!("expected {expected}, not {other}"),
            };
            self.refuse(None, message);
        }
        found.filter(|_| self.misfit.is_none()).unwrap_or_default()
    }

    fn integer(&mut self, least: i128, most: i128) -> i128 {
        // A larger one would be refused only where `long` or `size_t` has 32 bits, which is no drift.
        let bits = (128 - (most - least).leading_zeros()).min(32);
        let kind = || format!("{}{bits}", if least < 0 { 'i' } else { 'u' });
        self.invent(|dice, _| {
            let number = whole(&json::of_kind(&kind(), dice)?)?;
            Some(Json::integer(match (least..=most).contains(&number) {
                true => number,
                false => least + number.rem_euclid((most - least + 1).max(1)),
            }))
        });
        let number = match (&self.value, self.outer.last()) {
            (Json::Text(key), Some((_, Part::Key(_)))) => key.parse().ok(),
            (value, _) => whole(value),
        };
        let found = number.filter(|it| (least..=most).contains(it));
        self.expect(found, format_args!("an integer from {least} to {most}"))
    }

    fn float(&mut self) -> (f32, f64) {
        self.invent(|dice, _| json::of_kind("f32", dice));
        let found = match &self.value {
            Json::Float(it) => Some((f32::from_bits(it.f32_bits), f64::from_bits(it.f64_bits))),
            other => whole(other).map(|it| (it as f32, it as f64)),
        };
        self.expect(found, "a number")
    }

    fn enter(&mut self, part: Part) {
        let inner = match (&mut self.value, part) {
            (Json::Object(entries), Part::Key(at)) => {
                entries.get(at).map(|it| Json::Text(it.0.clone()))
            }
            (outer, _) => element(outer, part).map(|it| std::mem::replace(it, Json::Null)),
        };
        let part = if inner.is_some() { part } else { Part::Nothing };
        let outer = std::mem::replace(&mut self.value, inner.unwrap_or(Json::Null));
        self.outer.push((outer, part));
    }
}

fn element(outer: &mut Json, part: Part) -> Option<&mut Json> {
    match (outer, part) {
        (Json::List(items), Part::Element(at)) => items.get_mut(at),
        (Json::Object(entries), Part::Element(at)) => Some(&mut entries.get_mut(at)?.1),
        _ => None,
    }
}

fn whole(value: &Json) -> Option<i128> {
    match *value {
        Json::Unsigned(number) => number.try_into().ok(),
        Json::Negative(number) => Some(number),
        _ => None,
    }
}

/// # Safety
/// There must be so many C strings.
unsafe fn names(first: *const *const c_char, count: usize) -> Vec<String> {
    // SAFETY: the caller's promise.
    unsafe { items(first, count).iter().map(|it| text(*it)).collect() }
}

fn listed(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|it| format!("`{it}`"))).join(", ")
}

#[no_mangle]
extern "C" fn driftless_read_bool(reader: &mut Reader<'_>) -> bool {
    reader.invent(|dice, _| Some(Json::Bool(dice.one_in(2))));
    let found = [false, true]
        .into_iter()
        .find(|it| reader.value == Json::Bool(*it));
    reader.expect(found, "true or false")
}

#[no_mangle]
extern "C" fn driftless_read_int(reader: &mut Reader<'_>, least: i64, most: i64) -> i64 {
    reader.integer(least.into(), most.into()) as i64
}

#[no_mangle]
extern "C" fn driftless_read_uint(reader: &mut Reader<'_>, least: u64, most: u64) -> u64 {
    reader.integer(least.into(), most.into()) as u64
}

#[no_mangle]
extern "C" fn driftless_read_float(reader: &mut Reader<'_>) -> f32 {
    let found = Some(reader.float().0).filter(|it| it.is_finite());
    reader.expect(found, "a number that a float can hold")
}

#[no_mangle]
extern "C" fn driftless_read_double(reader: &mut Reader<'_>) -> f64 {
    reader.float().1
}

#[no_mangle]
extern "C" fn driftless_read_string(
    reader: &mut Reader<'_>,
    most: usize,
    size: &mut usize,
) -> *const u8 {
    let fitting = |value: &Json| match value {
        Json::Text(text) if text.len() <= most => Some(text.len()),
        _ => None,
    };
    reader.invent(|dice, _| {
        let word = json::of_kind("a string", dice).filter(|it| fitting(it).is_some());
        word.or(Some(Json::Text(String::new())))
    });
    let found = fitting(&reader.value);
    *size = match most {
        ANY_LENGTH => reader.expect(found, "a string"),
        _ => reader.expect(found, format_args!("a string of at most {most} bytes")),
    };
    match &reader.value {
        Json::Text(text) => text.as_ptr(),
        _ => "".as_ptr(),
    }
}

#[no_mangle]
extern "C" fn driftless_read_some(reader: &mut Reader<'_>) -> bool {
    reader.invent(|dice, may_grow| (may_grow && !dice.one_in(4)).then_some(Json::Bool(true)));
    reader.value != Json::Null && reader.misfit.is_none()
}

#[no_mangle]
extern "C" fn driftless_read_list(reader: &mut Reader<'_>, length: usize) -> usize {
    reader.invent(|dice, may_grow| {
        let length = match length {
            ANY_LENGTH => dice.below(4) * usize::from(may_grow),
            fixed => fixed,
        };
        Some(Json::List(vec![Json::Null; length]))
    });
    let found = match &reader.value {
        Json::List(items) if [ANY_LENGTH, items.len()].contains(&length) => Some(items.len()),
        _ => None,
    };
    match length {
        ANY_LENGTH => reader.expect(found, "a list"),
        _ => reader.expect(found, format_args!("a list of {length}")),
    }
}

#[no_mangle]
extern "C" fn driftless_read_map(reader: &mut Reader<'_>) -> usize {
    reader.invent(|dice, may_grow| {
        let length = dice.below(4) * usize::from(may_grow);
        Some(Json::Object(vec![(String::new(), Json::Null); length]))
    });
    let found = match &reader.value {
        Json::Object(entries) => Some(entries.len()),
        _ => None,
    };
    reader.expect(found, "an object")
}

#[no_mangle]
unsafe extern "C" fn driftless_read_struct(
    reader: &mut Reader<'_>,
    first: *const *const c_char,
    count: usize,
) {
    // SAFETY: the header asks for that.
    let names = unsafe { names(first, count) };
    let blank = |name: &String| (name.clone(), Json::Null);
    reader.invent(|_, _| (count > 0).then(|| Json::object(names.iter().map(blank).collect())));
    let unknown = match &reader.value {
        Json::Object(entries) => entries.iter().find(|it| !names.contains(&it.0)),
        Json::Null => None,
        _ if count == 0 => return reader.expect(None, "null"),
        _ => return reader.expect(None, format_args!("an object with {}", listed(&names))),
    };
    if let Some((key, _)) = unknown {
        let message = match count {
            0 => format!("unknown field `{key}`, there are no fields"),
            _ => format!("unknown field `{key}`, expected one of {}", listed(&names)),
        };
        reader.refuse(Some(Step::Key(key.clone())), message);
    }
}

#[no_mangle]
extern "C" fn driftless_enter_element(reader: &mut Reader<'_>, index: usize) {
    reader.enter(Part::Element(index));
}

#[no_mangle]
extern "C" fn driftless_enter_key(reader: &mut Reader<'_>, index: usize) {
    reader.enter(Part::Key(index));
}

#[no_mangle]
unsafe extern "C" fn driftless_enter_field(reader: &mut Reader<'_>, name: *const c_char) -> bool {
    // SAFETY: the header asks for a C string.
    let name = unsafe { text(name) };
    let Json::Object(entries) = &reader.value else {
        return false;
    };
    let found = entries.iter().position(|it| it.0 == name);
    found.map(|at| reader.enter(Part::Element(at))).is_some()
}

#[no_mangle]
unsafe extern "C" fn driftless_enter_variant(
    reader: &mut Reader<'_>,
    first: *const *const c_char,
    count: usize,
) -> usize {
    // SAFETY: the header asks for that.
    let names = unsafe { names(first, count) };
    reader.invent(|dice, _| dice.pick(&names).cloned().map(Json::Text));
    let name = match &reader.value {
        Json::Text(name) => Some(name),
        Json::Object(entries) if entries.len() == 1 => Some(&entries[0].0),
        _ => None,
    };
    let found = names.iter().position(|it| Some(it) == name);
    let index = match found {
        Some(index) => index,
        None => reader.expect(None, format_args!("one of {}", listed(&names))),
    };
    reader.enter(Part::Element(0));
    index
}

#[no_mangle]
extern "C" fn driftless_leave(reader: &mut Reader<'_>) {
    let Some((outer, part)) = reader.outer.pop() else {
        return;
    };
    let inner = std::mem::replace(&mut reader.value, outer);
    match (&mut reader.value, part, inner) {
        (Json::Text(_), Part::Nothing, Json::Null) => {}
        // A case that was made up has turned out to have data.
        (Json::Text(name), Part::Nothing, data) => {
            reader.value = Json::Object(vec![(std::mem::take(name), data)])
        }
        (Json::Object(entries), Part::Key(at), Json::Text(key)) => entries[at].0 = key,
        (Json::Object(entries), Part::Key(at), key) => entries[at].0 = key.to_string(),
        (outer, _, inner) => element(outer, part)
            .into_iter()
            .zip([inner])
            .for_each(|(place, it)| *place = it),
    }
}
