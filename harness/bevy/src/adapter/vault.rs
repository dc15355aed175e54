//! Copies of components and resources whose types are known only at run time.
//!
//! Bevy clones a component only from one entity to another. So the copies are entities of a world of
//! their own, where their types have no hooks, observers or required components.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use bevy::ecs::component::{ComponentCloneBehavior, ComponentId, ComponentInfo};
use bevy::ecs::entity::{ComponentCloneCtx, EntityCloner, SourceComponent};
use bevy::prelude::*;
use bevy::ptr::{OwningPtr, Ptr};

pub(super) struct Vault {
    /// Never dropped, since it holds the bytes of values that it does not own. Only experiments have one.
    world: ManuallyDrop<World>,
    cloner: EntityCloner,
    /// By the game's ids.
    shelves: BTreeMap<ComponentId, Shelf>,
}

#[derive(Clone, Copy)]
struct Shelf {
    id: ComponentId,
    /// Holds the bytes of the value that is being cloned.
    borrower: Entity,
}

/// A copy, which goes back into the game or to [`Vault::discard`].
pub(super) struct Deposit {
    entity: Entity,
    game_id: ComponentId,
}

/// Whether a type is plain data, `Clone` or reflected.
pub(super) fn can_copy(world: &World, id: ComponentId) -> bool {
    let info = info(world, id);
    let registry = world.resource::<AppTypeRegistry>().read();
    match info.clone_behavior() {
        _ if info.drop().is_none() => true,
        // The many side of a relationship follows from the other.
        _ if info.relationship_accessor().is_some() => false,
        ComponentCloneBehavior::Custom(_) => true,
        ComponentCloneBehavior::Default => info.type_id().is_some_and(|it| registry.contains(it)),
        ComponentCloneBehavior::Ignore => false,
    }
}

fn info(world: &World, id: ComponentId) -> &ComponentInfo {
    let info = world.components().get_info(id);
    info.expect("an entity has had it")
}

impl Vault {
    pub(super) fn new(game: &World) -> Self {
        let mut world = World::new();
        world.insert_resource(game.resource::<AppTypeRegistry>().clone());
        let mut cloner = EntityCloner::build_opt_out(&mut world);
        cloner.with_default_clone_fn(clone_exactly);
        Self {
            cloner: cloner.finish(),
            world: ManuallyDrop::new(world),
            shelves: BTreeMap::new(),
        }
    }

    /// For a type that [`can_copy`] allows. None if reflection cannot copy this value.
    pub(super) fn copy(
        &mut self,
        game: &World,
        holder: Entity,
        id: ComponentId,
    ) -> Option<Deposit> {
        let (info, value) = (info(game, id), game.entity(holder).get_by_id(id).ok()?);
        let shelf = *self.shelves.entry(id).or_insert_with(|| {
            let descriptor = game.components().get_descriptor(id);
            let descriptor = descriptor.expect("it has an info").into_owned();
            let id = self.world.register_component_with_descriptor(descriptor);
            let mut borrower = self.world.spawn_empty();
            // SAFETY: The type is the same, and the borrower is never dropped.
            unsafe { borrower.insert_by_id(id, alias(value)) };
            let borrower = borrower.id();
            Shelf { id, borrower }
        });
        let entity = self.world.spawn_empty().id();
        if info.drop().is_none() {
            let mut copy = self.world.entity_mut(entity);
            // SAFETY: The type is the same, and it owns nothing.
            unsafe { copy.insert_by_id(shelf.id, alias(value)) };
        } else {
            let slot = writable(&mut self.world, shelf.borrower, shelf.id);
            // SAFETY: Both are of this type, and what is overwritten was never the borrower's own.
            unsafe { slot.copy_from_nonoverlapping(value.as_ptr(), info.layout().size()) };
            let mapper = &mut Unmapped(Some(entity));
            self.cloner
                .clone_entity_mapped(&mut self.world, shelf.borrower, mapper);
        }
        if !self.world.entity(entity).contains_id(shelf.id) {
            self.world.despawn(entity);
            return None;
        }
        Some(Deposit {
            entity,
            game_id: id,
        })
    }

    /// Gives an entity the copy. It is inserted, with its hooks, only where that is the one way to.
    pub(super) fn put_back(&mut self, deposit: Deposit, game: &mut World, holder: Entity) {
        let Deposit { entity, game_id } = deposit;
        let (id, info) = (self.shelves[&game_id].id, info(game, game_id));
        let (size, owns_nothing) = (info.layout().size(), info.drop().is_none());
        if info.mutable() && game.entity(holder).contains_id(game_id) {
            let ours = writable(&mut self.world, entity, id);
            // SAFETY: Both are values of this type, in different worlds.
            unsafe { std::ptr::swap_nonoverlapping(ours, writable(game, holder, game_id), size) };
        } else {
            let value = self.world.entity(entity).get_by_id(id);
            let value = value.expect("a deposit has its value");
            // SAFETY: The type is the same. If it owns anything, its entity here is never dropped.
            unsafe { game.entity_mut(holder).insert_by_id(game_id, alias(value)) };
            if !owns_nothing {
                return;
            }
        }
        self.world.despawn(entity);
    }

    pub(super) fn discard(&mut self, deposit: Deposit) {
        self.world.despawn(deposit.entity);
    }
}

/// # Safety
/// At most one of the value and what is read from the result may be dropped.
unsafe fn alias(value: Ptr<'_>) -> OwningPtr<'_> {
    // SAFETY: It points at a valid value, and is only read from.
    unsafe { OwningPtr::new(NonNull::new_unchecked(value.as_ptr())) }
}

/// It does not count as a change.
fn writable(world: &mut World, holder: Entity, id: ComponentId) -> *mut u8 {
    let mut holder = world.entity_mut(holder);
    // SAFETY: An immutable component is written only in the vault, where no hook watches it.
    let value = unsafe { holder.get_mut_assume_mutable_by_id(id) };
    let mut value = value.expect("the entity has it");
    value.bypass_change_detection().as_ptr()
}

/// Bevy's own way would give an ignored field its default.
fn clone_exactly(source: &SourceComponent<'_>, context: &mut ComponentCloneCtx<'_, '_>) {
    let registry = context.type_registry().cloned();
    let copy = registry.and_then(|it| source.read_reflect(&it.read())?.reflect_clone().ok());
    copy.into_iter()
        .for_each(|it| context.write_target_component_reflect(it));
}

/// Gives the clone's target when it is first asked, and leaves each `Entity` in a value as it is.
struct Unmapped(Option<Entity>);

impl EntityMapper for Unmapped {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        self.0.take().unwrap_or(source)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}
