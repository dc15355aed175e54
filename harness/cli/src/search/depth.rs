//! Saying when a search was shallow, and what would help it.

use driftless_core::program::PROGRAM;
use driftless_core::verdict::results::{Depth, GeneratedCases};
use indicatif::HumanCount;

/// Games are short if none has more inputs, or more ticks.
const FEW_INPUTS: u64 = 16;
const FEW_TICKS: u64 = 100;
/// A search that made fewer cases says little of what a longer one would reach.
const FEW_CASES: u64 = 200;

/// None if it went deep enough.
pub(super) fn note(generated: &GeneratedCases) -> Option<String> {
    let depth @ Depth {
        accepted,
        refused,
        lines,
        lines_reached,
        ..
    } = generated.depth.as_ref()?;
    let percent = |part: u64, whole: u64| part * 100 / whole.max(1);
    let (refusals, reached) = (
        percent(*refused, accepted + refused),
        percent(*lines_reached, *lines),
    );
    let help = if refusals >= 50 && depth.most_inputs < FEW_INPUTS {
        "add a scenario of legal play, or strategies for legal inputs".to_owned()
    } else if generated.explored < FEW_CASES && depth.most_ticks < FEW_TICKS {
        "give it more time or cases, and implement `Save` so that it need not replay".to_owned()
    } else if *lines > 0 && reached < 50 && generated.explored >= FEW_CASES {
        format!("add scenarios that play the rest, which `{PROGRAM} coverage` lists")
    } else {
        return None;
    };
    let games = (generated.cases - generated.rejected).max(1) as f64;
    let mut note = format!(
        "{}: the search was shallow: its games had {:.1} inputs in {:.0} ticks on average and at most {} in {}, \
         and {refusals}% of inputs were refused",
        generated.simulation,
        generated.inputs as f64 / games,
        generated.ticks as f64 / games,
        HumanCount(depth.most_inputs),
        HumanCount(depth.most_ticks),
    );
    if *lines > 0 {
        note += &format!("; it reached {reached}% of {} lines", HumanCount(*lines));
    }
    Some(format!("{note}; {help}"))
}

#[cfg(test)]
mod tests {
    use driftless_core::plan::comparison::Subject;

    use super::*;

    fn note_of(depth: Depth) -> Option<String> {
        let simulation = "chess".to_owned();
        note(&GeneratedCases {
            explored: 5000,
            cases: 100,
            ticks: 900,
            inputs: 40,
            depth: Some(depth),
            ..GeneratedCases::new(&Subject::Search { simulation })
        })
    }

    #[test]
    fn many_refusals_are_shallow_only_if_games_stay_short() {
        let short = Depth {
            accepted: 10,
            refused: 990,
            most_inputs: 2,
            most_ticks: 300,
            lines: 1000,
            lines_reached: 700,
        };
        assert_eq!(
            note_of(short).unwrap(),
            "chess: the search was shallow: its games had 0.4 inputs in 9 ticks on average and at most 2 in 300, \
             and 99% of inputs were refused; it reached 70% of 1,000 lines; \
             add a scenario of legal play, or strategies for legal inputs"
        );
        let long = Depth {
            most_inputs: 300,
            ..short
        };
        assert_eq!(note_of(long), None);
        let narrow = Depth {
            lines_reached: 200,
            ..long
        };
        assert!(note_of(narrow).unwrap().ends_with("coverage` lists"));
    }
}
