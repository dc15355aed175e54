//! What a runtime is told to vary in place of the shim, and what it reports having used.

use std::cell::Cell;

use driftless::hosting;
use driftless::json::Json;
use driftless::protocol::{Ambient, Call, Callee, Clock, Listing, PlayOptions, Probe, Reply, Uses};

use crate::engine::{self, field, list, place, text, texts};
use crate::journal;

thread_local! {
    /// The first run begins before the game is loaded, and so before the loop gets to it.
    static HAS_BEGUN: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn begin_run(options: &PlayOptions) {
    if !HAS_BEGUN.replace(true) {
        engine::begin_run(&plan(options));
    }
}

/// A key is left out where nothing is asked for.
fn plan(options: &PlayOptions) -> Json {
    let (varied, mut plan) = (&options.variations, Vec::new());
    let mut add = |key: &str, value| plan.push((key.to_owned(), value));
    let number = |value: u64| Json::Unsigned(value.into());
    let (yes, text) = (Json::Bool(true), |it: &str| Json::Text(it.to_owned()));
    match options.probe {
        Probe::Off => {}
        Probe::Nudge(up, calls) => add(if up { "nudgeUp" } else { "nudgeDown" }, number(calls)),
        Probe::PinAll | Probe::PinAllBut(_) | Probe::HashKeys(_) => {
            for (key, source) in [
                ("pinClock", Ambient::Clock),
                ("pinEntropy", Ambient::Entropy),
            ] {
                add(key, Json::Bool(options.probe != Probe::PinAllBut(source)));
            }
        }
    }
    match varied.clock {
        None => {}
        Some(Clock::Racing(nanoseconds)) => add("strideNanoseconds", number(nanoseconds)),
        Some(Clock::Still) => add("strideNanoseconds", number(0)),
        Some(Clock::Date(seconds)) => add("dateSeconds", number(seconds)),
    }
    match varied.listing {
        None => {}
        Some(Listing::Descending) => add("listing", text("descending")),
        Some(Listing::Ascending) => add("listing", text("ascending")),
        Some(Listing::Shuffled(_)) => add("listing", text("shuffled")),
    }
    for (key, value) in [("limit", varied.limit), ("variation", varied.choices)] {
        value.into_iter().for_each(|it| add(key, number(it)));
    }
    if let Some(query) = &options.journal {
        add("journal", journal::query(query, &options.mode));
    }
    if options.calls.is_some() {
        let names = varied.files.iter().map(|it| &it.0).chain(&varied.variables);
        add("notesCalls", yes);
        add("watched", Json::List(names.map(|it| text(it)).collect()));
    }
    Json::object(plan)
}

/// The report is `{clock, date, listing, read: [path], variables: [name], calls, journal}`. Each call is
/// `{callee, frames: [place]}`, and its callee is a source's name or else a function of maths.
pub(crate) fn end_run(uses: &mut Uses, calls: &mut Vec<Call>) {
    HAS_BEGUN.set(false);
    let report = engine::end_run();
    let has = |key| field(&report, key) == Some(&Json::Bool(true));
    if let Some(journal) = field(&report, "journal") {
        hosting::send(&Reply::Journal(journal::read(journal)));
    }
    uses.clock |= has("clock");
    uses.date |= has("date");
    uses.listing |= has("listing");
    uses.read.extend(texts(&report, "read"));
    uses.variables.extend(texts(&report, "variables"));
    calls.extend(list(&report, "calls").iter().map(|call| {
        let callee = text(call, "callee").unwrap_or_default();
        Call {
            callee: match callee.as_str() {
                "clock" => Callee::Ambient(Ambient::Clock),
                "entropy" => Callee::Ambient(Ambient::Entropy),
                "listing" => Callee::Ambient(Ambient::Listing),
                "file" => Callee::Ambient(Ambient::File),
                _ => Callee::Maths(callee),
            },
            text: String::new(),
            addresses: Vec::new(),
            frames: list(call, "frames").iter().filter_map(place).collect(),
        }
    }));
}
