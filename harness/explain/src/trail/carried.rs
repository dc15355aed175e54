//! Which of the fields that differed before a tick made that tick differ.
//!
//! Where runs repeat, an experiment decides: one run gets the other's value, and the tick must agree.

use driftless::protocol::shim::{after, before};
use driftless::protocol::{Action, Phase};
use driftless_core::error::Result;

use super::Contrast;
use super::entries::{Goal, Leg};
use super::follow::Follower;
use super::history::History;
use super::tick::Tick;
use crate::experiments::optional;
use crate::memory::Field;

/// How many are tried alone, and how many are named.
const MAX_FIELDS: usize = 4;
/// How many of a chain's first accesses count as its start.
const CHAIN_START: usize = 6;

pub(super) struct Carried {
    /// At least one, the likeliest first.
    pub(super) fields: Vec<Field>,
    pub(super) is_confirmed: bool,
}

/// How near a field is to where a leg begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Nearness {
    /// The chain loads it.
    Read,
    /// A line at the chain's start names it. Loads inside std are not logged.
    Named,
    /// Some other line of the step loads it, or names it if it is a collection.
    Used,
    Unused,
}

impl Follower<'_> {
    /// None if the difference begins in this tick, as far as can be seen.
    pub(super) fn carried(
        &self,
        tick: &Tick<'_>,
        goal: &Goal,
        legs: &[Leg],
    ) -> Result<Option<Carried>> {
        let near = |field: Field| {
            let each = legs
                .iter()
                .map(|leg| nearness(&field, &tick.runs[leg.side], leg));
            (each.min().unwrap_or(Nearness::Unused), field)
        };
        let mut all = Vec::from_iter(tick.differing(before(tick.number)).into_iter().map(near));
        all.sort_by_key(|it| it.0);
        let (nearness, fields): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let paths = Vec::from_iter(fields.iter().map(|it| &it.path).take(4 * MAX_FIELDS));
        tracing::debug!(tick.number, ?paths, ?nearness, "differed before");
        let Some(&nearest) = nearness.first() else {
            return Ok(None);
        };
        let carried = |fields: &[Field], is_confirmed| {
            let fields = fields[..fields.len().min(MAX_FIELDS)].to_vec();
            Ok(Some(Carried {
                fields,
                is_confirmed,
            }))
        };
        let nearest_ones = &fields[..nearness.partition_point(|it| *it == nearest)];
        if self.builds.contrast == Contrast::Sides {
            let near = &fields[..nearness.partition_point(|it| *it < Nearness::Unused)];
            let mut groups = Vec::from_iter(fields.chunks(1).take(MAX_FIELDS));
            groups.extend(
                [nearest_ones, near, &fields]
                    .into_iter()
                    .filter(|it| it.len() > 1),
            );
            groups.dedup_by(|a, b| a.len() > 1 && a.len() == b.len());
            for group in groups {
                if self.is_cured_by(group, tick, goal)? {
                    return carried(group, true);
                }
            }
        }
        match nearest {
            Nearness::Read => carried(nearest_ones, false),
            Nearness::Named if legs[0].seen.is_none() || fields[0].is_static => {
                carried(nearest_ones, false)
            }
            // No experiment can clear what neither run can be given.
            Nearness::Used if legs[0].seen.is_none() && !fields[0].is_plain => {
                carried(&fields[..1], false)
            }
            _ => Ok(None),
        }
    }

    /// Whether the goal agrees once either run has the other's values of these fields.
    fn is_cured_by(&self, fields: &[Field], tick: &Tick<'_>, goal: &Goal) -> Result<bool> {
        // Leaves are compared by the parts of the build that listed them.
        let builds = if goal.fields.is_empty() {
            self.quick()
        } else {
            tick.builds
        };
        for (side, other) in [(1, 0), (0, 1)] {
            let gifts = Vec::from_iter(fields.iter().flat_map(|it| &it.gifts[side]).copied());
            let run = (!gifts.is_empty()).then(|| builds.given(side, &gifts, tick.number));
            let Some(run) = optional(run.transpose())? else {
                continue;
            };
            let Some(digest) = run.digest_after_step(tick.number) else {
                continue;
            };
            let moment = after(tick.number);
            let is_left = |field: &Field| {
                let both = [
                    (side, moment, &run.log.leaves[..]),
                    (other, moment, tick.leaves(other)),
                ];
                builds
                    .differences(both)
                    .iter()
                    .any(|it| !it.keys.is_disjoint(&field.keys))
            };
            let is_cured = match goal.fields.first() {
                Some(field) => !is_left(field),
                None => Some(digest) == tick.digests[other],
            };
            tracing::debug!(
                path = fields[0].path,
                count = fields.len(),
                side,
                is_cured,
                "given"
            );
            if is_cured {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn nearness(field: &Field, history: &History, leg: &Leg) -> Nearness {
    let loads =
        |&index: &usize| history.is(index, Action::Load) && history.touches(index, field, leg.side);
    let uses = |index| loads(&index) || !field.is_plain && history.names(index, field);
    let start = leg
        .chain
        .iter()
        .take(CHAIN_START)
        .filter_map(|&it| history.site(it));
    let mut lines = start.chain(leg.entries.first().map(|it| &it.site));
    if leg.chain.first().is_some_and(loads) {
        Nearness::Read
    } else if lines.any(|site| history.text.mentions(site, &[field.name()])) {
        Nearness::Named
    } else if history.during(Phase::Step).any(uses) {
        Nearness::Used
    } else {
        Nearness::Unused
    }
}
