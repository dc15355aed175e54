//! The outcome as JSON.

use serde::Serialize;

use super::escape::is_unsafe;
use super::outcome::Outcome;

const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    #[serde(flatten)]
    outcome: &'a Outcome<'a>,
}

pub(super) fn report(outcome: &Outcome) -> String {
    let report = Report {
        format: FORMAT,
        outcome,
    };
    let json = serde_json::to_string_pretty(&report).expect("every key is a string");
    // JSON allows these raw, but a terminal or a CI log would act on them.
    let mut safe = String::new();
    for c in json.chars() {
        match c != '\n' && is_unsafe(c) {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
    }
    safe.replace("##[", "#\\u0023[") + "\n"
}
