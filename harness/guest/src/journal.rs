//! A runtime's journal, between the protocol and the engine's own values.

use driftless::json::Json;
use driftless::protocol::{
    During, Expression, ExpressionKind, Journal, JournalQuery, Note, PlayMode, Written,
};

use crate::engine::{field, list, number, place, text};

pub(crate) fn query(query: &JournalQuery, mode: &PlayMode) -> Json {
    let count = |it: u64| Json::Unsigned(it.into());
    let texts = |all: &[String]| Json::List(all.iter().cloned().map(Json::Text).collect());
    let object = |all: Vec<(&str, Json)>| {
        Json::object(
            all.into_iter()
                .map(|(key, it)| (key.to_owned(), it))
                .collect(),
        )
    };
    let first_tick = match mode {
        PlayMode::Resume(tick, _) => *tick,
        _ => 0,
    };
    let gift = |(key, values): &(u32, Vec<String>)| {
        (
            "gift",
            object(vec![
                ("site", count((*key).into())),
                ("values", texts(values)),
            ]),
        )
    };
    let mut all = vec![
        ("tick", count(query.tick)),
        ("firstTick", count(first_tick)),
        (
            "watched",
            Json::List(query.watched.iter().map(|&it| count(it.into())).collect()),
        ),
        ("fields", texts(&query.fields)),
    ];
    all.extend(query.gift.as_ref().map(gift));
    object(all)
}

pub(crate) fn read(report: &Json) -> Journal {
    Journal {
        expressions: list(report, "sites")
            .iter()
            .filter_map(expression)
            .collect(),
        last_in_steps: list(report, "inSteps").iter().filter_map(written).collect(),
        last_writers: list(report, "atAll").iter().filter_map(written).collect(),
    }
}

fn expression(site: &Json) -> Option<Expression> {
    let note = |it: &Json| {
        Some(Note {
            time: number(it, "time")?,
            value: text(it, "value")?,
            writer: field(it, "writer").and_then(written),
            callers: callers(it),
        })
    };
    Some(Expression {
        key: number(site, "key")?,
        place: place(field(site, "place")?)?,
        kind: match text(site, "kind")?.as_str() {
            "read" => ExpressionKind::Read,
            "write" => ExpressionKind::Write,
            "update" => ExpressionKind::Update,
            "call" => ExpressionKind::Call,
            _ => ExpressionKind::Test,
        },
        name: text(site, "name")?,
        is_shared: field(site, "isShared") == Some(&Json::Bool(true)),
        notes: list(site, "notes").iter().filter_map(note).collect(),
    })
}

fn callers(of: &Json) -> Vec<u32> {
    let key = |it: &Json| match it {
        Json::Unsigned(key) => u32::try_from(*key).ok(),
        _ => None,
    };
    list(of, "callers").iter().filter_map(key).collect()
}

fn written(writer: &Json) -> Option<Written> {
    Some(Written {
        callers: callers(writer),
        source: number(writer, "source"),
        saver: number(writer, "saver"),
        maker: number(writer, "maker"),
        key: number(writer, "site")?,
        tick: number(writer, "tick")?.into(),
        during: match text(writer, "phase")?.as_str() {
            "restore" => During::Restore,
            "save" => During::Save,
            "present" => During::Present,
            "detour" => During::Detour,
            "other" => During::Other,
            "earlier" => During::EarlierRun,
            _ => During::Step,
        },
    })
}
