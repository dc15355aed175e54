//! Progress on standard error: a bar on a terminal, plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use driftless_core::model::finding::Finding;
use driftless_core::progress::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use super::escape::{plain, plain_lines};
use super::text;

/// Without a terminal, a step that takes so long is named again.
const QUIET: Duration = Duration::from_secs(30);

pub(crate) struct Console {
    bar: Option<ProgressBar>,
    steps: Sender<String>,
}

/// Names the current step again while nothing else is said. Ends when the console is dropped.
fn remind(steps: &Receiver<String>) {
    let (mut step, mut waited) = (String::from("starting"), Duration::ZERO);
    loop {
        match steps.recv_timeout(QUIET) {
            Ok(next) => (step, waited) = (next, Duration::ZERO),
            Err(RecvTimeoutError::Timeout) => {
                waited += QUIET;
                let waited = humantime::format_duration(waited);
                writeln!(std::io::stderr(), "still at work, {waited} after: {step}").ok();
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl Default for Console {
    fn default() -> Self {
        let bar = std::io::stderr()
            .is_terminal()
            .then(ProgressBar::new_spinner);
        let (steps, receiver) = channel();
        if bar.is_none() {
            std::thread::spawn(move || remind(&receiver));
        }
        Self { bar, steps }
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
        match &self.bar {
            Some(bar) => {
                let style = ProgressStyle::with_template(template).expect("a valid template");
                bar.set_style(style.progress_chars("=> "));
                bar.set_message(plain(message));
                bar.enable_steady_tick(Duration::from_millis(100));
            }
            None => {
                writeln!(std::io::stderr(), "{}", plain(message)).ok();
                self.steps.send(plain(message)).ok();
            }
        }
    }
}

impl Progress for Console {
    fn say(&self, message: &str) {
        self.show(message, "{spinner} {elapsed:>3} {wide_msg}");
    }

    fn found(&self, finding: &Finding) {
        self.print(&text::early(finding).join("\n"));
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
