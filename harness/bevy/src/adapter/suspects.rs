//! What a rewind leaves behind and no experiment can restore, since there is no way to copy it.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::component::ComponentId;
use bevy::prelude::*;

use super::advice::{self, Advice, Culprit, Disturbance};
use super::changes::{self, Changes, Journal, Part, Writer};
use super::vault;

#[derive(Resource, Default)]
pub(super) struct Suspects {
    /// All that predictions have changed and netcode does not take back.
    changed: Changes,
}

impl Suspects {
    pub(super) fn after_prediction(world: &mut World, began: Tick) {
        let known = &world.resource::<Self>().changed;
        let is_new = |it: Part| !known.contains_key(&it) && !it.is_rolled_back(world.resource());
        let new = changes::since(world, began, is_new);
        world.resource_mut::<Self>().changed.extend(new);
    }

    /// Advice for each that the current system uses, the likeliest first. `is_used` gets its writer too.
    pub(super) fn among(world: &World, is_used: impl Fn(ComponentId, &str) -> bool) -> Vec<Advice> {
        let journal = world.resource::<Journal>();
        let is_suspect = |&(part, writer): &(&Part, &Writer)| {
            let path = part.path(world);
            match changes::is_message(&path) {
                // It is harmless if it is read in the tick that writes it.
                true => journal.systems().all(|it| *it != writer.name),
                false => {
                    let info = world.components().get_info(part.id);
                    !changes::is_bookkeeping(&path)
                        && !vault::can_copy(world, part.id)
                        && info.is_some_and(|it| it.relationship_accessor().is_none())
                }
            }
        };
        let changed = world.resource::<Self>().changed.iter();
        let mut found = Vec::from_iter(
            changed
                .filter(|it| is_used(it.0.id, &it.1.name))
                .filter(is_suspect),
        );
        let dismissed = &world.resource::<crate::state::Marks>().dismissed;
        found.sort_by_key(|it| dismissed.contains(&it.0.id));
        let advise = |(&part, writer): (_, &Writer)| {
            let culprit = Culprit::Value(part);
            advice::on_leftover(world, culprit, Disturbance::Rewind, Some(&writer.name))
        };
        found.into_iter().map(advise).collect()
    }
}
