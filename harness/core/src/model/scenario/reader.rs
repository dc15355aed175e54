//! Reading JSON that a user typed. Values stay raw until their place is known, so that every error
//! has a line and every number keeps its digits.

use std::fmt::{self, Display};

use driftless::json::{Json, Step};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

pub(super) const MAX_DEPTH: usize = 64;
pub(super) const MAX_VALUES: usize = driftless::session::MAX_SCENARIO_VALUES;

pub(super) type Result<T, E = ParseError> = std::result::Result<T, E>;

/// What is wrong with a scenario's text, and where.
#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub cause: String,
    /// Whether it only has too many values, and may be valid otherwise.
    pub is_too_long: bool,
}

impl Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.line, self.cause)
    }
}

type Entries<'a> = Vec<(String, &'a RawValue)>;

/// An object's entries, repeated keys included.
struct Object<'a>(Entries<'a>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Collect;
        impl<'de> Visitor<'de> for Collect {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry().transpose());
                entries
                    .take(MAX_VALUES + 1)
                    .collect::<Result<_, _>>()
                    .map(Object)
            }
        }
        deserializer.deserialize_map(Collect)
    }
}

/// An object whose keys are all known.
pub(super) struct Keys<'a> {
    whole: &'a RawValue,
    entries: Entries<'a>,
}

impl<'a> Keys<'a> {
    pub(super) fn get(&self, key: &str) -> Option<&'a RawValue> {
        find(&self.entries, key)
    }
}

fn find<'a>(entries: &Entries<'a>, key: &str) -> Option<&'a RawValue> {
    let entry = entries.iter().find(|(name, _)| name == key);
    entry.map(|&(_, raw)| raw)
}

/// Reads parts of one text. A `what` argument is how an error names the part.
pub(super) struct Reader<'a> {
    text: &'a str,
    /// How many have been read, towards [`MAX_VALUES`].
    values: usize,
}

impl<'a> Reader<'a> {
    /// Checks the syntax, and returns the reader with the outermost value.
    pub(super) fn open(text: &'a str) -> Result<(Self, &'a RawValue)> {
        let whole = serde_json::from_str(text).map_err(|error| ParseError {
            line: error.line().max(1),
            cause: syntax_cause(text, &error),
            is_too_long: false,
        })?;
        Ok((Self { text, values: 0 }, whole))
    }

    fn line(&self, raw: &RawValue) -> usize {
        let offset = raw.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.text[..offset].matches('\n').count() + 1
    }

    pub(super) fn error(&self, raw: &RawValue, cause: impl Display) -> ParseError {
        let (line, cause) = (self.line(raw), cause.to_string());
        ParseError {
            line,
            cause,
            is_too_long: false,
        }
    }

    fn too_long(&self, raw: &RawValue) -> ParseError {
        let cause =
            format!("more values than the limit of {MAX_VALUES}; record long play as a session");
        ParseError {
            is_too_long: true,
            ..self.error(raw, cause)
        }
    }

