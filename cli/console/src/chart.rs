//! Line charts. The lines are an SVG that stretches with its card, and the text is HTML, which does not.

use maud::{Markup, html};

use crate::format;
use crate::traffic::Traffic;

const HEIGHT: f64 = 100.0;

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Count,
    Bytes,
    Milliseconds,
}

pub(crate) struct Series {
    pub(crate) name: &'static str,
    /// Classes: a colour, and `filled` or `dashed`.
    pub(crate) look: &'static str,
    /// One for each step. The line breaks where there is none.
    pub(crate) values: Vec<Option<f64>>,
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Count => format::rate(value),
            Self::Bytes => format::size(value as u64),
            Self::Milliseconds => format::latency(value),
        }
    }

    /// A round number, with a round half, that is no less than `most`.
    fn ceiling(self, most: f64) -> f64 {
        if let Self::Bytes = self {
            return most.max(2048.0).log2().ceil().exp2();
        }
        let power = 10_f64.powf(most.max(1.0).log10().floor());
        [1.0, 2.0, 3.0, 4.0, 6.0, 8.0]
            .into_iter()
            .map(|step| step * power)
            .find(|&top| top >= most)
            .unwrap_or(10.0 * power)
    }
}

/// The legend has each series' last value.
pub(crate) fn chart(title: &str, unit: Unit, traffic: &Traffic, series: &[Series]) -> Markup {
    let steps = traffic.steps.len();
    let top =
        unit.ceiling(series.iter().flat_map(|series| series.values.iter().flatten()).copied().fold(0.0, f64::max));
    let show = |value: Option<&Option<f64>>| value.copied().flatten().map_or("–".into(), |value| unit.show(value));
    html! {
        figure.chart {
            figcaption { (title) }
            div.plot {
                div.levels {
                    @for level in [top, top / 2.0] { span { (unit.show(level).replace(".0 ", " ")) } } span { "0" }
                }
                svg viewBox={ "0 0 " (steps - 1) " " (HEIGHT) }
                    preserveAspectRatio="none" role="img" aria-label=(title) {
                    path.grid d={ "M0 0H" (steps - 1) "M0 50H" (steps - 1) "M0 100H" (steps - 1) } {}
                    @for Series { look, values, .. } in series.iter().rev() {
                        @if look.contains("filled") {
                            path class={ "area " (look) } d={ (line(values, top)) "V" (HEIGHT) "H0Z" } {}
                        }
                        @if values.iter().flatten().any(|&value| value > 0.0) {
                            path class={ "line " (look) } d=(line(values, top)) {}
                        }
                    }
                    @for step in 0..steps {
                        rect x=(step as f64 - 0.5) width="1" height=(HEIGHT) {
                            title {
                                (format::time(traffic.time(step), "%H:%M:%S"))
                                @for series in series { "\n" (series.name) ": " (show(series.values.get(step))) }
                            }
                        }
                    }
                }
                div.times {
                    @for step in [0, steps / 2, steps] { span { (format::time(traffic.time(step), "%H:%M:%S")) } }
                }
            }
            ul.legend.paired[series.len() > 3] {
                @for series in series {
                    li { i class=(series.look) {} (series.name) b { (show(series.values.last())) } }
                }
            }
        }
    }
}

/// A value with no neighbour is a line of no length, which a round cap makes a dot.
fn line(values: &[Option<f64>], top: f64) -> String {
    let point = |(step, value): (usize, &Option<f64>)| {
        let (height, is_joined) = (HEIGHT * (1.0 - (*value)? / top), step > 0 && values[step - 1].is_some());
        Some(if is_joined { format!("L{step} {height:.1}") } else { format!("M{step} {height:.1}h0") })
    };
    values.iter().enumerate().filter_map(point).collect()
}
