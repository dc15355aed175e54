//! A numeric field around the first tick that differs, as inline SVG.

use driftless_core::model::finding::{Finding, Plot};
use maud::{Markup, html};

use super::escape::plain;
use super::text;

/// Places on the drawing, each from the least value to the greatest.
const TICKS: (f64, f64) = (90.0, 890.0);
const VALUES: (f64, f64) = (120.0, 10.0);
const DIFFERENCES: (f64, f64) = (210.0, 160.0);

/// Maps a range of values to places on the drawing.
#[derive(Clone, Copy)]
struct Scale {
    least: f64,
    most: f64,
    places: (f64, f64),
}

impl Scale {
    fn new(values: impl Iterator<Item = f64> + Clone, places: (f64, f64)) -> Self {
        Self {
            least: values.clone().fold(f64::INFINITY, f64::min),
            most: values.fold(f64::NEG_INFINITY, f64::max),
            places,
        }
    }

    fn place(self, value: f64) -> f64 {
        // Divided first, so that no range overflows or vanishes.
        let unit = self.least.abs().max(self.most.abs());
        let share = (value / unit - self.least / unit) / (self.most / unit - self.least / unit);
        let share = if share.is_finite() { share } else { 0.5 };
        (self.places.0 + share * (self.places.1 - self.places.0)).round()
    }

    fn rules(self) -> Markup {
        html! {
            @for value in [self.least, self.most] {
                @let y = self.place(value);
                line x1=(TICKS.0) x2=(TICKS.1) y1=(y) y2=(y) {}
                text x=(TICKS.0 - 8.0) y=(y + 4.0) text-anchor="end" { (short(value)) }
            }
        }
    }
}

/// Both sides, and under them their difference on a scale of its own, where one ulp shows.
pub(super) fn figure(plot: &Plot, finding: &Finding) -> Markup {
    let (Some(first), Some(last)) = (plot.points.first(), plot.points.last()) else {
        return html! {};
    };
    let series = |value: fn(f64, f64) -> f64| -> Vec<(f64, f64)> {
        let point = |&(tick, expected, actual)| (tick as f64, value(expected, actual));
        plot.points.iter().map(point).collect()
    };
    let (expected, actual) = (series(|value, _| value), series(|_, value| value));
    let differences = series(|expected, actual| (actual - expected).clamp(f64::MIN, f64::MAX));
    let ticks = Scale::new(expected.iter().map(|point| point.0), TICKS);
    let values = Scale::new(expected.iter().chain(&actual).map(|point| point.1), VALUES);
    let gaps = differences.iter().map(|point| point.1).chain([0.0]);
    let gaps = Scale::new(gaps, DIFFERENCES);
    let line = |points: &[(f64, f64)], scale: Scale| {
        let point = |&(tick, value)| format!("{},{} ", ticks.place(tick), scale.place(value));
        points.iter().map(point).collect::<String>()
    };
    let divergence = ticks.place(finding.tick.clamp(first.0.min(last.0), last.0) as f64);
    let (path, names) = (plain(&plot.path), text::side_names(finding));
    html! {
        figure {
            figcaption {
                code { (path) } " on " b.expected { (plain(&names.0)) }
                " and, dashed, on " b.actual { (plain(&names.1)) }
            }
            svg viewBox="0 0 900 235" role="img" aria-label={ (path) " by tick" } {
                (values.rules())
                (gaps.rules())
                line.first x1=(divergence) x2=(divergence) y1=(VALUES.1) y2=(DIFFERENCES.0) {}
                polyline.expected points=(line(&expected, values)) {}
                polyline.actual points=(line(&actual, values)) {}
                text x=(TICKS.0) y=(DIFFERENCES.1 - 10.0) { "difference" }
                polyline.drift points=(line(&differences, gaps)) {}
                @for &(tick, gap) in differences.iter().filter(|point| point.1 != 0.0) {
                    circle.drift cx=(ticks.place(tick)) cy=(gaps.place(gap)) r="3" {
                        title { "tick " (tick) ": " (short(gap)) }
                    }
                }
                @for tick in [first.0, finding.tick, last.0] {
                    text x=(ticks.place(tick as f64)) y="230" text-anchor="middle" { (tick) }
                }
            }
        }
    }
}

/// A label that fits the margin.
fn short(value: f64) -> String {
    match value.abs() {
        size if size < 1e9 && value.fract() == 0.0 => value.to_string(),
        0.01..1e5 => format!("{value:.3}"),
        _ => format!("{value:.2e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_of_values_fills_the_scale() {
        for (least, most) in [(1.0, 1f64.next_up()), (0.0, 5e-324), (f64::MIN, f64::MAX)] {
            let scale = Scale::new([least, most].into_iter(), (0.0, 100.0));
            assert_eq!([least, most].map(|value| scale.place(value)), [0.0, 100.0]);
        }
    }

    #[test]
    fn a_constant_lies_in_the_middle() {
        let scale = Scale::new([0.0].into_iter(), (0.0, 100.0));
        assert_eq!(scale.place(0.0), 50.0);
    }
}
