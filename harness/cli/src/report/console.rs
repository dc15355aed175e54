//! Progress on standard error: a bar on a terminal, and a rare line elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use driftless_core::model::finding::Finding;
use driftless_core::model::signature::Signature;
use driftless_core::progress::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::escape::{plain, plain_lines};
use super::text;

/// A step that ends sooner is not worth naming, such as a build that finds nothing to do.
const BRIEF: Duration = Duration::from_secs(2);
/// Without a terminal, the least time between two lines, and the most.
const RARE: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(30));

pub(crate) struct Console {
    bar: Option<ProgressBar>,
    steps: Sender<String>,
    /// Each simulation's findings that have been printed before their diagnosis.
    told: Mutex<Vec<(String, Signature)>>,
}

/// Names the current step now and then. Ends when the console is dropped.
fn narrate(steps: &Receiver<String>, say: impl Fn(String)) {
    let began = Instant::now();
    let (mut step, mut due, mut latest) = (String::from("starting"), began + BRIEF, began);
    loop {
        match steps.recv_timeout(due.saturating_duration_since(Instant::now())) {
            Ok(next) => (step, due) = (next, due.min(latest + RARE.0)),
            Err(RecvTimeoutError::Timeout) => {
                let elapsed = Duration::from_secs(began.elapsed().as_secs());
                say(format!("{step} ({})", humantime::format_duration(elapsed)));
                latest = Instant::now();
                due = latest + RARE.1;
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl Default for Console {
    fn default() -> Self {
        let bar = std::io::stderr().is_terminal().then(ProgressBar::hidden);
        let (steps, receiver) = channel();
        let shown = bar.clone();
        std::thread::spawn(move || {
            narrate(&receiver, |line| match &shown {
                Some(bar) if bar.is_hidden() => bar.set_draw_target(ProgressDrawTarget::stderr()),
                Some(_) => {}
                None => drop(writeln!(std::io::stderr(), "{line}")),
            });
        });
        Self {
            bar,
            steps,
            told: Mutex::default(),
        }
    }
}

impl Console {
    /// Lines that stay, above the bar.
    fn print(&self, lines: &str) {
        let print = || writeln!(std::io::stderr(), "{lines}").ok();
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        };
    }

    fn show(&self, message: &str, template: &str) {
        tracing::debug!(message);
        self.steps.send(plain(message)).ok();
        if let Some(bar) = &self.bar {
            let style = ProgressStyle::with_template(template).expect("a valid template");
            bar.set_style(style.progress_chars("=> "));
            bar.set_message(plain(message));
            bar.enable_steady_tick(Duration::from_millis(100));
        }
    }
}

impl Progress for Console {
    fn say(&self, message: &str) {
        self.show(message, "{spinner} {elapsed:>3} {wide_msg}");
    }

    fn found(&self, finding: &Finding) {
        tracing::debug!("found a difference");
        let (mut told, new) = (
            self.told.lock().expect("never held over a panic"),
            finding.signature(),
        );
        if !told
            .iter()
            .any(|(name, old)| *name == finding.simulation && old.is_same_fault(&new))
        {
            told.push((finding.simulation.clone(), new));
            self.print(&text::early(finding).join("\n"));
        }
    }

    fn relay(&self, text: &str) {
        // An engine may lay out its lines with tabs.
        self.print(&plain_lines(&text.replace('\t', "    ")));
    }

    fn begin(&self, total: u64) {
        if let Some(bar) = &self.bar {
            bar.set_length(total);
            bar.set_position(0);
            self.advance(0, "playing");
        }
    }

    fn advance(&self, amount: u64, message: &str) {
        self.bar.iter().for_each(|bar| bar.inc(amount));
        self.show(
            message,
            "{spinner} {elapsed:>3} [{bar:24}] {pos}/{len} {wide_msg}",
        );
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
