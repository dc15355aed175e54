#include <driftless.hpp>
#include <siege.hpp>

DRIFTLESS_ENUM(siege::Weapon, bow, catapult)
DRIFTLESS_FIELDS(siege::Build, plot, weapon)
DRIFTLESS_FIELDS(siege::Sell, plot)
DRIFTLESS_FIELDS(siege::Tower, weapon, reloading)
DRIFTLESS_FIELDS(siege::Raider, id, health, position, speed)
DRIFTLESS_FIELDS(siege::World, dice, ticks, gold, gate, raiders_sent, plots, raiders)

struct Siege {
    static constexpr const char* name = "siege";
    static constexpr unsigned rules = 1;
    using Setup = driftless::None;
    using Input = siege::Order;
    siege::World world;

    Siege(std::uint64_t seed, const Setup& /*setup*/) : world(seed) {}
    void step(const std::vector<Input>& inputs) {
        for (const Input& order : inputs) {
            world.obey(order);
        }
        world.advance();
    }
    void state(driftless::Writer& out) const { out("world", world); }
    siege::World checkpoint() const { return world; }
    void rewind(const siege::World& to) { world = to; }
    bool invariants() const { return world.gold >= 0; }
};
DRIFTLESS_MAIN(Siege)
