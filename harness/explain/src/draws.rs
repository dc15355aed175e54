//! Comparing the traced draws of two runs in one tick.

use driftless_core::model::finding::Site;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Draw {
    pub(super) bits: u32,
    pub(super) value: u64,
    pub(super) site: Option<Site>,
    /// What identifies the place on both sides. Across revisions it is the line's text.
    pub(super) place: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Trace {
    /// How many draws there were in the expected run and in the actual one.
    pub(super) counts: (usize, usize),
    pub(super) change: DrawChange,
    /// The line of the first draw that differs. If none differs, the one line that made them all.
    pub(super) site: Option<Site>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DrawChange {
    None,
    /// The same places draw, in another order.
    Swapped,
    /// One place takes 32 bits on one side and 64 on the other.
    Width,
    Count,
    /// The generator itself yields other numbers.
    Values,
}

pub(super) fn compare(expected: &[Draw], actual: &[Draw]) -> Trace {
    let pairs = || expected.iter().zip(actual);
    let moved =
        |(a, b): (&Draw, &Draw)| a.place.is_some() && b.place.is_some() && a.place != b.place;
    let first = pairs().position(|(a, b)| (a.bits, a.value) != (b.bits, b.value) || moved((a, b)));
    let places = |draws: &[Draw]| {
        let mut places: Vec<_> = draws.iter().map(|draw| draw.place.clone()).collect();
        places.sort();
        places
    };
    let change = match first.map(|index| (&expected[index], &actual[index])) {
        Some(pair) if moved(pair) && places(expected) == places(actual) => DrawChange::Swapped,
        Some((a, b)) if a.bits != b.bits && !moved((a, b)) => DrawChange::Width,
        _ if expected.len() != actual.len() => DrawChange::Count,
        _ if pairs().any(|(a, b)| a.value != b.value) => DrawChange::Values,
        _ => DrawChange::None,
    };
    Trace {
        counts: (expected.len(), actual.len()),
        change,
        site: site(expected, actual, change, first),
    }
}

/// The line to blame, given the index of the first pair of draws that differ.
/// A side may have no lines at all, as on wasm or with an old library.
fn site(
    expected: &[Draw],
    actual: &[Draw],
    change: DrawChange,
    first: Option<usize>,
) -> Option<Site> {
    // The side that draws more has the draw that the other lacks.
    let (more, fewer) = if expected.len() > actual.len() {
        (expected, actual)
    } else {
        (actual, expected)
    };
    let has_lines = |draws: &[Draw]| draws.iter().all(|draw| draw.site.is_some());
    let index = first.unwrap_or(fewer.len());
    match change {
        DrawChange::None => only_site(if has_lines(more) { more } else { fewer }),
        DrawChange::Count if !has_lines(more) => None,
        // One generator yields the same values wherever the extra draw is, so without the other
        // side's lines it could be any up to here.
        DrawChange::Count if !has_lines(&fewer[..index]) => only_site(&more[..=index]),
        _ => [more, fewer]
            .iter()
            .find_map(|draws| draws.get(index)?.site.clone()),
    }
}

/// The line of these draws, if they all have the same one.
fn only_site(draws: &[Draw]) -> Option<Site> {
    let site = &draws.first()?.site;
    site.clone()
        .filter(|_| draws.iter().all(|draw| draw.site == *site))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Draws from one generator, at these lines and of these widths.
    fn draws(lines: &[(u32, u32)]) -> Vec<Draw> {
        let draw = |(value, &(line, bits)): (u64, &(u32, u32))| Draw {
            bits,
            value,
            site: Some(Site {
                file: "a.rs".into(),
                line,
                function: None,
            }),
            place: Some(line.to_string()),
        };
        (0..).zip(lines).map(draw).collect()
    }

    #[test]
    fn one_sides_lines_are_used_where_they_leave_no_doubt() {
        let without_lines = |draw| Draw {
            site: None,
            place: None,
            ..draw
        };
        let old: Vec<_> = draws(&[(1, 32)]).into_iter().map(without_lines).collect();
        for (new, line) in [
            (&[(5, 32)][..], Some(5)),
            (&[(5, 64)], Some(5)),
            (&[(5, 32), (5, 32)], Some(5)),
            (&[(9, 32), (5, 32)], None),
        ] {
            let new = draws(new);
            for trace in [compare(&old, &new), compare(&new, &old)] {
                assert_eq!(trace.site.map(|site| site.line), line, "{new:?}");
            }
        }
    }

    #[test]
    fn the_first_draw_that_differs_is_found_for_each_kind_of_change() {
        let expected = draws(&[(1, 32), (2, 32)]);
        for (actual, change, line) in [
            (&[(1, 32), (2, 32)][..], DrawChange::None, None),
            (&[(1, 32), (9, 32), (2, 32)], DrawChange::Count, Some(9)),
            (&[(1, 32)], DrawChange::Count, Some(2)),
            (&[(2, 32), (1, 32)], DrawChange::Swapped, Some(2)),
            (&[(1, 32), (2, 64)], DrawChange::Width, Some(2)),
            (&[(1, 32), (7, 32)], DrawChange::None, None),
        ] {
            let trace = compare(&expected, &draws(actual));
            assert_eq!(
                (trace.change, trace.site.map(|site| site.line)),
                (change, line)
            );
        }
    }
}
