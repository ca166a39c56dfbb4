//! Printing a figure beside its target.

use crate::support::options::Options;
use crate::support::race::{Timed, Turns, alternate};

#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

pub(crate) fn report(what: &str, figure: f64, target: Target, detail: &str) {
    let verdict = |met| if met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtLeast(bound) => format!(">= {bound:<5}{}", verdict(figure >= bound)),
        Target::AtMost(bound) => format!("<= {bound:<5}{}", verdict(figure <= bound)),
        Target::None => String::new(),
    };
    println!("  {what:<56}{figure:>8.3}  {target:<16}{detail}");
}

pub(crate) fn report_ratio(what: &str, target: Target, first: &Turns, second: &Turns) {
    let detail = format!("{:.3} ms over {:.3} ms", first.ms(), second.ms());
    report(what, first.over(second), target, &detail);
}

/// Reports the first runner's time over the second's.
pub(crate) fn compare(options: &Options, what: &str, target: Target, runners: [&mut dyn Timed; 2]) {
    let [first, second] = alternate(options, runners);
    report_ratio(what, target, &first, &second);
}
