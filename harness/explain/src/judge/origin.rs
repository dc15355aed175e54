//! Judging by where the trail begins: the values that carried the difference, and what changed them.

use driftless_core::model::finding::Cause;
use driftless_core::model::mode::Mode;

use super::Diagnosis;
use crate::trail::{Hidden, Origin, Trail};

impl Diagnosis {
    /// Adds what the trail of a fault at this tick has shown.
    pub(crate) fn with_trail(self, trail: &Trail, tick: u64) -> Self {
        let mut this = self.with_suspect(trail);
        this.is_confirmed |= trail.is_confirmed;
        this.evidence.extend(
            trail
                .other_tick
                .map(|it| format!("the trail is of a further run, which differs at tick {it}")),
        );
        for (nth, hidden) in trail.hidden.iter().enumerate() {
            let when = match (hidden.since, &trail.origin) {
                (_, Some(Origin::Earlier(run))) if nth == 0 => {
                    format!("after an earlier run of {run}")
                }
                (Some(since), _) => format!("since tick {since}"),
                (None, _) => "before this tick".to_owned(),
            };
            this.evidence.push(format!(
                "outside the state, {} already differed {when}",
                listed(hidden)
            ));
        }
        if trail.is_confirmed && !trail.hidden.is_empty() {
            this.evidence.push(format!(
                "confirmed: tick {tick} agrees once one run is given the other's value"
            ));
        }
        // An experiment that has named a line has seen further.
        if let (Some(callee), None) = (&trail.stops_at, &this.site) {
            this.evidence.push(format!(
                "the trail stops at the call of `{callee}`, and does not see what runs inside"
            ));
        }
        // Help for another cause came from another experiment.
        let is_hidden_state = |it: &Cause| [Cause::HiddenState, Cause::Presentation].contains(it);
        if let (Some(help), true) = (help(trail), this.causes.iter().all(is_hidden_state)) {
            this.help = help;
        }
        this
    }
}

fn help(trail: &Trail) -> Option<String> {
    let origin = trail.origin.as_ref()?;
    if let Origin::Freed = origin {
        return Some("memory is read after it is freed; clear the pointers to it first".into());
    }
    let first = trail.hidden.first()?;
    let (it, is_static) = (listed(first), first.is_static);
    Some(match origin {
        Origin::Between(Mode::Restored | Mode::Resumed) => {
            format!(
                "a restore does not bring {it} back; save all of that, or compute it alike in play and on load"
            )
        }
        Origin::Between(Mode::Rollback) => {
            format!("`rewind` does not put {it} back; put it in the checkpoint")
        }
        Origin::Between(Mode::Presented) => {
            format!("`present` changes {it}, which the rules use; keep the two apart")
        }
        Origin::Between(Mode::Autosaved) => {
            format!("saving changes {it}, which the rules use; let it only read")
        }
        Origin::Between(Mode::Interleaved) if is_static => {
            format!("two simulations share the static {it}; move it into the simulation")
        }
        Origin::Earlier(_) => {
            format!("the static {it} outlives its run; move it into the simulation")
        }
        Origin::Between(_) | Origin::Freed => return None,
    })
}

fn listed(hidden: &Hidden) -> String {
    Vec::from_iter(hidden.paths.iter().map(|path| format!("`{path}`"))).join(", ")
}
