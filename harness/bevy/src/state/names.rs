//! Names for entities, such as `Player(0)`, that are the same on every machine. An `Entity` is not.
//!
//! Those that appear in one tick are numbered by what they hold, so the order of spawning, which may
//! follow a query's, renames nothing.

use bevy::ecs::entity::EntityHashMap;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::reflect::ReflectRef;
use driftless::Digester;
use serde::{Serialize, Serializer};

use super::Shown;
use super::view::View;

/// Deeper than a hierarchy that is spawned in one tick. Each round reads the whole state.
const MAX_ROUNDS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Name {
    kind: &'static str,
    number: u64,
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_variant("Name", 0, self.kind, &self.number)
    }
}

#[derive(Clone, Copy)]
struct Slot {
    entity: Entity,
    name: Name,
    key: u64,
    /// The last round in which it was in the state.
    round: u64,
}

/// Rollback netcode takes this back with the game.
#[derive(Resource, Clone, Default)]
pub(crate) struct Names {
    /// By an entity's index.
    slots: Vec<Option<Slot>>,
    round: u64,
    counts: HashMap<&'static str, u64>,
}

impl Names {
    /// None for an entity that is gone, or not in the state.
    #[inline]
    pub(super) fn of(&self, entity: Entity) -> Option<Name> {
        let slot = self.slots.get(entity.index_u32() as usize)?.as_ref()?;
        (slot.entity == entity && slot.round == self.round).then_some(slot.name)
    }

    pub(super) fn refresh(&mut self, world: &World) {
        let (shown, earlier) = (world.resource::<Shown>(), self.round);
        self.round += 1;
        let mut unknown = Vec::new();
        for entity in shown.entities(world) {
            match self.slots.get_mut(entity.index_u32() as usize) {
                Some(Some(slot)) if slot.entity == entity && slot.round == earlier => {
                    slot.round += 1
                }
                _ => unknown.push(entity),
            }
        }
        if unknown.is_empty() {
            return;
        }
        // A rollback spawns an entity anew if it has been despawned since.
        let key = |entity| shown.netcode.as_ref().map(|it| (it.key)(world, entity));
        let gone = self.slots.iter().flatten().filter(|it| it.round == earlier);
        let gone: HashMap<_, _> = gone.map(|it| (it.key, it.name)).collect();
        let mut newborn = Vec::new();
        unknown.sort_by_cached_key(|&entity| key(entity));
        for entity in unknown {
            match key(entity).and_then(|key| Some((key, *gone.get(&key)?))) {
                Some((key, name)) => self.set(entity, name, key),
                None => newborn.push(entity),
            }
        }
        for (kind, entity) in self.sorted(world, newborn) {
            let count = self.counts.entry(kind).or_default();
            let number = std::mem::replace(count, *count + 1);
            self.set(entity, Name { kind, number }, key(entity).unwrap_or(0));
        }
    }

    fn set(&mut self, entity: Entity, name: Name, key: u64) {
        let (index, round) = (entity.index_u32() as usize, self.round);
        self.slots.resize(self.slots.len().max(index + 1), None);
        self.slots[index] = Some(Slot {
            entity,
            name,
            key,
            round,
        });
    }

    /// Each with its kind. Those that nothing tells apart stay in the order of their spawning.
    fn sorted(&self, world: &World, newborn: Vec<Entity>) -> Vec<(&'static str, Entity)> {
        let (view, mut digester) = (View::new(world, self), Digester::default());
        let mut rank = |entity| {
            let mut types = view.shown.types.iter();
            let kind =
                types.find_map(|it| Some((it.name, first_number(it.of(world.entity(entity))?))));
            (
                kind.unwrap_or(("Entity", None)),
                digester.digest(&view.entity(entity)).unwrap_or(0),
            )
        };
        let mut ranked = Vec::from_iter(newborn.into_iter().map(|entity| (rank(entity), entity)));
        ranked.sort_by_key(|it| it.0);
        let (mut classes, mut count) = classes_of(ranked.iter().copied());
        // Each round tells apart those that are one reference further from a difference.
        for _ in 0..MAX_ROUNDS {
            if count == ranked.len() {
                break;
            }
            let links = self.links(world, &classes);
            let key = |entity| (classes[&entity], links.get(&entity).copied());
            ranked.sort_by_key(|it| key(it.1));
            let finer = classes_of(ranked.iter().map(|it| (key(it.1), it.1)));
            if finer.1 == count {
                break;
            }
            (classes, count) = finer;
        }
        ranked
            .into_iter()
            .map(|(((kind, _), _), entity)| (kind, entity))
            .collect()
    }

    /// For each new entity, a hash of what refers to it and of the new ones that it refers to.
    fn links(&self, world: &World, newborn: &EntityHashMap<usize>) -> EntityHashMap<u64> {
        let (view, mut digester) = (
            View::new(world, self).noting_references(),
            Digester::default(),
        );
        let mut links = EntityHashMap::<u64>::default();
        let resources = view
            .shown
            .types
            .iter()
            .filter_map(|it| world.resource_entities().get(it.id));
        for holder in view.shown.entities(world).chain(resources) {
            let held = digester
                .digest(&(self.of(holder), newborn.get(&holder), view.entity(holder)))
                .unwrap_or(0);
            for target in view.take_references() {
                let Some(class) = newborn.get(&target) else {
                    continue;
                };
                for (entity, hash) in [
                    (target, held),
                    (holder, digester.digest(class).unwrap_or(0)),
                ] {
                    let sum = links.entry(entity).or_default();
                    *sum = sum.wrapping_add(hash);
                }
            }
        }
        links
    }
}

/// Numbers sorted entities, equal ones alike, and counts the numbers.
fn classes_of<K: PartialEq>(
    sorted: impl Iterator<Item = (K, Entity)>,
) -> (EntityHashMap<usize>, usize) {
    let (mut classes, mut count, mut last) = (EntityHashMap::default(), 0, None);
    for (key, entity) in sorted {
        count += usize::from(last.as_ref() != Some(&key));
        classes.insert(entity, count);
        last = Some(key);
    }
    (classes, count)
}

/// So that players are numbered by their handles.
fn first_number(value: &dyn PartialReflect) -> Option<u64> {
    match value.reflect_ref() {
        ReflectRef::Struct(fields) => first_number(fields.field_at(0)?),
        ReflectRef::TupleStruct(fields) => first_number(fields.field(0)?),
        _ => {
            macro_rules! first_of {
                ($($number:ty),+) => {
                    None$(.or(value.try_downcast_ref::<$number>().map(|it| *it as u64)))+
                };
            }
            first_of!(u8, u16, u32, u64, usize)
        }
    }
}
