//! Running a schedule's systems in another order that it allows, whatever is marked `ambiguous_with`.

use bevy::ecs::schedule::graph::DiGraph;
use bevy::ecs::schedule::{
    FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass, ScheduleGraph, SystemKey,
    SystemSetKey,
};
use bevy::platform::collections::HashMap;
use bevy::platform::hash::FixedHasher;
use bevy::prelude::*;
use driftless::hooks::{self, Blame};
use fixedbitset::FixedBitSet;

use super::Dice;
use super::advice::{self, Advice};

/// Added last, so that its edges bring no further sync points.
#[derive(Debug)]
pub(super) struct OtherOrder;

impl ScheduleBuildPass for OtherOrder {
    type EdgeOptions = ();

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &indexmap::IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        std::iter::empty()
    }

    fn build(
        &mut self,
        _: &mut World,
        graph: &mut ScheduleGraph,
        mut dependencies: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        let Some(variation) = hooks::variation() else {
            return Ok(());
        };
        let (order, edges) = dependencies
            .toposort_and_graph()
            .map_err(ScheduleBuildError::FlatDependencySort)?;
        let (goal, mut order) = (places(order, edges, variation), order.to_vec());
        // One swap of neighbours at a time, so that the one that matters names its two systems.
        for end in 1..order.len() {
            for at in (1..=end).rev() {
                let (first, second) = (order[at - 1], order[at]);
                if goal[&first] < goal[&second]
                    || !advice::vary(Blame::Ordering, || describe(graph, first, second))
                {
                    break;
                }
                order.swap(at - 1, at);
            }
        }
        order
            .windows(2)
            .for_each(|both| dependencies.add_edge(both[0], both[1]));
        Ok(())
    }
}

/// Each system's place in an order that keeps all edges. Each try turns round as many as it can of the
/// unordered pairs that no earlier one has, and once there are none, some by chance.
fn places(
    usual: &[SystemKey],
    edges: &DiGraph<SystemKey>,
    variation: u64,
) -> HashMap<SystemKey, usize> {
    let count = usual.len();
    let index: HashMap<_, _> = usual.iter().zip(0..count).collect();
    let mut allowed = Successors(vec![FixedBitSet::with_capacity(count); count]);
    for at in (0..count).rev() {
        let mut later = FixedBitSet::with_capacity(count);
        later.insert(at);
        edges
            .neighbors(usual[at])
            .for_each(|next| later.union_with(&allowed.0[index[&next]]));
        allowed.0[at] = later;
    }
    // Neighbours first, since turning those round turns most others too.
    let pairs = (1..count).flat_map(|gap| (gap..count).map(move |at| (at - gap, at)));
    let pairs = Vec::from_iter(pairs.filter(|&(first, second)| !allowed.0[first][second]));
    let mut due = pairs.clone();
    for _ in 0..variation {
        if !due.is_empty() {
            allowed.clone().turn(&mut due);
        }
    }
    if due.is_empty() {
        let mut dice = Dice(variation);
        due.extend((0..pairs.len().min(count)).map(|_| pairs[dice.below(pairs.len())]));
    }
    allowed.turn(&mut due);
    let mut order = Vec::from_iter(0..count);
    order.sort_by_cached_key(|&at| allowed.0[at].count_zeroes(..));
    order.into_iter().map(|at| usual[at]).zip(0..).collect()
}

/// For each system, itself and all that must run after it.
#[derive(Clone)]
struct Successors(Vec<FixedBitSet>);

impl Successors {
    /// Puts the second of each pair first, and leaves in `pairs` those for which it is too late.
    fn turn(&mut self, pairs: &mut Vec<(usize, usize)>) {
        pairs.retain(|&(first, second)| {
            if !self.0[first][second] && !self.0[second][first] {
                let later = self.0[first].clone();
                self.0
                    .iter_mut()
                    .filter(|it| it[second])
                    .for_each(|it| it.union_with(&later));
            }
            self.0[first][second]
        });
    }
}

fn describe(graph: &ScheduleGraph, first: SystemKey, second: SystemKey) -> Advice {
    let name = |key| {
        let system = &graph.systems[key];
        (system.system_type() != std::any::TypeId::of::<ApplyDeferred>()).then(|| system.name())
    };
    match (name(first), name(second)) {
        (Some(first), Some(second)) => Advice::new(
            format!("`{second}` runs before `{first}`, which the schedule allows"),
            format!(
                "nothing orders these two systems; write `({}, {}).chain()`",
                first.shortname(),
                second.shortname()
            ),
        ),
        (first, second) => Advice::new(
            format!(
                "`{}` runs on the other side of a sync point, which the schedule allows",
                first.or(second).as_deref().unwrap_or("a sync point")
            ),
            "it sees another system's commands only sometimes; \
             order it before or after that system",
        ),
    }
}
