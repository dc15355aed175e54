//! From two compared runs to the few lines that a finding shows.

use driftless::protocol::{Action, Phase};
use driftless_core::model::finding::{Role, TrailEntry};

use super::Trail;
use super::align::Kinship;
use super::chain::{self, Write};
use super::changes::Changes;
use super::history::{History, Status};
use super::names::Name;
use super::suspects::{self, Lead, Suspect};
use super::values::Value;

const MAX_LOGGED: usize = 40;

/// What decides how one run is read.
pub(super) struct Reading<'a> {
    pub(super) kinship: Kinship,
    /// Whether the runs take the same steps, so that their logs can be compared. A skip does not.
    pub(super) are_in_step: bool,
    pub(super) leads: &'a [Lead],
    pub(super) changes: Option<&'a Changes>,
}

impl Reading<'_> {
    /// The trail in one run, and how far to trust it: more if it ends in the field's write.
    pub(super) fn trail(&self, history: &History, values: &[Value]) -> (Trail, u8) {
        let write = chain::write(history, Phase::Step, values);
        let chain = self.chain(history, write);
        for &index in chain.iter().take(MAX_LOGGED) {
            let (action, status) = (history.operation(index).raw.action, history.statuses[index]);
            tracing::debug!(site = ?history.site(index), ?action, ?status, "in the chain");
        }
        let mut trail = Trail::default();
        let mut add = |index: Option<usize>, role| {
            trail
                .entries
                .extend(index.and_then(|index| entry(history, index, role)));
        };

        let change = self
            .changes
            .and_then(|changes| changes.that_ran(history, &chain));
        add(change.map(|it| it.0), Role::Change);
        let suspect = suspects::find(history, &chain, self.leads);
        let is_call = |suspect| ![Suspect::Usize, Suspect::CharCast].contains(&suspect);
        add(
            suspect.filter(|it| is_call(it.0)).map(|it| it.1),
            Role::Source,
        );
        if let Some(&origin) = chain.first()
            && (history.differs(origin) || chain.len() > 1)
        {
            let is_only_here = |index: &usize| history.statuses[*index] == Status::OnlyHere;
            if is_only_here(&origin) {
                // A changed line needs no condition to explain why only one revision runs it.
                if change.is_none_or(|it| it.0 != origin) {
                    let branch = chain::condition(history, origin).unwrap_or(origin);
                    add(Some(branch), Role::Branch);
                }
            } else if history.is(origin, Action::Load) {
                add(Some(origin), Role::Read);
                add(chain::restored_by(history, origin), Role::Restore);
            } else if history.is(origin, Action::Call) && chain.get(1).is_some_and(is_only_here) {
                add(Some(origin), Role::Branch);
            } else {
                add(Some(origin), Role::Value);
            }
        }
        let shown_write = write.filter(|it| it.is_in_place || chain.len() == 1);
        add(shown_write.map(|it| it.index), Role::Write);
        if chain.is_empty() {
            let restored = chain::write(history, Phase::Restore, values);
            add(
                restored.and_then(|it| chain::restored_by(history, it.index)),
                Role::Restore,
            );
        }

        if let Some((_, Some(site))) = change {
            trail
                .entries
                .insert(1, TrailEntry::new(site.clone(), Role::Change));
        }
        trail.seen = suspect.map(|(suspect, index)| {
            let name = history
                .statics
                .get(&index)
                .filter(|_| suspect == Suspect::Static);
            (suspect, name.map(|name| Name::of(name).function))
        });
        let trust = match (&trail.entries[..], write) {
            ([], _) => 0,
            (_, None) => 1,
            (_, Some(_)) => 2,
        };
        let trust = trust + 2 * u8::from(trail.seen.is_some());
        (trail, trust)
    }

    fn chain(&self, history: &History, write: Option<Write>) -> Vec<usize> {
        let can_walk = self.are_in_step && self.kinship != Kinship::Optimized;
        match write {
            Some(write) if can_walk => chain::leading_to(history, write.index),
            Some(write) => vec![write.index],
            None if can_walk => chain::first_difference(history, self.kinship)
                .map_or(Vec::new(), |first| chain::leading_to(history, first)),
            None => Vec::new(),
        }
    }
}

fn entry(history: &History, index: usize, role: Role) -> Option<TrailEntry> {
    let site = history.site(index)?;
    let operation = history.operation(index);
    // A value that the line stores right after a call is what that call returned.
    let returned = || {
        let began = |index: usize| history.accesses[index].activation.began;
        let last = (0..index).rev().find(|&it| began(it) <= began(index))?;
        let is_result = role == Role::Value && history.site(last) == Some(site);
        history
            .operation(last)
            .callee
            .as_ref()
            .filter(|_| is_result)
    };
    let callee = operation.callee.as_ref().or_else(returned);
    Some(TrailEntry {
        callee: callee.map(|symbol| Name::of(symbol).to_string()),
        ..TrailEntry::new(site.clone(), role)
    })
}
