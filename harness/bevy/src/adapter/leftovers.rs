//! The experiment on what a rewind or a frame leaves changed: each such thing is reported, and put back
//! if the CLI asks for that. It looks for the least set that removes the drift.

use std::collections::BTreeMap;

use bevy::ecs::change_detection::{ComponentTicks, Tick};
use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;
use driftless::hooks;

use super::advice::{self, Culprit, Disturbance};
use super::changes::{self, Changes, Kind, Part};
use super::vault::{self, Deposit, Vault};

pub(super) struct Leftovers {
    vault: Vault,
    /// The first to change each part, during a disturbance.
    writers: Changes,
    /// Whether the CLI wants each restored, for those that are reported.
    reported: BTreeMap<Culprit, bool>,
    before: Option<Snapshot>,
}

struct Snapshot {
    disturbance: Disturbance,
    taken: Tick,
    values: Vec<Value>,
}

struct Value {
    holder: Entity,
    part: Part,
    ticks: ComponentTicks,
    /// Only if it is to be restored.
    copy: Option<Deposit>,
}

/// Whether a type can hold something of a game's. Some of Bevy's bookkeeping can.
fn is_candidate(path: &str) -> bool {
    let exceptions = ["bevy_time::time::Time<", "bevy_ecs::entity_disabling::"];
    !changes::is_bookkeeping(path) || exceptions.iter().any(|it| path.starts_with(it))
}

/// Each candidate, with all that have it.
fn holders(world: &World) -> BTreeMap<Part, Vec<Entity>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (part, archetype) in changes::parts(world) {
        let entities = archetype.entities().iter().map(|it| it.id());
        all.entry(part).or_default().extend(entities);
    }
    all.retain(|part, _| is_candidate(&part.path(world)));
    all
}

impl Snapshot {
    /// Whether the game itself takes this back.
    fn is_taken_back(&self, world: &World, part: Part) -> bool {
        self.disturbance == Disturbance::Rewind && part.is_rolled_back(world.resource())
    }
}

impl Leftovers {
    /// None outside the experiment.
    pub(super) fn start(world: &World) -> Option<Self> {
        hooks::wants_leftovers().then(|| Self {
            vault: Vault::new(world),
            writers: Changes::new(),
            reported: BTreeMap::new(),
            before: None,
        })
    }

    pub(super) fn remember(&mut self, world: &mut World, disturbance: Disturbance) {
        let mut snapshot = Snapshot {
            disturbance,
            taken: world.increment_change_tick(),
            values: Vec::new(),
        };
        for (part, holders) in holders(world) {
            let is_copied = !snapshot.is_taken_back(world, part)
                && hooks::restores(&Culprit::Value(part).name(world))
                && vault::can_copy(world, part.id);
            for holder in holders {
                let ticks = world.entity(holder).get_change_ticks_by_id(part.id);
                let copy = is_copied.then(|| self.vault.copy(world, holder, part.id));
                snapshot.values.push(Value {
                    holder,
                    part,
                    ticks: ticks.expect("it holds that"),
                    copy: copy.flatten(),
                });
            }
        }
        self.before = Some(snapshot);
    }

    /// After each tick or frame.
    pub(super) fn note_writers(&mut self, world: &World, began: Tick) {
        if self.before.is_some() {
            let new = changes::since(world, began, |it| !self.writers.contains_key(&it));
            self.writers.extend(new);
        }
    }

    /// `revived` gives the new `Entity` of one that netcode has spawned again.
    pub(super) fn restore(
        &mut self,
        world: &mut World,
        revived: impl Fn(&World, Entity) -> Option<Entity>,
    ) {
        let Some(mut before) = self.before.take() else {
            return;
        };
        for value in &mut before.values {
            value.holder = revived(world, value.holder).unwrap_or(value.holder);
        }
        // Hooks run as things come and go, and may change values. So those are restored last.
        self.remove_additions(world, &before);
        self.bring_back(world, &mut before);
        self.reset_values(world, before);
    }

    fn remove_additions(&mut self, world: &mut World, before: &Snapshot) {
        let old = EntityHashSet::from_iter(before.values.iter().map(|it| it.holder));
        let had = before.values.iter().map(|it| (it.holder, it.part.id));
        let had = bevy::platform::collections::HashSet::<_>::from_iter(had);
        for (part, holders) in holders(world) {
            if before.is_taken_back(world, part) {
                continue;
            }
            for holder in holders {
                let is_new = part.kind != Kind::Resource && !old.contains(&holder);
                let culprit = match is_new {
                    true => Culprit::Entity(part),
                    false => Culprit::Value(part),
                };
                if !had.contains(&(holder, part.id))
                    && self.report(world, culprit, before.disturbance)
                    && let Ok(mut holder) = world.get_entity_mut(holder)
                {
                    match is_new {
                        true => holder.despawn(),
                        false => _ = holder.remove_by_id(part.id),
                    }
                }
            }
        }
        world.flush();
    }

    fn bring_back(&mut self, world: &mut World, before: &mut Snapshot) {
        let mut stand_ins = BTreeMap::new();
        for index in 0..before.values.len() {
            let Value { holder, part, .. } = before.values[index];
            let now = world.get_entity(holder).map(|it| it.contains_id(part.id));
            if now == Ok(true)
                || before.is_taken_back(world, part)
                || !self.report(world, Culprit::Value(part), before.disturbance)
            {
                continue;
            }
            let value = &mut before.values[index];
            if now.is_err() {
                let spawn = || world.spawn_empty().id();
                value.holder = *stand_ins.entry(holder).or_insert_with(spawn);
            }
            if let Some(copy) = value.copy.take() {
                self.vault.put_back(copy, world, value.holder);
            }
        }
        world.flush();
    }

    fn reset_values(&mut self, world: &mut World, mut before: Snapshot) {
        let disturbance = before.disturbance;
        for mut value in std::mem::take(&mut before.values) {
            let Value { holder, part, .. } = value;
            let entity = world.get_entity(holder).ok();
            let ticks = entity.and_then(|it| it.get_change_ticks_by_id(part.id));
            if ticks.is_some_and(|it| it.is_changed(before.taken, world.read_change_tick())) {
                if !before.is_taken_back(world, part)
                    && self.report(world, Culprit::Value(part), disturbance)
                    && let Some(copy) = value.copy.take()
                {
                    self.vault.put_back(copy, world, holder);
                }
                if self.report(world, Culprit::ChangeTicks(part), disturbance) {
                    set_ticks(world, &value);
                }
            }
            value.copy.into_iter().for_each(|it| self.vault.discard(it));
        }
    }

    /// Says whether to restore it.
    fn report(&mut self, world: &World, culprit: Culprit, disturbance: Disturbance) -> bool {
        *self.reported.entry(culprit).or_insert_with(|| {
            let writer = self.writers.get(&culprit.part()).map(|it| &*it.name);
            let name = culprit.name(world);
            let advice = advice::on_leftover(world, culprit, disturbance, writer);
            advice.report(name, matches!(culprit, Culprit::ChangeTicks(_)))
        })
    }
}

#[allow(unsafe_code)]
fn set_ticks(world: &mut World, value: &Value) {
    let mut holder = world.entity_mut(value.holder);
    // SAFETY: Only its change ticks are written, so an immutable component stays as it is.
    if let Ok(mut now) = unsafe { holder.get_mut_assume_mutable_by_id(value.part.id) } {
        now.set_last_added(value.ticks.added);
        now.set_last_changed(value.ticks.changed);
    }
}