    pub(super) fn read<T: Deserialize<'a>>(&self, raw: &'a RawValue, what: &str) -> Result<T> {
        serde_json::from_str(raw.get())
            .map_err(|error| self.error(raw, format!("{what}: {}", cause(&error))))
    }

    pub(super) fn entries(&self, raw: &'a RawValue, what: &str) -> Result<Entries<'a>> {
        let Object(mut entries) = self.read(raw, what)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(self.error(pair[1].1, format!("`{}` is given twice", pair[1].0))),
            None => Ok(entries),
        }
    }

    pub(super) fn keys(&self, whole: &'a RawValue, what: &str, known: &[&str]) -> Result<Keys<'a>> {
        let entries = self.entries(whole, what)?;
        if let Some((key, raw)) = entries.iter().find(|entry| !known.contains(&&*entry.0)) {
            let known = known.join("`, `");
            return Err(self.error(raw, format!("unknown key `{key}`; {what} has `{known}`")));
        }
        Ok(Keys { whole, entries })
    }

    pub(super) fn required(&self, keys: &Keys<'a>, key: &str) -> Result<&'a RawValue> {
        (keys.get(key)).ok_or_else(|| self.error(keys.whole, format!("`{key}` is missing")))
    }

    pub(super) fn optional<T: Deserialize<'a>>(
        &self,
        keys: &Keys<'a>,
        key: &str,
    ) -> Result<Option<T>> {
        keys.get(key).map(|raw| self.read(raw, key)).transpose()
    }

    pub(super) fn integer(&self, raw: &RawValue, what: &str, least: u64, most: u64) -> Result<u64> {
        let text = raw.get();
        let value = text.parse().ok().filter(|it| (least..=most).contains(it));
        value.ok_or_else(|| {
            let rule = format!("`{what}` must be a whole number from {least} to {most}");
            self.error(raw, format!("{rule}, not {text:.24}"))
        })
    }

    pub(super) fn value(&mut self, raw: &'a RawValue, depth: usize) -> Result<Json> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(self.too_long(raw));
        }
        if depth > MAX_DEPTH {
            return Err(self.error(raw, format!("nested deeper than the limit of {MAX_DEPTH}")));
        }
        Ok(match raw.get().as_bytes()[0] {
            b'n' => Json::Null,
            b't' | b'f' => Json::Bool(raw.get() == "true"),
            b'"' => Json::Text(self.read(raw, "a string")?),
            b'[' => Json::List(self.items(raw, "a list", depth + 1)?),
            b'{' => {
                let entries = self.entries(raw, "an object")?.into_iter();
                let entries = entries.map(|(key, item)| Ok((key, self.value(item, depth + 1)?)));
                Json::Object(entries.collect::<Result<_, _>>()?)
            }
            _ => Json::number(raw.get()).ok_or_else(|| self.error(raw, "too large for an f64"))?,
        })
    }

    /// The values of a list, which are at `depth`.
    pub(super) fn items(
        &mut self,
        raw: &'a RawValue,
        what: &str,
        depth: usize,
    ) -> Result<Vec<Json>> {
        let items = self.list(raw, what)?.into_iter();
        items.map(|item| self.value(item, depth)).collect()
    }

    /// Counts the items first, which allocates nothing, so that a huge list cannot fill the memory.
    pub(super) fn list(&self, raw: &'a RawValue, what: &str) -> Result<Vec<&'a RawValue>> {
        if raw.get().len() > MAX_VALUES
            && self.read::<Vec<IgnoredAny>>(raw, what)?.len() > MAX_VALUES
        {
            return Err(self.too_long(raw));
        }
        self.read(raw, what)
    }
}

/// serde_json's message without the position, which counts from the start of the part.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let end = message.rfind(" at line ").unwrap_or(message.len());
    message[..end].to_owned()
}

/// Explains a syntax error. serde_json's own message is unclear for the most common slips.
fn syntax_cause(text: &str, error: &serde_json::Error) -> String {
    let lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    match text.split_at_checked(at) {
        _ if text.trim().is_empty() => "the file is empty".to_owned(),
        Some((before, after))
            if before.trim_end().ends_with(',') && after.starts_with(['}', ']']) =>
        {
            "JSON allows no comma after the last element".to_owned()
        }
        Some((_, after)) if after.starts_with(['/', '#']) => "JSON allows no comments".to_owned(),
        _ => format!("{} at column {}", cause(error), error.column()),
    }
}

/// The line of the part at `path`, or of the nearest part around it that the text has.
pub fn line_of(text: &str, path: &[Step]) -> usize {
    let Ok((reader, mut raw)) = Reader::open(text) else {
        return 1;
    };
    let part = |raw, step: &Step| match step {
        Step::Key(key) => find(&reader.entries(raw, "").ok()?, key),
        Step::Index(index) => reader.list(raw, "").ok()?.get(*index as usize).copied(),
    };
    for step in path {
        let Some(inner) = part(raw, step) else { break };
        raw = inner;
    }
    reader.line(raw)
}
