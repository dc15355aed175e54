//! What menus and effects do to a world: they use up entities, and move others between archetypes.

use bevy::prelude::*;
use driftless::hooks::{self, Blame};

use super::Dice;
use super::advice::{self, Advice};
use crate::state::Shown;

/// Bevy reuses freed entities only once it has some hundred.
const FIRST_ENTITIES: usize = 300;
const KEPT_ENTITIES: usize = 8;

/// Moves its entity to another table.
#[derive(Component)]
struct Elsewhere;

pub(super) struct Shuffler {
    dice: Dice,
    unrelated: Vec<Entity>,
}

impl Shuffler {
    /// None outside the self-check `varied`.
    pub(super) fn start(world: &mut World) -> Option<Self> {
        let mut shuffler = Self {
            dice: Dice(hooks::variation()?),
            unrelated: Vec::new(),
        };
        shuffler.spawn(world, FIRST_ENTITIES);
        Some(shuffler)
    }

    pub(super) fn shuffle(&mut self, world: &mut World) {
        self.spawn(world, 2);
        let describe = || {
            Advice::new(
                "queries meet the entities in another order",
                "a rollback, or a component that one player adds, changes a query's order; \
                 sort by an id of your own, or by `RollbackOrdered`",
            )
        };
        if advice::vary(Blame::Ordering, describe) {
            for entity in Vec::from_iter(world.resource::<Shown>().entities(world)) {
                let mut entity = world.entity_mut(entity);
                if self.dice.below(2) == 0 && entity.take::<Elsewhere>().is_none() {
                    entity.insert(Elsewhere);
                }
            }
        }
    }

    fn spawn(&mut self, world: &mut World, count: usize) {
        let describe = || {
            Advice::new(
                "unrelated entities are spawned and despawned",
                "an `Entity` depends on all that was ever spawned, so it is no number, seed or \
                 sort key; use an id of your own",
            )
        };
        if advice::vary(Blame::HiddenState, describe) {
            self.unrelated
                .extend((0..count).map(|_| world.spawn_empty().id()));
            while self.unrelated.len() > KEPT_ENTITIES {
                let index = self.dice.below(self.unrelated.len());
                world.try_despawn(self.unrelated.swap_remove(index)).ok();
            }
        }
    }
}
