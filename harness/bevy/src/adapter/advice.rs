//! The words that the adapter adds to a finding.

use driftless::hooks::{self, Blame};

/// Something that may explain a drift, and how to fix it.
pub(super) struct Advice {
    pub(super) sentence: String,
    pub(super) fix: String,
}

impl Advice {
    pub(super) fn new(sentence: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            sentence: sentence.into(),
            fix: fix.into(),
        }
    }
}

/// Whether to make one change, as [`hooks::vary`]. The advice is given if that change matters.
pub(super) fn vary(blame: Blame, advise: impl FnOnce() -> Advice) -> bool {
    hooks::vary(blame, || {
        let Advice { sentence, fix } = advise();
        (sentence, fix)
    })
}
