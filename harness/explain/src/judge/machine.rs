//! Judging a run in which one thing about the machine, or the player's seat, was changed.

use driftless::protocol::Clock;
use driftless_core::model::finding::Cause::{
    Environment, Float, HiddenState, Ordering, Presentation,
};

use super::{Diagnosis, because};
use crate::machine::{Change, What};

const BUDGET: &str =
    "a slower or faster machine plays otherwise; count ticks or units of work, not time";

pub(super) fn judge(change: &Change) -> Diagnosis {
    let diagnosis = match &change.what {
        What::Clock(Clock::Racing(_)) => because(
            "clock-racing",
            &[Environment],
            "it differs when the clock runs ahead",
            "a slower machine, or another day, plays otherwise; count ticks or units of work, and pass the date in through the setup",
        ),
        What::Clock(Clock::Still) => because(
            "clock-still",
            &[Environment],
            "it differs when the clock stands still",
            BUDGET,
        ),
        &What::Clock(Clock::Date(seconds)) => {
            let date = humantime::format_rfc3339_seconds(
                std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds),
            );
            because(
                "clock-date",
                &[Environment],
                format!("it differs when the clock shows {date}"),
                "the date or the hour reaches the state; pass it in through the setup",
            )
        }
        What::Listing => because(
            "listing",
            &[Ordering],
            "it differs when a folder lists its entries in another order",
            "each file system lists a folder in its own order; sort the listing",
        ),
        What::LineEndings(file) => because(
            "line-endings",
            &[Environment],
            format!("it differs with the other line ending in {file}"),
            "git gives Windows other line endings; pin them in .gitattributes with `eol=lf`, or read both alike",
        ),
        What::Leftover { file, is_there } => {
            let evidence = match is_there {
                true => format!("it differs once an earlier run has written {file}"),
                false => format!("it differs without {file}, which a run writes or removes"),
            };
            because(
                "leftover",
                &[HiddenState],
                evidence,
                "a file outlives its run; load it before the game starts, and pass what matters in through the setup",
            )
        }
        What::FloatControl { tick, word } => because(
            "float-control",
            &[Float],
            format!(
                "tick {tick} leaves the float control word at {word:#x}, and a run that starts with it differs"
            ),
            "the rounding mode or flush-to-zero was changed; put the control word back after the call that changes it",
        ),
        What::Peer([first, other]) => because(
            "peer",
            &[Presentation],
            format!("the peer with {other} differs from the one with {first}"),
            "what only the local player sees or does has changed the game; move the change out of that branch",
        ),
        What::Presented => because(
            "presented",
            &[Presentation],
            "it differs only when `present` is called between ticks",
            "drawing or a query leaves something that the rules use, such as a cache or a draw from the game's generator; keep it apart",
        ),
    };
    diagnosis.at(change.trail.first().map(|entry| &entry.site))
}
